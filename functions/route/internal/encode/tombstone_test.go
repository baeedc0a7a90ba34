package encode

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/format/foreign"
	"binrelay/shared/format/maxwell"
)

func TestAChangedKeyIsErasedInItsOwnPartition(t *testing.T) {
	for _, own := range []config.Messages{
		{Format: config.Canal}, {Format: config.CanalProtobuf}, {Format: config.Maxwell}, {Format: config.Maxwell, Maxwell: maxwell.Options{Key: "array"}},
	} {
		own.Tombstones, own.MaxBytes = true, settings.MaxBytes
		// By the first hash the row stays in its partition, and by the second it leaves.
		for _, hash := range []string{"maxwell:database", "canal"} {
			batch := updates(7, 8, true)
			batch.Tables[0].Placement.Hash = hash
			records := encode(t, New("p", own), batch, 0).Records
			var got []string
			for i := range records {
				m, err := format.NewReader(own).Decode(&records[i])
				if err != nil {
					t.Fatal(err)
				}
				if m.Tombstone {
					m = m.Erased
				}
				got = append(got, fmt.Sprint(m.Table, " ", m.Kind == change.Delete, " ", m.Tombstone, " ", m.Rows[0].Data[0].Name, "=", m.Rows[0].Data[0].Value))
			}
			if want := "d.t true false id=7, d.t true true id=7, d.t false false id=-7"; strings.Join(got, ", ") != want {
				t.Fatalf("%s by %s: got %q, want %q", own.Format, hash, got, want)
			}
			deleted, tombstone := records[0], records[1]
			if string(deleted.Key) != string(tombstone.Key) || deleted.Partition != tombstone.Partition {
				t.Errorf("%s by %s: the tombstone %+v does not erase %+v", own.Format, hash, tombstone, deleted)
			}
			dispatched, _ := foreign.Parse(tombstone.Key, nil)
			if partition, known := dispatched.KeyPartition(batch.Tables[0].Placement.Pin); !known || partition != tombstone.Partition {
				t.Errorf("%s by %s: a dispatcher sends the tombstone to partition %d (%v), not %d", own.Format, hash, partition, known, tombstone.Partition)
			}
		}
		if records := encode(t, New("p", own), updates(7, 8, false), 0).Records; len(records) != 1 {
			t.Errorf("%s: an update that keeps its key has %d messages", own.Format, len(records))
		}
	}
}

func TestWhatNoTombstoneCanErase(t *testing.T) {
	own := config.Messages{Format: config.Maxwell, Tombstones: true, MaxBytes: settings.MaxBytes}
	keyless, spread := updates(7, 8, true), updates(7, 8, true)
	keyless.Tables[0].Definition.PrimaryKey, keyless.Changes[0].Kind = nil, change.Delete
	spread.Tables[0].Placement.Hash = "maxwell:random"
	if records := encode(t, New("p", own), keyless, 0).Records; len(records) != 1 {
		t.Errorf("a delete without a key has %d messages", len(records))
	}
	for want, batch := range map[string]*change.Batch{"cleanup.policy: delete": keyless, "--apply=misrouted": spread} {
		var out kept
		_, err := New("p", own).WithCompaction(func(change.TableName) bool { return true }).Encode(t.Context(), batch, 0, time.Unix(0, 0), &out)
		if !fault.IsPermanent(err) || !strings.Contains(err.Error(), want) || len(out.Records) > 0 {
			t.Errorf("got %v and %d messages, want a refusal with %q", err, len(out.Records), want)
		}
	}
}
