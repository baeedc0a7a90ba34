package stored_test

import (
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

// Only an unfinished snapshot with a condition needs a version that the first release refuses.
func TestSnapshotsWithAConditionOrWithoutAKey(t *testing.T) {
	name, asked := change.TableName{Database: "shop", Table: "t"}, time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC)
	for stored, snapshot := range map[string]catalog.Snapshot{
		`{"version":3,"value":{"state":"running","asked":"2025-01-02T03:04:05Z","where":"id = 1","filter":"ab","unique":["id"]}}`: {
			State: catalog.SnapshotRunning, Asked: asked, Where: "id = 1", Filter: "ab", Unique: []string{"id"},
		},
		`{"version":1,"value":{"state":"done","asked":"2025-01-02T03:04:05Z","filter":"ab","sent":1}}`: {
			State: catalog.SnapshotDone, Asked: asked, Filter: "ab", Sent: 1,
		},
		`{"version":1,"value":{"state":"running","asked":"2025-01-02T03:04:05Z","keyless":true,"unsettled":2,"replace":true,"cleared":{"seq":7,"expired":3}}}`: {
			State: catalog.SnapshotRunning, Asked: asked, Keyless: true, Unsettled: 2, Replace: true, Cleared: &catalog.Clearing{Seq: 7, Expired: 3},
		},
	} {
		entries := change.Entries{}
		catalog.Snapshots.Put(entries, name, &snapshot)
		assert.Equal(t, string(entries["snapshot/shop/t"]), stored)
		read, err := catalog.Snapshots.One(entries, name)
		assert.NoError(t, err)
		assert.Equal(t, *read, snapshot)
		assert.Equal(t, read.Whole(), false)
	}
}
