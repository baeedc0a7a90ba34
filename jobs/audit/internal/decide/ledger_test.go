package decide

import (
	"crypto/rand"
	"reflect"
	"strconv"
	"testing"
	"time"

	"binrelay/shared/change"
)

func TestHistoryKeepsTheNewest(t *testing.T) {
	entries, l := change.Entries{}, Ledger{}
	for round, count := range []int{keptEvents + 1, 3} {
		m := Amendment{}
		var done []Finding
		for range count {
			done = append(done, Finding{Topic: strconv.Itoa(round)})
		}
		m.Chronicle(l, done, noon.Add(time.Duration(round)), rand.Text)
		entries.Apply(change.Entries(m))
		var err error
		if l, err = DecodeLedger(entries); err != nil {
			t.Fatal(err)
		}
	}
	if keys := l.eventsInOrder(); len(keys) != keptEvents || l.events[keys[keptEvents-3]].Topic != "1" || l.events[keys[keptEvents-4]].Topic != "0" {
		t.Errorf("%d events are kept, or not the newest", len(keys))
	}
}

// The sample is never edited: releases have stored it.
func TestReadsVersion1(t *testing.T) {
	const at = `"2030-06-01T12:00:00Z"`
	l, err := DecodeLedger(change.Entries{
		"pin//old": []byte(`{"version":1,"value":{"topic":"old","topic_id":"a","partitions":0,"hash":"","retired":true}}`),
		"topic/old/": []byte(`{"version":1,"value":{"topic_id":"a","left":[{"database":"shop","table":"orders"}],"copy_of":"b","switched":` + at +
			`,"flag":{"at":` + at + `,"sighting":{"topic_id":"a","written":4,"last_write":` + at + `}},"retired":` + at + `}}`),
		"history/X/": []byte(`{"version":1,"value":{"time":` + at + `,"pipeline":"shop","kind":"idle","topic":"old","action":"delete","detail":"why"}}`),
	})
	want := Ledger{
		Entries:   l.Entries,
		audiences: map[string]Audience{},
		Pins:      map[change.TableName]change.Pin{change.RetirementName("old"): {Topic: "old", TopicID: "a", Retired: true}},
		notes:     map[string]note{"old": {"a", []change.TableName{orders}, "b", noon, &flag{At: noon, Sighting: Sighting{"a", 4, noon}}, noon}},
		events:    map[change.TableName]Event{{Database: "X"}: {noon, "shop", "idle", "old", Delete, "why"}},
	}
	if err != nil || !reflect.DeepEqual(l, want) {
		t.Errorf("got %+v, %v", l, err)
	}
}
