// Package dispatch is the source that reads a central topic, to which Canal or
// Maxwell sends the changes of every table.
package dispatch

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/leader"
	"binrelay/shared/outbox"
)

// Dispatcher implements leader.Source.
type Dispatcher struct {
	pipeline config.Pipeline
	log      *slog.Logger
	skipped  *prometheus.CounterVec
	lag      prometheus.Gauge
}

// New makes no request, so an error is one of configuration.
func New(pipeline config.Pipeline, metrics promauto.Factory, log *slog.Logger) (*Dispatcher, error) {
	if err := checkSettings(pipeline); err != nil {
		return nil, err
	}
	d := &Dispatcher{pipeline: pipeline, log: log}
	d.skipped = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "binrelay_dispatch_skipped_total", Help: "Messages of the central topic that belong to no captured table.",
	}, []string{"reason"})
	d.skipped.WithLabelValues(noTable)
	d.skipped.WithLabelValues(uncaptured)
	d.lag = metrics.NewGauge(prometheus.GaugeOpts{
		Name: "binrelay_dispatch_lag", Help: "Offsets of the central topic that the leader has yet to read.",
	})
	return d, nil
}

// Qualify refuses a topic or a cluster that is not the mark's.
func (d *Dispatcher) Qualify(ctx context.Context, mark change.Mark) error {
	_, _, err := d.find(ctx, mark.Position)
	return err
}

// Open finds the offsets to go on from, and checks that the topic still has them.
func (d *Dispatcher) Open(ctx context.Context, from checkpoint.Checkpoint) (leader.Opening, error) {
	stored, topic, err := d.find(ctx, from.Position)
	if err != nil {
		return leader.Opening{}, err
	}
	start, err := d.resume(stored, topic)
	if err != nil {
		return leader.Opening{}, err
	}
	pins, err := catalog.Pins.All(from.Entries)
	if err != nil {
		return leader.Opening{}, err
	}
	d.log.Info("reading the central topic", "topic", start.Topic, "offsets", start.Offsets)
	s := &stream{Dispatcher: d, topic: start.identity, tables: tables{pins, map[change.TableName]*table{}}}
	s.outbox = outbox.New[position, listing](start, d.pipeline.Functions.BatchBytes())
	return leader.Opening{Stream: s, Limit: s.outbox.Limit}, nil
}

// find decodes a position, which is zero before the first start, and describes its topic as it is now.
func (d *Dispatcher) find(ctx context.Context, encoded []byte) (position, central, error) {
	stored, err := decodePosition(encoded)
	if err != nil {
		return stored, central{}, err
	}
	client, err := kafka.NewClient(d.pipeline.Kafka)
	if err != nil {
		return stored, central{}, err
	}
	defer client.Close()
	topic, err := describe(ctx, client, d.pipeline.Dispatch.Topic)
	if err != nil {
		return stored, topic, kafka.Explain(d.pipeline.Kafka, err)
	}
	return stored, topic, d.checkIdentity(stored, topic)
}
