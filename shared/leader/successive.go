package leader

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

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
