package audit

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/robfig/cron/v3"

	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// scheduler runs audits in the process that leads the pipeline, so that each time on the schedule gets one.
type scheduler struct {
	*Auditor
	monitor *leader.Monitor
	// running is locked during an audit, so that kinds whose schedules coincide take turns.
	running  sync.Mutex
	findings *prometheus.GaugeVec
	repairs  *prometheus.CounterVec
	failures prometheus.Counter
	lastRun  prometheus.Gauge
}

// Schedule audits on the pipeline's schedules, and returns when ctx ends.
func (a *Auditor) Schedule(ctx context.Context, monitor *leader.Monitor) {
	metrics := monitor.Factory
	s := &scheduler{
		Auditor: a, monitor: monitor,
		findings: metrics.NewGaugeVec(prometheus.GaugeOpts{Name: "binrelay_audit_findings", Help: "Findings that remained after the last audit."}, []string{"kind"}),
		repairs:  metrics.NewCounterVec(prometheus.CounterOpts{Name: "binrelay_audit_steps_total", Help: "Steps of repairs that were taken."}, []string{"action"}),
		failures: metrics.NewCounter(prometheus.CounterOpts{Name: "binrelay_audit_failures_total", Help: "Audits that failed, wholly or in a repair."}),
		lastRun:  metrics.NewGauge(prometheus.GaugeOpts{Name: "binrelay_audit_last_success_timestamp_seconds", Help: "When an audit last ended well."}),
	}
	// Kinds that share a schedule share a survey.
	bySchedule := map[string][]config.FindingKind{}
	for _, kind := range config.FindingKinds() {
		if schedule := a.settings.Audit.ScheduleOf(kind); schedule.Times != nil {
			bySchedule[schedule.String()] = append(bySchedule[schedule.String()], kind)
		}
	}
	// UTC has no hour that is skipped or comes twice, and is the same on every replica.
	clock := cron.New(cron.WithLocation(time.UTC), cron.WithChain(cron.SkipIfStillRunning(cron.DiscardLogger), cron.Recover(cron.DefaultLogger)))
	for _, kinds := range bySchedule {
		clock.Schedule(a.settings.Audit.ScheduleOf(kinds[0]).Times, cron.FuncJob(func() { s.audit(ctx, kinds) }))
	}
	clock.Start()
	<-ctx.Done()
	<-clock.Stop().Done()
}

func (s *scheduler) audit(ctx context.Context, kinds []config.FindingKind) {
	s.running.Lock()
	defer s.running.Unlock()
	if s.monitor.Health().State != leader.Leading {
		s.findings.Reset()
		return
	}
	findings, err := s.Run(ctx, Options{Kinds: kinds, Apply: s.settings.Audit.Apply})
	if ctx.Err() != nil {
		return
	}
	remaining := map[config.FindingKind]int{}
	for _, f := range findings {
		for _, action := range f.Done {
			s.repairs.WithLabelValues(string(action)).Inc()
		}
		if !f.Repaired {
			remaining[f.Kind]++
			s.tools.Log.Warn("audit finding", "kind", f.Kind, "topic", f.Topic, "action", f.Action, "detail", f.Detail)
		}
	}
	if err != nil {
		s.failures.Inc()
		s.tools.Log.Error("the audit failed", "error", err)
		return
	}
	for _, kind := range kinds {
		s.findings.WithLabelValues(string(kind)).Set(float64(remaining[kind]))
	}
	s.lastRun.SetToCurrentTime()
}
