package leader

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"

	"binrelay/shared/change"
)

// State is what a candidate is doing.
type State string

// The states of a candidate. Paused is that of a paused pipeline's leader.
const (
	Starting State = "starting"
	Standby  State = "standby"
	Leading  State = "leading"
	Paused   State = "paused"
	Retrying State = "retrying"
	Stopped  State = "stopped"
)

// Leads reports whether the candidate is the leader, whether or not the pipeline is paused.
func (s State) Leads() bool { return s == Leading || s == Paused }

// Health is a candidate's state, and the fault that led to it.
type Health struct {
	Pipeline string `json:"pipeline"`
	State    State  `json:"state"`
	Error    string `json:"error,omitempty"`
}

// Ready says that the pipeline has a checkpoint, and this process leads or could take over.
func (h Health) Ready() bool { return h.State.Leads() || h.State == Standby }

// Fault is an error that ended a term, or kept one from beginning.
type Fault struct {
	Time  time.Time `json:"time"`
	Error string    `json:"error"`
	// Permanent says that it stopped the pipeline.
	Permanent bool `json:"permanent"`
}

// Monitor is a candidate's health and metrics. It is safe for concurrent use.
type Monitor struct {
	// Metrics gathers what is made through Factory, which adds the label pipeline.
	// A metric that is made again, as after a reload, goes on from its old value.
	Metrics prometheus.Gatherer
	Factory promauto.Factory

	// mu guards health and fault.
	mu     sync.Mutex
	health Health
	fault  Fault
	news   chan struct{}

	term, changes atomic.Uint64

	state                                                *prometheus.GaugeVec
	batches, faults, deadLetters, topicsMade, topicsLost prometheus.Counter
}

// NewMonitor makes a monitor in the state Starting.
func NewMonitor(pipeline string) *Monitor {
	registry := prometheus.NewRegistry()
	factory := promauto.With(successive{prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": pipeline}, registry)})
	m := &Monitor{Metrics: registry, Factory: factory, health: Health{Pipeline: pipeline}, news: make(chan struct{}, 1)}
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "binrelay_changes_total", Help: "Row changes and DDL statements that were committed."},
		func() float64 { return float64(m.Changes()) })
	m.batches = counter("binrelay_batches_total", "Batches that were committed.")
	m.faults = counter("binrelay_faults_total", "Faults after which the relay began again, or stopped.")
	m.deadLetters = counter("binrelay_dead_letters_total", "Changes that could not be sent, and went to the dead-letter topic.")
	m.topicsMade = counter("binrelay_topics_created_total", "Table topics that were created.")
	m.topicsLost = counter("binrelay_topics_lost_total", "Pinned topics that were found deleted, and were restored.")
	m.state = factory.NewGaugeVec(prometheus.GaugeOpts{Name: "binrelay_state", Help: "1 for the state that the relay is in."}, []string{"state"})
	for _, state := range []State{Standby, Leading, Paused, Retrying, Stopped} {
		m.state.WithLabelValues(string(state))
	}
	m.set(Starting, nil)
	return m
}

// Health returns the current health.
func (m *Monitor) Health() Health {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.health
}

// News signals to one receiver that the health has changed.
func (m *Monitor) News() <-chan struct{} { return m.news }

// LastFault outlasts the recovery. It is zero if there was none.
func (m *Monitor) LastFault() Fault {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fault
}

// Changes counts what this process has committed.
func (m *Monitor) Changes() uint64 { return m.changes.Load() }

// Term is that of the last mark that this process committed.
func (m *Monitor) Term() uint64 { return m.term.Load() }

// set reports whether the health has changed, so that a lasting fault is logged once.
func (m *Monitor) set(state State, cause error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.health
	m.health.State, m.health.Error = state, ""
	if cause != nil {
		m.health.Error = cause.Error()
		m.fault = Fault{time.Now().UTC(), m.health.Error, state == Stopped}
		m.faults.Inc()
	}
	if old.State != "" {
		m.state.WithLabelValues(string(old.State)).Set(0)
	}
	m.state.WithLabelValues(string(state)).Set(1)
	if m.health == old {
		return false
	}
	select {
	case m.news <- struct{}{}:
	default:
	}
	return true
}

func (m *Monitor) countBatch(batch *change.Batch, receipt change.Receipt) {
	m.batches.Inc()
	m.term.Store(receipt.Mark.Term)
	m.changes.Add(uint64(len(batch.Changes) + len(batch.Messages)))
	m.deadLetters.Add(float64(receipt.DeadLetters))
}

func (m *Monitor) countTopics(provision change.Provision) {
	m.topicsMade.Add(float64(len(provision.Created)))
	m.topicsLost.Add(float64(len(provision.Lost)))
}

// successive lets a metric be registered again and go on from its old value. A reload
// makes a new source and a new auditor, and each registers its metrics when it is made.
type successive struct{ prometheus.Registerer }

func (s successive) MustRegister(collectors ...prometheus.Collector) {
	for _, next := range collectors {
		err := s.Register(next)
		if taken, is := errors.AsType[prometheus.AlreadyRegisteredError](err); is {
			carryOver(taken.ExistingCollector, next)
			s.Unregister(taken.ExistingCollector)
			err = s.Register(next)
		}
		if err != nil {
			panic(err) // a fault of the code, not of any input
		}
	}
}

func carryOver(old, next prometheus.Collector) {
	var value dto.Metric
	if single, is := old.(prometheus.Metric); is {
		_ = single.Write(&value) // counters and gauges cannot fail
	}
	switch next := next.(type) {
	case *prometheus.CounterVec:
		*next = *old.(*prometheus.CounterVec)
	case *prometheus.GaugeVec:
		*next = *old.(*prometheus.GaugeVec)
	case prometheus.Gauge:
		next.Set(value.GetGauge().GetValue())
	case prometheus.Counter:
		next.Add(value.GetCounter().GetValue())
	}
}
