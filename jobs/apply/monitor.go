package apply

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"binrelay/shared/leader"
)

// monitor is an applier's health and metrics. The applier that writes to the target counts as leading.
type monitor struct {
	registry     *prometheus.Registry
	states       *prometheus.GaugeVec
	rows, faults prometheus.Counter

	// mu guards the rest, which the HTTP server reads.
	mu     sync.Mutex
	health leader.Health
	// appliedUpTo is a time before which all that the relay sent is in the target.
	appliedUpTo time.Time
}

func newMonitor(pipeline string) *monitor {
	m := &monitor{registry: prometheus.NewRegistry(), health: leader.Health{Pipeline: pipeline}, appliedUpTo: time.Now()}
	f := promauto.With(prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": pipeline}, m.registry))
	m.states = f.NewGaugeVec(prometheus.GaugeOpts{Name: "binrelay_apply_state", Help: "1 for the state that the applier is in."}, []string{"state"})
	m.rows = f.NewCounter(prometheus.CounterOpts{Name: "binrelay_apply_rows_total", Help: "Rows that were written to the target, or deleted from it."})
	m.faults = f.NewCounter(prometheus.CounterOpts{Name: "binrelay_apply_faults_total", Help: "Faults after which the applier began again."})
	f.NewGaugeFunc(prometheus.GaugeOpts{Name: "binrelay_apply_lag_seconds", Help: "How far the target is behind the topics. 0 on a standby."}, m.lag)
	m.set(leader.Starting, nil)
	return m
}

// Health returns the applier's state, and the fault that led to it. It may be called while Run runs.
func (a *Applier) Health() leader.Health {
	a.monitor.mu.Lock()
	defer a.monitor.mu.Unlock()
	return a.monitor.health
}

// Metrics gathers the applier's series.
func (a *Applier) Metrics() prometheus.Gatherer { return a.monitor.registry }

func (m *monitor) set(state leader.State, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.health.State == leader.Standby {
		m.appliedUpTo = time.Now() // until a message tells better
	}
	m.health.State, m.health.Error = state, ""
	if cause != nil {
		m.health.Error = cause.Error()
		m.faults.Inc()
	}
	for _, known := range []leader.State{leader.Starting, leader.Standby, leader.Leading, leader.Retrying} {
		if gauge := m.states.WithLabelValues(string(known)); known == state {
			gauge.Set(1)
		} else {
			gauge.Set(0)
		}
	}
}

// reach records that the target has all that was sent before a time.
func (m *monitor) reach(sent time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.appliedUpTo = sent
}

// lag goes by the clock, so that it grows while the applier is stuck on a server.
func (m *monitor) lag() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.health.State == leader.Standby {
		return 0
	}
	return max(0, time.Since(m.appliedUpTo).Truncate(time.Second).Seconds())
}
