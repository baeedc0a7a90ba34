package audit

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
)

// The auditor's sections of the catalog. Their keys have a topic, or an event's id, in a database's place.
const (
	storedNotes     catalog.Section[note]     = "topic"
	storedEvents    catalog.Section[Event]    = "history"
	storedAudiences catalog.Section[audience] = "readers"
)

// keptEvents bounds the history, which every new leader loads with the catalog.
const keptEvents = 1000

// note is what the catalog knows of a topic beyond its pins. Its JSON form is stored.
type note struct {
	// TopicID says which topic of this name is meant.
	TopicID string `json:"topic_id"`
	// Left names the tables that a repair took to another topic.
	Left []change.TableName `json:"left,omitempty"`
	// CopyOf is the id of the topic that an unfinished move copies into this one.
	CopyOf   string    `json:"copy_of,omitempty"`
	Switched time.Time `json:"switched,omitzero"`
	Flag     *flag     `json:"flag,omitempty"`
	Retired  time.Time `json:"retired,omitzero"`
}

// flag marks a topic for deletion. It is void once the topic's offsets are not those of the sighting.
type flag struct {
	At       time.Time `json:"at"`
	Sighting sighting  `json:"sighting"`
}

// Event is a step that the auditor took. Its JSON form is stored.
type Event struct {
	Time     time.Time          `json:"time"`
	Pipeline string             `json:"pipeline"`
	Kind     config.FindingKind `json:"kind"`
	Topic    string             `json:"topic"`
	Action   Action             `json:"action"`
	// Detail is the evidence on which it was taken.
	Detail string `json:"detail"`
}

// ledger is a catalog, decoded as far as the auditor needs it.
type ledger struct {
	entries change.Entries
	pins    change.Pins
	notes   map[string]note
	events  map[change.TableName]Event
	// audiences are by topic.
	audiences map[string]audience
}

func readLedger(ctx context.Context, store catalog.Store, reach catalog.Reach) (ledger, error) {
	entries, err := store.Entries(ctx, reach)
	if err != nil {
		return ledger{}, err
	}
	return decodeLedger(entries)
}

func decodeLedger(entries change.Entries) (l ledger, err error) {
	l = ledger{entries: entries, notes: map[string]note{}, audiences: map[string]audience{}}
	if l.pins, err = catalog.Pins.All(entries); err != nil {
		return ledger{}, err
	}
	notes, err := storedNotes.All(entries)
	if err != nil {
		return ledger{}, err
	}
	for key, n := range notes {
		l.notes[key.Database] = n
	}
	for _, pin := range l.pins {
		// The relay has taken the topic back, and knows nothing of notes.
		if n, noted := l.notes[pin.Topic]; noted && !pin.Retired && n.TopicID == pin.TopicID {
			n.Retired = time.Time{}
			l.notes[pin.Topic] = n
		}
	}
	audiences, err := storedAudiences.All(entries)
	if err != nil {
		return ledger{}, err
	}
	for key, a := range audiences {
		l.audiences[key.Database] = a
	}
	l.events, err = storedEvents.All(entries)
	return l, err
}

// eventsInOrder lists the history's keys, oldest first.
func (l ledger) eventsInOrder() []change.TableName {
	return slices.SortedFunc(maps.Keys(l.events), func(a, b change.TableName) int {
		return cmp.Or(l.events[a].Time.Compare(l.events[b].Time), cmp.Compare(l.events[a].Topic, l.events[b].Topic))
	})
}

// History returns the last steps that were taken, oldest first.
func (a *Auditor) History(ctx context.Context) ([]Event, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	l, err := readLedger(ctx, a.store, catalog.Settled)
	var events []Event
	for _, key := range l.eventsInOrder() {
		events = append(events, l.events[key])
	}
	return events, kafka.Explain(a.pipeline.Kafka, err)
}

// amendment collects the changes to the catalog that one hold commits.
type amendment struct {
	changes change.Entries
	// taken are the findings whose step is done once the changes are committed.
	taken []Finding
}

func (m *amendment) pin(name change.TableName, pin change.Pin) {
	catalog.Pins.Put(m.changes, name, &pin)
}

func (m *amendment) note(topic string, n note) {
	storedNotes.Put(m.changes, change.TableName{Database: topic}, &n)
}

// chronicle adds the steps that were taken to the history, and drops its oldest.
func (m *amendment) chronicle(l ledger, now time.Time) {
	recent := m.taken[max(0, len(m.taken)-keptEvents):]
	for _, f := range recent {
		storedEvents.Put(m.changes, change.TableName{Database: rand.Text()}, &Event{now.UTC(), f.Pipeline, f.Kind, f.Topic, f.Action, f.Detail})
	}
	for _, key := range l.eventsInOrder()[:max(0, len(l.events)+len(recent)-keptEvents)] {
		storedEvents.Put(m.changes, key, nil)
	}
}
