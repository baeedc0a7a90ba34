package catalog

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
)

// PinFollower keeps up with a pipeline's pins, and reads each entry only once.
type PinFollower struct {
	Store Store

	topicID string
	next    int64
	entries change.Entries
	pins    change.Pins
}

// Pins returns pins that are no older than the mark. The caller must not change them.
func (f *PinFollower) Pins(ctx context.Context, mark StoredMark) (change.Pins, error) {
	log, end, err := f.Store.open(ctx, f.Store.entries, Whole)
	if err != nil {
		return nil, err
	}
	if id := log.Topic.ID.String(); id != f.topicID {
		*f = PinFollower{Store: f.Store, topicID: id, entries: change.Entries{}}
	}
	take := func(key string, value []byte) {
		if strings.HasPrefix(key, string(Pins)+"/") {
			f.entries.Apply(change.Entries{key: append([]byte(nil), value...)})
			f.pins = nil
		}
	}
	if err := log.Read(ctx, f.next, end, func(record *kgo.Record) { take(string(record.Key), record.Value) }); err != nil {
		return nil, err
	}
	for key, value := range mark.Pending {
		if f.entries[key] == nil {
			take(key, value)
		}
	}
	if f.next = end; f.pins == nil {
		if f.pins, err = Pins.All(f.entries); err != nil {
			return nil, err
		}
	}
	return f.pins, nil
}
