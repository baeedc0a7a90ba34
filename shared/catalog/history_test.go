package catalog

import (
	"testing"
	"time"

	"binrelay/shared/change"
	"binrelay/tests/assert"
)

func TestHistoryKeepsItsNewestEvents(t *testing.T) {
	entries, changes := change.Entries{}, change.Entries{}
	for second := range int64(HistoryLength + 2) {
		Chronicle(entries, Event{Time: time.Unix(second, 0)})
	}
	assert.NoError(t, TrimHistory(changes, entries))
	entries.Apply(changes)
	events, err := History.All(entries)
	assert.NoError(t, err)
	assert.Equal(t, len(events), HistoryLength)
	for _, event := range events {
		if event.Time.Unix() < 2 {
			t.Errorf("the event of %s is kept", event.Time)
		}
	}
}
