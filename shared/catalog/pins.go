package catalog

import (
	"context"
	"fmt"
	"strings"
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

// Forget records in a set of changes the removal of what outlasts a dropped table: its pin and its last snapshot.
func Forget(changes change.Entries, name change.TableName) {
	Pins.Put(changes, name, nil)
	Snapshots.Put(changes, name, nil)
}

// Tracks reports whether a catalog has a definition, known or not, for the table.
func Tracks(entries change.Entries, name change.TableName) bool {
	return entries[Section[struct{}]("table").key(name)] != nil
}

// PinChanges decodes the pins in a set of changes, and lists the tables whose pins it removes.
func PinChanges(changes change.Entries) (pins change.Pins, removed []change.TableName, err error) {
	values := change.Entries{}
	for key, value := range changes {
		path, isPin := strings.CutPrefix(key, string(Pins)+"/")
		if !isPin || value != nil {
			values[key] = value
			continue
		}
		name, err := parseName(path)
		if err != nil {
			return nil, nil, fmt.Errorf("catalog entry %q: %w", key, err)
		}
		removed = append(removed, name)
	}
	pins, err = Pins.All(values)
	return pins, removed, err
}

// Topics names the two state topics.
func (s Store) Topics() []string { return []string{s.marks, s.entries} }
