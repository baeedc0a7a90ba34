package stored_test

import (
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

func TestAMoveOfTheCheckpoint(t *testing.T) {
	breaks, err := catalog.Breaks.All(change.Entries{"break/ID/": []byte(`{"version":1,"value":{"seq":7,"void":9,` +
		`"skipped":[{"database":"shop","table":"a"}],"repeated":[{"database":"shop","table":"b"}],"reshaped":[{"database":"shop","table":"b"}],` +
		`"until":"2026-01-31T08:00:00Z","skips_any":true,"repeats_any":true}}`)})
	assert.NoError(t, err)
	a, b := []change.TableName{{Database: "shop", Table: "a"}}, []change.TableName{{Database: "shop", Table: "b"}}
	assert.Equal(t, breaks[change.TableName{Database: "ID"}], catalog.Break{
		Seq: 7, Void: 9, Skipped: a, Repeated: b, Reshaped: b, Until: time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC), SkipsAny: true, RepeatsAny: true,
	})
}
