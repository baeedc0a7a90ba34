package catalog

import (
	"context"
	"maps"

	"binrelay/shared/change"
)

// PinFollower keeps up with a pipeline's pins, and reads each entry only once.
type PinFollower struct {
	Store Store

	reader Reader
	pins   change.Pins
}

// Pins returns pins that are no older than the mark. The caller must not change them.
func (f *PinFollower) Pins(ctx context.Context, mark StoredMark) (change.Pins, error) {
	f.reader.Store, f.reader.Sections = f.Store, []string{string(Pins)}
	entries, changed, err := f.reader.Read(ctx, Whole)
	if err != nil {
		return nil, err
	}
	if changed || f.pins == nil || len(mark.Pending) > 0 {
		f.pins, err = Pins.All(withPending(entries, mark))
	}
	return f.pins, err
}

// withPending adds the entries that a leader of the first release has yet to write after its mark.
func withPending(entries change.Entries, mark StoredMark) change.Entries {
	whole := change.Entries{}
	whole.Apply(mark.Pending)
	maps.Copy(whole, entries)
	return whole
}
