package audit

import (
	"context"
	"sync"
	"time"

	"github.com/robfig/cron/v3"

	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// scheduler runs audits in the process that leads the pipeline, so that each time on the schedule gets one.
type scheduler struct {
	*Auditor
	monitor *leader.Monitor
	// running is locked during an audit, so that kinds whose schedules coincide take turns.
	running sync.Mutex
	metrics
}

// Schedule audits on the pipeline's schedules, and exports the metrics of all its audits, wherever they run. It returns when ctx ends.
func (a *Auditor) Schedule(ctx context.Context, monitor *leader.Monitor) {
	s := &scheduler{Auditor: a, monitor: monitor, metrics: newMetrics(monitor)}
	// Kinds that share a schedule share a survey.
	bySchedule := map[string][]config.FindingKind{}
	for _, kind := range config.FindingKinds() {
		if schedule := a.settings.Audit.ScheduleOf(kind); schedule.Times != nil && kind != config.Differs {
			bySchedule[schedule.String()] = append(bySchedule[schedule.String()], kind)
		}
	}
	// UTC has no hour that is skipped or comes twice, and is the same on every replica.
	clock := cron.New(cron.WithLocation(time.UTC), cron.WithChain(cron.SkipIfStillRunning(cron.DiscardLogger), cron.Recover(cron.DefaultLogger)))
	for _, kinds := range bySchedule {
		clock.Schedule(a.settings.Audit.ScheduleOf(kinds[0]).Times, cron.FuncJob(func() {
			s.running.Lock()
			defer s.running.Unlock()
			s.audit(ctx, kinds)
		}))
	}
	// A comparison of rows can take hours, so the other kinds do not wait for it.
	if times := a.settings.Audit.ScheduleOf(config.Differs).Times; times != nil {
		clock.Schedule(times, cron.FuncJob(func() {
			if monitor.Health().State != leader.Paused {
				s.audit(ctx, []config.FindingKind{config.Differs})
			}
		}))
	}
	clock.Start()
	a.exporting.Go(func() { s.keepExporting(ctx) })
	<-ctx.Done()
	<-clock.Stop().Done()
}

func (s *scheduler) audit(ctx context.Context, kinds []config.FindingKind) {
	if !s.monitor.Health().State.Leads() {
		return
	}
	findings, err := s.run(ctx, Options{Kinds: kinds, Apply: s.settings.Audit.Apply})
	if ctx.Err() != nil {
		return
	}
	for action, count := range stepsOf(findings) {
		s.steps.WithLabelValues(string(action)).Add(float64(count))
	}
	for _, f := range findings {
		if !f.Repaired {
			s.tools.Log.Warn("audit finding", "kind", f.Kind, "topic", f.Topic, "action", f.Action, "detail", f.Detail)
		}
	}
	if err != nil {
		s.failures.Inc()
		s.tools.Log.Error("the audit failed", "error", err)
	}
}
