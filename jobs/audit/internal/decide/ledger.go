package decide

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
)

// The auditor's sections of the catalog. A key has a topic, or an event's id, where others have a database.
const (
	// Notes is also read from the catalogs of other pipelines.
	Notes           catalog.Section[note]     = "topic"
	storedEvents    catalog.Section[Event]    = "history"
	storedAudiences catalog.Section[Audience] = "readers"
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
	Sighting Sighting  `json:"sighting"`
	// Dropped is when the topic's last table was dropped, if that is the flag's reason. The flag is void once a table is back.
	Dropped time.Time `json:"dropped,omitzero"`
}

// Event is a phase that the auditor carried out. Its JSON form is stored.
type Event struct {
	Time     time.Time          `json:"time"`
	Pipeline string             `json:"pipeline"`
	Kind     config.FindingKind `json:"kind"`
	Topic    string             `json:"topic"`
	Action   Action             `json:"action"`
	// Detail is the evidence that called for it.
	Detail string `json:"detail"`
}

// Ledger is a catalog, decoded as far as the auditor needs it.
type Ledger struct {
	Entries   change.Entries
	Pins      change.Pins
	notes     map[string]note     // by topic
	audiences map[string]Audience // by topic
	events    map[change.TableName]Event
}

func byTopicName[T any](section catalog.Section[T], entries change.Entries) (map[string]T, error) {
	stored, err := section.All(entries)
	values := map[string]T{}
	for key, value := range stored {
		values[key.Database] = value
	}
	return values, err
}

// DecodeLedger fails if an entry is damaged, or of a later release.
func DecodeLedger(entries change.Entries) (l Ledger, err error) {
	l.Entries = entries
	if l.Pins, err = catalog.Pins.All(entries); err != nil {
		return Ledger{}, err
	}
	if l.notes, err = byTopicName(Notes, entries); err != nil {
		return Ledger{}, err
	}
	for _, pin := range l.Pins {
		// The relay has taken the topic back, and knows nothing of notes.
		if n, noted := l.notes[pin.Topic]; noted && !pin.Retired && n.TopicID == pin.TopicID {
			n.Retired = time.Time{}
			l.notes[pin.Topic] = n
		}
	}
	if l.audiences, err = byTopicName(storedAudiences, entries); err != nil {
		return Ledger{}, err
	}
	l.events, err = storedEvents.All(entries)
	return l, err
}

// eventsInOrder lists the history's keys, oldest first.
func (l Ledger) eventsInOrder() []change.TableName {
	return slices.SortedFunc(maps.Keys(l.events), func(a, b change.TableName) int {
		return cmp.Or(l.events[a].Time.Compare(l.events[b].Time), cmp.Compare(l.events[a].Topic, l.events[b].Topic))
	})
}

// History returns the events, oldest first.
func (l Ledger) History() (events []Event) {
	for _, key := range l.eventsInOrder() {
		events = append(events, l.events[key])
	}
	return events
}

// Pending is a repair that was begun and is not finished.
type Pending struct {
	Topic string `json:"topic"`
	// Action is the phase that remains.
	Action Action `json:"action"`
	Detail string `json:"detail"`
}

// Pending lists the repairs that are pending on the cluster's topics.
func (l Ledger) Pending(topics queue.Topics, settings config.Audit) []Pending {
	inUse := map[string]int32{}
	for _, pin := range l.Pins {
		if !pin.Retired {
			inUse[pin.TopicID] = pin.Partitions
		}
	}
	pending := []Pending{}
	for _, name := range topics.Names() {
		topic := topics[name]
		add := func(action Action, format string, args ...any) {
			pending = append(pending, Pending{name, action, fmt.Sprintf(format, args...)})
		}
		id, n := topic.ID, l.notes[name]
		if used := inUse[id]; 0 < used && used < topic.Partitions {
			add(Switch, "has %d partitions, of which %d are in use", topic.Partitions, used)
		}
		switch {
		case n.TopicID != id:
		case !n.Retired.IsZero():
			add(Delete, "was retired at %s, and still exists", stamp(n.Retired))
		case n.Flag != nil:
			add(Delete, "was flagged at %s, and may be deleted from %s if it stays idle", stamp(n.Flag.At), stamp(n.Flag.At.Add(time.Duration(settings.Grace))))
		case n.CopyOf != "" && inUse[id] == 0 && len(n.Left) == 0:
			add(Move, "is the target of a move that has not finished")
		}
	}
	return pending
}

// Neighbours is what the cluster's other pipelines claim.
type Neighbours struct {
	// Sharers has, by topic and name, the pipelines that have the topic in their catalogs.
	Sharers map[string]map[string]Sharer
	// Consents has, by name, those of the pipelines that write to one of ours.
	Consents map[string]Consent
	// Dispatchers names, by topic, a pipeline whose dispatch.topic it is. Those read without a group.
	Dispatchers map[string]string
	// Doubt says why a catalog could not be read, if one could not.
	Doubt string
}

// Add takes in another pipeline's catalog, with its Notes, and its mark.
func (n Neighbours) Add(pipeline string, other catalog.Neighbour, mark change.Mark) error {
	for _, pin := range other.Pins {
		n.share(pipeline, pin.Topic, pin)
	}
	if source, dispatches := strings.CutPrefix(mark.Source, "kafka:"); dispatches {
		n.Dispatchers[path.Base(source)] = pipeline
	}
	notes, err := Notes.All(other.Entries)
	for key, note := range notes {
		if note.Retired.IsZero() {
			n.share(pipeline, key.Database, change.Pin{})
		}
	}
	return err
}
