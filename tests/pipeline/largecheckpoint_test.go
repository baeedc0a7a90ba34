package pipeline_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestALargeCheckpointIsAlwaysOfOneMark(t *testing.T) {
	t.Parallel()
	client, name := connect(t, rig.SharedRedis(t)), rig.Unique("p")
	held, tenure, err := lease.Acquire(t.Context(), client, name, time.Minute, 0)
	assert.NoError(t, err)
	defer held.Release()
	// Each mark replaces every entry, and drops one.
	catalogAt := func(mark byte) change.Entries {
		entries := change.Entries{}
		for i := int(mark); i < 1500; i++ {
			entries[fmt.Sprint("table/d/", i)] = bytes.Repeat([]byte{mark}, 2000)
		}
		return entries
	}
	store := checkpoint.NewStore(client, name)
	saver := store.StartSaver(tenure, held, checkpoint.Checkpoint{Entries: change.Entries{}}, false, slog.New(slog.DiscardHandler))
	defer saver.Stop()
	for mark := byte('a'); mark <= 'c'; mark++ {
		changes := catalogAt(mark)
		changes[fmt.Sprint("table/d/", mark-1)] = nil
		saver.Update(checkpoint.Progress{Mark: change.Mark{ID: string(mark)}}, changes)
		rig.WaitFor(t, "the checkpoint", func() bool {
			loaded, err := store.Load(t.Context())
			if err != nil || loaded.Mark.ID != "" && !reflect.DeepEqual(loaded.Entries, catalogAt(loaded.Mark.ID[0])) {
				t.Fatalf("mark %q has %d entries that are not all its own: %v", loaded.Mark.ID, len(loaded.Entries), err)
			}
			return loaded.Mark.ID == string(mark)
		})
	}
	key := lease.Key(name, "checkpoint")
	if keys, life := client.Keys(t.Context(), key+"*").Val(), client.TTL(t.Context(), key).Val(); len(keys) != 1 || life > 0 {
		t.Errorf("Redis has the keys %v, and the checkpoint expires in %s", keys, life)
	}
}
