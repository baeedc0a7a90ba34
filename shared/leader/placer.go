package leader

import (
	"context"
	"log/slog"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// placer gives tables their placements. It asks the ddl handler about each
// table once in a term, and again when its definition changes.
type placer struct {
	ddl     Provisioner
	log     *slog.Logger
	monitor *Monitor
	pins    map[change.TableName]change.Pin
	// placed holds each table as the handler last saw it.
	placed map[change.TableName]change.Table
}

func newPlacer(ddl Provisioner, log *slog.Logger, monitor *Monitor, entries change.Entries) (*placer, error) {
	pins, err := catalog.Pins.All(entries)
	return &placer{ddl: ddl, log: log, monitor: monitor, pins: pins, placed: map[change.TableName]change.Table{}}, err
}

// place fills in the tables' placements, and records new pins in changes.
func (p *placer) place(ctx context.Context, tables []change.Table, changes change.Entries) error {
	order := change.Order{Pins: p.pins}
	var asked []int
	ordered := map[change.TableName]bool{}
	for i, table := range tables {
		last, placed := p.placed[table.Name]
		pin, pinned := p.pins[table.Name]
		switch {
		case placed && keepsKey(table, last) && !ordered[table.Name]:
			tables[i].Placement = last.Placement
		case !table.Gone || pinned && !pin.Retired || ordered[table.Name]:
			order.Tables, asked, ordered[table.Name] = append(order.Tables, table), append(asked, i), true
		}
	}
	if len(asked) == 0 {
		return nil
	}
	provision, err := p.ddl.Provision(ctx, order)
	if err != nil {
		return err
	}
	for n, i := range asked {
		tables[i].Placement = provision.Placements[n]
		p.placed[tables[i].Name] = tables[i]
	}
	p.report(provision)
	for name, pin := range provision.Pins {
		p.pins[name] = pin
		catalog.Pins.Put(changes, name, &pin)
	}
	return nil
}

// keepsKey reports whether nothing that could change the table's key has happened since it was last placed.
func keepsKey(table, last change.Table) bool {
	if table.Definition == nil {
		return !table.Fresh
	}
	return table.Definition == last.Definition
}

// repin takes in pins that a repair has changed.
func (p *placer) repin(pins map[change.TableName]change.Pin) {
	for name, pin := range pins {
		p.pins[name] = pin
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
	for name, pin := range provision.Pins {
		if pin.KeyFrom == "" {
			continue
		}
		if old := p.pins[name]; old.KeyFrom != "" && !old.Retired && !slices.Equal(old.Key, pin.Key) {
			p.log.Warn("DDL changed a table's key, so rows may move to other partitions; order across this point by binrelay.seq",
				"table", name.String(), "old", old.Key, "new", pin.Key)
		}
	}
}
