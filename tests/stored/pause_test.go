package stored_test

import (
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

// The first release would take a paused mark of version 1 for one to go on from.
func TestAPausedMarkHasALaterVersion(t *testing.T) {
	const fields = `"id":"M","term":2,"source":"s","seq":7,"catalog_id":"c"`
	mark := catalog.StoredMark{Mark: change.Mark{ID: "M", Term: 2, Source: "s", Seq: 7, CatalogID: "c"}}
	stored := func() string { return string(catalog.NewStore(nil, "shop").MarkRecord(mark).Value) }
	assert.Equal(t, stored(), `{"version":1,"value":{`+fields+`}}`)
	mark.PausedAt = time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC)
	assert.Equal(t, stored(), `{"version":3,"value":{`+fields+`,"paused_at":"2026-01-31T08:00:00Z"}}`)
}
