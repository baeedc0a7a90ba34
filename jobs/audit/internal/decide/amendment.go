package decide

import (
	"cmp"
	"maps"
	"reflect"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/partition"
)

// Amendment collects the changes to the catalog that one hold commits.
type Amendment change.Entries

// Pin replaces the pins of some tables.
func (m Amendment) Pin(pins change.Pins) {
	for name, pin := range pins {
		m.pin(name, pin)
	}
}

func (m Amendment) pin(name change.TableName, pin change.Pin) {
	catalog.Pins.Put(change.Entries(m), name, &pin)
}

func (m Amendment) note(topic string, n note) {
	Notes.Put(change.Entries(m), change.TableName{Database: topic}, &n)
}

// Chronicle adds the phases that were carried out to the history, and drops its oldest events.
func (m Amendment) Chronicle(l Ledger, done []Finding, now time.Time, newID func() string) {
	recent := done[max(0, len(done)-keptEvents):]
	for _, f := range recent {
		storedEvents.Put(change.Entries(m), change.TableName{Database: newID()}, &Event{now.UTC(), f.Pipeline, f.Kind, f.Topic, f.Action, f.Detail})
	}
	for _, key := range l.eventsInOrder()[:max(0, len(l.events)+len(recent)-keptEvents)] {
		storedEvents.Put(change.Entries(m), key, nil)
	}
}

// Adopt takes the finding's topic into the catalog.
func (m Amendment) Adopt(g Guard, f Finding) {
	m.note(f.Topic, note{TopicID: g.Survey.Topics[f.Topic].ID})
}

// Flag starts the topic's grace period.
func (m Amendment) Flag(g Guard, f Finding) {
	o := g.owned[f.Topic]
	o.note.Flag = &flag{At: g.Survey.Now.UTC(), Sighting: o.Sighting}
	if f.Kind == config.Dropped {
		o.note.Flag.Dropped = g.Survey.droppedAt(o)
	}
	m.note(f.Topic, o.note)
}

// Retire marks the topic's pins as retired, and gives the topic its retirement pin.
func (m Amendment) Retire(g Guard, f Finding) {
	o := g.owned[f.Topic]
	for name, pin := range o.pins {
		pin.Retired = true
		m.pin(name, pin)
	}
	m.pin(change.RetirementName(f.Topic), change.Pin{Topic: f.Topic, TopicID: o.ID, Retired: true})
	o.note.Retired = cmp.Or(o.note.Retired, g.Survey.Now.UTC())
	m.note(f.Topic, o.note)
}

// Reinstate undoes Retire for topics that the queue refused to delete, and strikes their deletion from the history.
func (m Amendment) Reinstate(s *Survey, refused []Finding, decided time.Time) {
	owned := s.ownedTopics()
	for _, f := range refused {
		o := owned[f.Topic]
		if o == nil {
			continue
		}
		m.Pin(o.pins)
		catalog.Pins.Put(change.Entries(m), change.RetirementName(f.Topic), nil)
		o.note.Retired = time.Time{}
		m.note(f.Topic, o.note)
		for key, event := range s.Ledger.events {
			if event.Topic == f.Topic && event.Action == Delete && !event.Time.Before(decided) {
				storedEvents.Put(change.Entries(m), key, nil)
			}
		}
	}
}

// Repin is a Switch within one topic, to more partitions or to the keys of today's rules. It also takes a table off the topic that they route.
func (m Amendment) Repin(g Guard, f Finding) error {
	o := g.owned[f.Topic]
	for name, pin := range o.pins {
		if pin.Partitions != f.Plan.Partitions {
			pin.Hash, _ = partition.Unwrap(pin.Hash)
		}
		pin.Partitions, pin.Queues = f.Plan.Partitions, o.Queues.First(f.Plan.Partitions)
		m.pin(name, pin)
	}
	for _, table := range f.Plan.Tables {
		pin, err := g.Survey.rekeyed(o.pins[table.Name], table)
		if g.Survey.isUndivided(table.Name) {
			pin, err = g.Survey.Settings.Topics.For(table.Name).Route(nil, table)
			o.note.Left, o.note.Flag = append(o.note.Left, table.Name), nil
		}
		if err != nil {
			return err
		}
		m.pin(table.Name, pin)
	}
	o.note.Switched = g.Survey.Now.UTC()
	m.note(f.Topic, o.note)
	return nil
}

// Reroute is a Switch of some tables to their pins on another topic.
func (m Amendment) Reroute(g Guard, f Finding, pins change.Pins) {
	m.Pin(pins)
	o := g.owned[f.Topic]
	for _, table := range f.Plan.Tables {
		o.note.Left = append(o.note.Left, table.Name)
	}
	o.note.Switched, o.note.Flag = g.Survey.Now.UTC(), nil
	m.note(f.Topic, o.note)
}

// Claim records that the messages in a Move's new topic are our copy, so that a later run may go on with it.
func (m Amendment) Claim(s *Survey, f Finding) {
	claim := note{TopicID: s.Topics[f.Plan.Target].ID, CopyOf: s.Topics[f.Topic].ID}
	if !reflect.DeepEqual(claim, s.Ledger.notes[f.Plan.Target]) {
		m.note(f.Plan.Target, claim)
	}
}

// HandOver pins the old topic's tables to the copy, with the keys and partitions that they had.
func (m Amendment) HandOver(g Guard, f Finding) {
	o, target := g.owned[f.Topic], g.Survey.Topics[f.Plan.Target]
	for name, pin := range o.pins {
		pin.Topic, pin.TopicID = target.Name, target.ID
		m.pin(name, pin)
	}
	m.note(target.Name, note{TopicID: target.ID, Switched: o.note.Switched})
	m.note(f.Topic, note{TopicID: o.ID, Left: o.users()})
}

// OrderFor asks the ddl handler for the topics of the findings' tables. Those that are to leave their topic go without their pins.
func (s *Survey) OrderFor(findings ...Finding) change.Order {
	topics := s.Settings.Topics
	order := change.Order{Pins: maps.Clone(s.Ledger.Pins), ByRules: topics.Previous.Hash != "", Style: string(topics.Style)}
	for _, f := range findings {
		for _, table := range f.Plan.Tables {
			// Without a definition, which may be out of date, the handler leaves a pinned key alone.
			if f.Kind == config.Missing {
				table.Definition = nil
			} else {
				delete(order.Pins, table.Name)
			}
			order.Tables = append(order.Tables, table)
		}
	}
	return order
}
