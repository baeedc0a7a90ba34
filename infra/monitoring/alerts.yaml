# Prometheus rules for binrelay. They expect its processes in a scrape job named binrelay.
# Every process measures the lag, standbys too, so the rules take the worst for each pipeline.
# A paused pipeline is meant to lag, and its source may be down. Only the retention is watched then.
groups:
  - name: binrelay
    rules:
      - alert: BinrelayDown
        expr: up{job="binrelay"} == 0 or absent(up{job="binrelay"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A binrelay process does not answer, or none is scraped
          description: binrelay status shows the last error, also after the process has exited.
      - alert: BinrelayNoLeader
        expr: max by (pipeline) (binrelay_state{state=~"leading|paused"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No process leads pipeline {{ $labels.pipeline }}
          description: Nothing is being sent. binrelay status shows the cause and the remedy.
      - alert: BinrelayLagging
        expr: max by (pipeline) (binrelay_lag_seconds) > 60 unless on (pipeline) binrelay_state{state="paused"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind
          description: If the lag outgrows the source's retention, changes are lost. Run binrelay status.
      - alert: BinrelayLagUnknown
        expr: max by (pipeline) (binrelay_lag_known) == 0 unless on (pipeline) binrelay_state{state="paused"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The lag of pipeline {{ $labels.pipeline }} cannot be measured
          description: The source or the position is out of reach. binrelay status says which.
      - alert: BinrelayRetentionRunningOut
        expr: max by (pipeline) (binrelay_retention_used_ratio) >= 0.5
        labels: {severity: critical}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} has used {{ $value | humanizePercentage }} of the binlog's retention
          description: Changes are lost when the source purges the position. Resume the pipeline, or raise the retention.
      - alert: BinrelayTopicLost
        expr: sum by (pipeline) (increase(binrelay_topics_lost_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: A topic of pipeline {{ $labels.pipeline }} was deleted
          description: It is restored, but its messages are gone. The log names it.
      - alert: BinrelayDeadLetters
        expr: sum by (pipeline) (increase(binrelay_dead_letters_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} could not send some changes
          description: They are listed in messages.dead_letter_topic.
      - alert: BinrelayIncompleteChanges
        expr: sum by (pipeline, shortfall) (increase(binrelay_accepted_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} let incomplete changes pass
          description: The setting mysql.accept_{{ $labels.shortfall }} allowed it. The log names the table.
      - alert: BinrelayFaults
        expr: sum by (pipeline) (increase(binrelay_faults_total[15m])) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} keeps beginning again
          description: binrelay status shows the last error.
      - alert: BinrelayReloadFailed
        expr: binrelay_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A process of pipeline {{ $labels.pipeline }} refused its configuration
          description: It runs with the old rules, and would fail at its next start. Correct the file and send SIGHUP.
      - alert: BinrelayApplyLagging
        expr: max by (pipeline) (binrelay_apply_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A target of pipeline {{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind
          description: If the lag outgrows the topics' retention, changes are lost. The applier's /healthz shows its last error.
      - alert: BinrelayAuditFailing
        expr: sum by (pipeline) (increase(binrelay_audit_failures_total[3h])) > 1.5 unless on (pipeline) binrelay_state{state="paused"} == 1
        labels: {severity: warning}
        annotations:
          summary: Audits of pipeline {{ $labels.pipeline }} fail
          description: binrelay audit prints the cause.
      - alert: BinrelayAuditFindings
        expr: max by (pipeline, kind) (binrelay_audit_findings) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} has findings of the kind {{ $labels.kind }}
          description: binrelay audit lists them, with the next step of each repair.
