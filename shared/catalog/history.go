package catalog

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"binrelay/shared/change"
)

// History is the section that tells people what was done to a pipeline; no program acts on it.
// An entry's name has no table, and in place of the database an id.
const History Section[Event] = "history"

// HistoryLength bounds the history, which every new leader loads with the catalog.
const HistoryLength = 1000

// Event is a line of binrelay audit --history. Its JSON form is stored, and is also that of the auditor's events.
type Event struct {
	Time     time.Time `json:"time"`
	Pipeline string    `json:"pipeline"`
	// Kind is a kind of finding, or what a command was about, such as "checkpoint".
	Kind string `json:"kind"`
	// Topic is empty if the event is about the whole pipeline.
	Topic  string `json:"topic"`
	Action string `json:"action"`
	// Detail must not contain a row's values.
	Detail string `json:"detail"`
}

// Chronicle adds an event to a set of changes, so that it is committed with what it tells of.
func Chronicle(changes change.Entries, event Event) {
	event.Time = event.Time.UTC()
	History.Put(changes, change.TableName{Database: rand.Text()}, &event)
}

// TrimHistory records in a set of changes the removal of a catalog's oldest events, down to HistoryLength.
func TrimHistory(changes, entries change.Entries) error {
	events, err := History.All(entries)
	if err != nil || len(events) <= HistoryLength {
		return err
	}
	ids := slices.SortedFunc(maps.Keys(events), func(a, b change.TableName) int {
		return cmp.Or(events[a].Time.Compare(events[b].Time), a.Compare(b))
	})
	for _, id := range ids[:len(ids)-HistoryLength] {
		History.Put(changes, id, nil)
	}
	return nil
}
