# Cases for promtool: a healthy pipeline fires nothing, a sick one everything, and a paused one only the retention's alert.
rule_files: [../../../infra/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="binrelay",instance="a"}', values: 1x60}
      - {series: 'binrelay_state{pipeline="p",instance="a",state="leading"}', values: 1x60}
      - {series: 'binrelay_state{pipeline="p",instance="b",state="leading"}', values: 0x60}
      - {series: 'binrelay_lag_seconds{pipeline="p",instance="a"}', values: 0x57 500 0x2}
      - {series: 'binrelay_lag_known{pipeline="p",instance="a"}', values: 1x60}
      - {series: 'binrelay_lag_known{pipeline="p",instance="b"}', values: 0x60}
      - {series: 'binrelay_faults_total{pipeline="p"}', values: 0x30 2x30}
      - {series: 'binrelay_topics_lost_total{pipeline="p"}', values: 0x60}
      - {series: 'binrelay_reload_failed{pipeline="p"}', values: 0x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 59m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'up{job="binrelay",instance="a"}', values: 0x1500}
      - {series: 'binrelay_state{pipeline="p",state="leading"}', values: 0x1500}
      - {series: 'binrelay_lag_seconds{pipeline="p"}', values: 0+60x1500}
      - {series: 'binrelay_lag_known{pipeline="q"}', values: 0x1500}
      - {series: 'binrelay_state{pipeline="p",state="paused"}', values: 0x1500}
      - {series: 'binrelay_retention_used_ratio{pipeline="p"}', values: 0.5x1500}
      - {series: 'binrelay_faults_total{pipeline="p"}', values: 0+20x1500}
      - {series: 'binrelay_topics_lost_total{pipeline="p"}', values: 0x1480 1x20}
      - {series: 'binrelay_dead_letters_total{pipeline="p"}', values: 0x1480 1x20}
      - {series: 'binrelay_accepted_total{pipeline="p",shortfall="statements"}', values: 0x1480 1x20}
      - {series: 'binrelay_reload_failed{pipeline="p"}', values: 1x1500}
      - {series: 'binrelay_apply_lag_seconds{pipeline="p"}', values: 0+60x1500}
      - {series: 'binrelay_audit_failures_total{pipeline="p"}', values: 0x1400 1x60 2x40}
      - {series: 'binrelay_audit_findings{pipeline="p",kind="idle"}', values: 3x1500}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="BinrelayDown"}', value: 1}
          - {labels: '{alertname="BinrelayNoLeader"}', value: 1}
          - {labels: '{alertname="BinrelayLagging"}', value: 1}
          - {labels: '{alertname="BinrelayLagUnknown"}', value: 1}
          - {labels: '{alertname="BinrelayRetentionRunningOut"}', value: 1}
          - {labels: '{alertname="BinrelayTopicLost"}', value: 1}
          - {labels: '{alertname="BinrelayDeadLetters"}', value: 1}
          - {labels: '{alertname="BinrelayIncompleteChanges"}', value: 1}
          - {labels: '{alertname="BinrelayFaults"}', value: 1}
          - {labels: '{alertname="BinrelayReloadFailed"}', value: 1}
          - {labels: '{alertname="BinrelayApplyLagging"}', value: 1}
          - {labels: '{alertname="BinrelayAuditFailing"}', value: 1}
          - {labels: '{alertname="BinrelayAuditFindings"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'up{job="binrelay",instance="a"}', values: 1x60}
      - {series: 'binrelay_state{pipeline="p",instance="a",state="leading"}', values: 0x60}
      - {series: 'binrelay_state{pipeline="p",instance="a",state="paused"}', values: 1x60}
      - {series: 'binrelay_state{pipeline="p",instance="b",state="paused"}', values: 0x60}
      - {series: 'binrelay_lag_seconds{pipeline="p",instance="a"}', values: 0+60x60}
      - {series: 'binrelay_lag_known{pipeline="p",instance="a"}', values: 0x60}
      - {series: 'binrelay_audit_failures_total{pipeline="p"}', values: 0+1x60}
      - {series: 'binrelay_retention_used_ratio{pipeline="p"}', values: 0+0.01x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 45m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: [{labels: '{alertname="BinrelayRetentionRunningOut"}', value: 1}]
