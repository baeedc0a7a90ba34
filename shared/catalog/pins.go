package catalog

import (
	"context"

	"binrelay/shared/change"
)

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
