package catalog

import (
	"context"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
)

// ReadPins is Store.Pins for a command that asks once: it has a connection and a time limit of its own, and explains its errors.
func ReadPins(ctx context.Context, pipeline config.Pipeline) (change.Pins, error) {
	const limit = 25 * time.Second
	client, err := kafka.NewClient(pipeline.Kafka)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	pins, err := NewStore(client, pipeline.Name).Pins(ctx)
	return pins, kafka.Explain(pipeline.Kafka, err)
}

// Pins returns the pins without waiting for an open transaction, with the retired ones and the retirement pins.
func (s Store) Pins(ctx context.Context) (change.Pins, error) {
	entries, err := s.Entries(ctx, Settled)
	if err != nil {
		return nil, err
	}
	return Pins.All(entries)
}

// Pins returns pins that are no older than the mark. The caller must not change them.
func (f *PinFollower) Pins(ctx context.Context, mark StoredMark) (change.Pins, error) {
	view, err := f.View(ctx, mark)
	return view.Pins, err
}
