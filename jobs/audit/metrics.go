package audit

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"binrelay/shared/leader"
	"binrelay/shared/lease"
	"binrelay/shared/wait"
)

// An audit that runs as a job has no /metrics of its own. So audits leave their figures
// in a hash in Redis, and the relay that leads exports them. These are the hash's fields.
const (
	// findingsField is followed by a kind, and stepsField by an action.
	findingsField, stepsField = "findings:", "steps:"
	failuresField             = "failures"
	// successField has a time, in seconds since the epoch.
	successField = "success"
)

const exportEvery = 2 * time.Second

func figuresKey(pipeline string) string { return lease.Key(pipeline, "audits") }

// countRun adds a run of another process than the relay to the figures. The relay
// counts its own runs directly, so that it also counts those that fail for lack of Redis.
func (a *Auditor) countRun(ctx context.Context, findings []Finding, failed bool) {
	key := figuresKey(a.settings.Pipeline)
	_, err := a.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for action, count := range stepsOf(findings) {
			pipe.HIncrBy(ctx, key, stepsField+string(action), count)
		}
		if failed {
			pipe.HIncrBy(ctx, key, failuresField, 1)
		}
		return nil
	})
	if err != nil {
		a.tools.Log.Warn("cannot save this audit's figures for the relay's metrics", "error", lease.Explain(a.redis, err))
	}
}

func stepsOf(findings []Finding) map[Action]int64 {
	steps := map[Action]int64{}
	for _, f := range findings {
		for _, action := range f.Done {
			steps[action]++
		}
	}
	return steps
}

// metrics are the auditor's series in a relay.
type metrics struct {
	findings *prometheus.GaugeVec
	steps    *prometheus.CounterVec
	failures prometheus.Counter
	success  prometheus.Gauge
}

func newMetrics(monitor *leader.Monitor) metrics {
	f := monitor.Factory
	return metrics{
		findings: f.NewGaugeVec(prometheus.GaugeOpts{Name: "binrelay_audit_findings", Help: "Findings that remained after the last audit."}, []string{"kind"}),
		steps:    f.NewCounterVec(prometheus.CounterOpts{Name: "binrelay_audit_steps_total", Help: "Steps of repairs that were taken."}, []string{"action"}),
		failures: f.NewCounter(prometheus.CounterOpts{Name: "binrelay_audit_failures_total", Help: "Audits that failed, wholly or in a repair."}),
		success:  f.NewGauge(prometheus.GaugeOpts{Name: "binrelay_audit_last_success_timestamp_seconds", Help: "When an audit last ended well."}),
	}
}

// keepExporting follows the figures until ctx ends. Only the leader exports them, so that a sum over processes counts each once.
func (s *scheduler) keepExporting(ctx context.Context) {
	var earlier map[string]string
	for ; ctx.Err() == nil; wait.For(ctx, exportEvery) {
		figures, err := s.redis.HGetAll(ctx, figuresKey(s.settings.Pipeline)).Result()
		if ctx.Err() != nil {
			return // after a reload the series are the next auditor's
		}
		if !s.monitor.Health().State.Leads() {
			s.findings.Reset()
		} else if err == nil { // the lease already reports a Redis that fails
			s.export(figures, earlier)
		}
		if err == nil {
			earlier = figures
		}
	}
}

// export sets the gauges, and adds to the counters what has come since the earlier figures, if there are any.
func (s *scheduler) export(figures, earlier map[string]string) {
	number := func(text string) float64 {
		value, _ := strconv.ParseUint(text, 10, 64) // what is no number counts as lost
		return float64(value)
	}
	for field, text := range figures {
		value := number(text)
		added := value - number(earlier[field])
		if earlier == nil {
			added = 0
		} else if added < 0 { // Redis has lost the count
			added = value
		}
		kind, isFindings := strings.CutPrefix(field, findingsField)
		action, isSteps := strings.CutPrefix(field, stepsField)
		switch {
		// An audit by hand looks for every kind, and must not raise an alert for one that is turned off.
		case isFindings && s.settings.Audit.Schedules[kind].String() == "off":
			s.findings.DeleteLabelValues(kind)
		case isFindings:
			s.findings.WithLabelValues(kind).Set(value)
		case isSteps:
			s.steps.WithLabelValues(action).Add(added)
		case field == failuresField:
			s.failures.Add(added)
		case field == successField:
			s.success.Set(value)
		}
	}
}
