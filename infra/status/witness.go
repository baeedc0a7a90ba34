package status

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"binrelay/shared/config"
	"binrelay/shared/leader"
	"binrelay/shared/wait"
)

const measureEvery = 5 * time.Second

// Witness reports on a pipeline from inside a process that runs it. It measures the lag for the metrics,
// and writes the process's heartbeat to Redis, whether the process leads, stands by or retries.
type Witness struct {
	observer *Observer
	monitor  *leader.Monitor
	log      *slog.Logger
	// These are vectors without labels, since a plain gauge cannot be absent while the lag is unknown.
	seconds, bytes, messages           *prometheus.GaugeVec
	known, retentionUsed, reloadFailed prometheus.Gauge

	// mu guards the rest, which the page, the heartbeat, the measurement and reloads share.
	mu      sync.Mutex
	self    Process
	audit   config.Audit
	reading reading
}

// NewWitness makes no request, so an error is one of configuration. The caller must Close it.
func NewWitness(pipeline config.Pipeline, listen config.Address, version string, monitor *leader.Monitor, log *slog.Logger) (*Witness, error) {
	observer, err := NewObserver(pipeline)
	if err != nil {
		return nil, err
	}
	optional := func(name, help string) *prometheus.GaugeVec {
		return monitor.Factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, nil)
	}
	w := &Witness{
		observer: observer, monitor: monitor, log: log,
		seconds:  optional("binrelay_lag_seconds", "How long the oldest unsent part of the source has waited. Absent while unknown."),
		bytes:    optional("binrelay_lag_bytes", "Bytes of binlog after the position. Absent while unknown."),
		messages: optional("binrelay_lag_messages", "Offsets of the central topic after a dispatcher's position. Absent while unknown."),
		known:    monitor.Factory.NewGauge(prometheus.GaugeOpts{Name: "binrelay_lag_known", Help: "1 if the last measurement of the lag succeeded."}),
		retentionUsed: monitor.Factory.NewGauge(prometheus.GaugeOpts{
			Name: "binrelay_retention_used_ratio", Help: "The share of the binlog's retention for which the position has waited. From 1 it may be purged.",
		}),
		reloadFailed: monitor.Factory.NewGauge(prometheus.GaugeOpts{Name: "binrelay_reload_failed", Help: "1 if the last reload was refused."}),
		self:         Process{Name: processName(), Listen: string(listen), Version: version, State: leader.Starting, Since: time.Now().UTC()},
		reading:      reading{err: errors.New("it has not been measured yet")},
	}
	monitor.Factory.NewGauge(prometheus.GaugeOpts{
		Name: "binrelay_build_info", Help: "1, with the release as a label.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	w.InForce(pipeline, nil)
	return w, nil
}

// Close ends the witness's connections.
func (w *Witness) Close() { w.observer.Close() }

// InForce records the settings that the process runs with, and the error if it has refused a reload.
func (w *Witness) InForce(pipeline config.Pipeline, refusal error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.audit, w.self.Rules, w.self.ReloadError = pipeline.Audit, digestRules(pipeline), ""
	if refusal == nil {
		w.reloadFailed.Set(0)
		return
	}
	w.self.ReloadError = refusal.Error()
	w.reloadFailed.Set(1)
}

// Run works until ctx ends. It then records the process's last fault, and ends the witness's connections.
func (w *Witness) Run(ctx context.Context) {
	var measuring sync.WaitGroup
	measuring.Go(func() { w.keepMeasuring(ctx) })
	w.sendHeartbeats(ctx)
	w.Close() // only closing ends a measurement that waits for a silent server
	measuring.Wait()
}

func (w *Witness) keepMeasuring(ctx context.Context) {
	var m meters
	var warnedAt time.Time
	for ctx.Err() == nil {
		r := w.observer.measure(ctx, &m)
		w.record(r)
		if r.retention.runsOut() && time.Since(warnedAt) > time.Hour {
			warnedAt = time.Now()
			w.log.Warn("the binlog's retention is running out", "detail", r.retention.format())
		}
		pause := measureEvery
		if errors.Is(r.err, errNeverRun) {
			pause = time.Second // the first mark is about to be committed
		}
		wait.For(ctx, pause)
	}
}

func (w *Witness) record(r reading) {
	w.mu.Lock()
	w.reading = r
	w.mu.Unlock()
	if r.retention != nil {
		w.retentionUsed.Set(r.retention.Used)
	} else if r.err == nil {
		w.retentionUsed.Set(0)
	}
	if r.err != nil {
		w.known.Set(0)
		w.seconds.Reset()
		w.bytes.Reset()
		w.messages.Reset()
		w.log.Debug("the lag is unknown", "error", r.err)
		return
	}
	w.seconds.WithLabelValues().Set(r.lag.Seconds)
	if r.lag.Bytes != nil {
		w.bytes.WithLabelValues().Set(float64(*r.lag.Bytes))
	}
	if r.lag.Messages != nil {
		w.messages.WithLabelValues().Set(float64(*r.lag.Messages))
	}
	w.known.Set(1)
	w.log.Debug("measured the lag", "seconds", r.lag.Seconds, "position", r.position.Text)
}

// report includes the topics. It uses the last measurement of the lag, and makes no new one.
func (w *Witness) report(ctx context.Context) Report {
	w.mu.Lock()
	settings := w.audit
	w.mu.Unlock()
	return w.observer.report(ctx, settings, true, func() reading {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.reading
	})
}

func (w *Witness) process() Process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.self
}
