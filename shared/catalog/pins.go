package catalog

import (
	"context"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
)

// ReadPins is the pins of ReadEntries.
func ReadPins(ctx context.Context, pipeline config.Pipeline) (change.Pins, error) {
	entries, err := ReadEntries(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	return Pins.All(entries)
}

// ReadEntries reads the catalog for a command that asks once: it has a connection and a time limit of its own, and explains its errors.
func ReadEntries(ctx context.Context, pipeline config.Pipeline) (change.Entries, error) {
	const limit = 25 * time.Second
	client, err := kafka.NewClient(pipeline.Kafka)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	entries, err := NewStore(client, pipeline.Name).Entries(ctx, Settled)
	return entries, kafka.Explain(pipeline.Kafka, err)
}

// Pins returns the pins as an onlooker sees them, with the retired ones and the tombstones.
func (s Store) Pins(ctx context.Context) (change.Pins, error) {
	entries, err := s.Entries(ctx, Settled)
	if err != nil {
		return nil, err
	}
	return Pins.All(entries)
}

// Topics names the two state topics.
func (s Store) Topics() []string { return []string{s.marks, s.entries} }
