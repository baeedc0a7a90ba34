package leader

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/wait"
)

const (
	// DeletionWindow is how long after deciding to retire a topic an auditor may still ask Kafka to delete it.
	DeletionWindow = 10 * time.Second
	// deletionSettled adds the time in which such a request takes effect. Kafka cannot fence a deletion.
	deletionSettled = DeletionWindow + 5*time.Second
	deletionPoll    = 250 * time.Millisecond
)

// placer gives tables their placements. It asks the ddl handler about each
// table once in a term, and again when its definition changes.
type placer struct {
	ddl     Provisioner
	audit   config.Audit
	log     *slog.Logger
	monitor *Monitor
	pins    change.Pins
	// placed holds each table as the handler last saw it.
	placed map[change.TableName]change.Table
	// floor is the highest Floor of any pin.
	floor uint64
	// doomed holds, by topic id, until when an auditor's deletion may still take effect.
	doomed    map[string]time.Time
	expiredAt time.Time
	// replays fills in change.Order.Replays.
	replays func() bool
	// room is the largest message that every topic placed so far takes. It begins as messages.max_bytes.
	room int
}

func newPlacer(ddl Provisioner, audit config.Audit, log *slog.Logger, monitor *Monitor, entries change.Entries) (*placer, error) {
	p := &placer{
		ddl: ddl, audit: audit, log: log, monitor: monitor,
		pins: change.Pins{}, placed: map[change.TableName]change.Table{}, doomed: map[string]time.Time{},
	}
	pins, err := catalog.Pins.All(entries)
	p.repin(pins, nil)
	// A topic that an earlier leader has put back into use can no longer be deleted.
	for _, pin := range pins {
		if !pin.Retired {
			delete(p.doomed, pin.TopicID)
		}
	}
	return p, err
}

// place fills in the tables' placements, and records new pins in changes.
func (p *placer) place(ctx context.Context, tables []change.Table, changes change.Entries) error {
	order := change.Order{Pins: p.pins, Replays: p.replays()}
	var asked []int
	ordered := map[change.TableName]bool{}
	for i, table := range tables {
		if table.Placement.Routing != nil {
			continue // only its branches have topics
		}
		last, placed := p.placed[table.Name]
		pin, pinned := p.pins[table.Name]
		if pin.Gone != nil && !table.Gone {
			pin.Gone = nil
			p.put(table.Name, pin, changes)
		}
		switch {
		case placed && keepsKey(table, last) && !ordered[table.Name]:
			tables[i].Placement = last.Placement
			if table.Definition != nil && table.Definition != last.Definition {
				p.placed[table.Name] = tables[i] // so that the next comparison is quick
			}
		case !table.Gone || pinned || ordered[table.Name]:
			order.Tables, asked, ordered[table.Name] = append(order.Tables, table), append(asked, i), true
		}
	}
	if len(asked) == 0 {
		return nil
	}
	provision, err := p.provision(ctx, order)
	if err != nil {
		return err
	}
	for n, i := range asked {
		tables[i].Placement = provision.Placements[n]
		p.placed[tables[i].Name] = tables[i]
	}
	p.report(provision)
	for name, pin := range provision.Pins {
		p.put(name, pin, changes)
	}
	return nil
}

// provision asks again while the answer has a topic that an auditor may be
// deleting. In the end either the topic is gone, or the auditor has given up.
func (p *placer) provision(ctx context.Context, order change.Order) (change.Provision, error) {
	var created []string
	for tries := 0; ; tries++ {
		began := time.Now()
		maps.DeleteFunc(p.doomed, func(_ string, until time.Time) bool { return began.After(until) })
		provision, err := p.ddl.Provision(ctx, order)
		created = append(created, provision.Created...)
		doomed := slices.IndexFunc(provision.Placements, func(to change.Placement) bool { return !p.doomed[to.TopicID].IsZero() })
		if err != nil || doomed < 0 {
			provision.Created = created
			return provision, err
		}
		if tries == 0 {
			p.log.Info("waiting to see whether a topic that was just retired is deleted", "topic", provision.Placements[doomed].Topic, "at_most", deletionSettled)
		}
		if !wait.For(ctx, deletionPoll) {
			return provision, context.Cause(ctx)
		}
	}
}

func (p *placer) put(name change.TableName, pin change.Pin, changes change.Entries) {
	p.pins[name], p.floor = pin, max(p.floor, pin.Floor)
	catalog.Pins.Put(changes, name, &pin)
}

// keepsKey reports whether nothing that could change the table's key has happened since it was last placed.
func keepsKey(table, last change.Table) bool {
	if table.Definition == nil {
		return !table.Fresh
	}
	return table.Definition.Equal(last.Definition)
}

// repin takes in pins that are already in the catalog, as after a repair.
func (p *placer) repin(pins change.Pins, removed []change.TableName) {
	for name, pin := range pins {
		p.pins[name], p.floor = pin, max(p.floor, pin.Floor)
		delete(p.placed, name)
		if pin.Retired {
			p.doomed[pin.TopicID] = time.Now().Add(deletionSettled)
		}
	}
	for _, name := range removed {
		delete(p.pins, name)
		delete(p.placed, name)
	}
}

func (p *placer) report(provision change.Provision) {
	p.monitor.countTopics(provision)
	for _, topic := range provision.Created {
		p.log.Info("created topic", "topic", topic)
	}
	for _, topic := range provision.Lost {
		p.log.Error("a topic was deleted, and the messages that it held are lost; it is restored for later changes", "topic", topic)
	}
	for _, placement := range provision.Placements {
		if room := placement.TopicMaxBytes - change.RecordOverhead; placement.Topic != "" && placement.TopicMaxBytes > 0 && room < p.room {
			p.room = room
			p.log.Warn("a topic takes less than messages.max_bytes, and other topics may too; a larger message stops the relay, unless messages.dead_letter_topic is set",
				"topic", placement.Topic, "max_bytes", room)
		}
	}
	for _, warning := range provision.Warnings {
		p.log.Warn("adopted a topic without a full check", "cause", warning)
	}
	for name, pin := range provision.Pins {
		if pin.Floor > p.floor {
			p.floor = pin.Floor
			p.log.Info("binrelay.seq goes on above what an adopted topic may hold", "topic", pin.Topic, "above", pin.Floor)
		}
		if pin.KeyFrom == "" {
			continue
		}
		if old := p.pins[name]; old.KeyFrom != "" && !old.Retired && !slices.Equal(old.Key, pin.Key) {
			p.log.Warn("DDL changed a table's key, so rows may move to other partitions; order across this point by binrelay.seq",
				"table", name.String(), "old", old.Key, "new", pin.Key)
		}
	}
}
