package leader

import (
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

func hasDepartures(batch *change.Batch) bool {
	return slices.ContainsFunc(batch.Tables, func(table change.Table) bool { return table.Gone })
}

// noteDepartures records in their pins which of the batch's tables are gone at its end.
func (p *placer) noteDepartures(batch *change.Batch, now time.Time) {
	if !hasDepartures(batch) {
		return
	}
	departures := map[change.TableName]change.Departure{}
	see := func(table change.Table, renamedTo change.TableName) {
		delete(departures, table.Name)
		if table.Gone {
			departures[table.Name] = change.Departure{At: now.UTC(), RenamedTo: renamedTo}
		}
	}
	for _, c := range batch.Changes {
		var renamedTo change.TableName
		if c.Kind.IsDDL() && c.Kind != change.DropTable && c.Kind != change.DropDatabase {
			renamedTo = batch.Statements[c.Index].Subject
		}
		see(batch.Tables[c.Table], renamedTo)
	}
	for _, m := range batch.Messages {
		if m.Unreadable == "" {
			see(batch.Tables[m.Table], change.TableName{})
		}
	}
	for name, departure := range departures {
		delete(p.placed, name)
		if pin, pinned := p.pins[name]; pinned {
			pin.Gone = &departure
			p.put(name, pin, batch.Catalog)
		}
	}
}

// expire forgets the tables that were dropped over audit.grace ago, and returns
// the changes to the catalog. Each topic keeps a pin, which the auditor removes with it.
func (p *placer) expire(now time.Time) change.Entries {
	grace := time.Duration(p.audit.Grace)
	if now.Sub(p.expiredAt) < min(max(grace, time.Second), time.Minute) {
		return nil
	}
	p.expiredAt = now
	// A claim is the part of a pin that describes the topic. One pin with each claim is kept.
	type claim struct {
		topic, id            string
		inherited, protected bool
	}
	claimOf := func(name change.TableName) claim {
		pin := p.pins[name]
		return claim{pin.Topic, pin.TopicID, pin.Inherited, p.audit.Protect.Match(name.String())}
	}
	expired := map[change.TableName]bool{}
	for name := range p.pins {
		if at := p.pins.DroppedAt(name); !at.IsZero() && now.Sub(at) >= grace {
			expired[name] = true
		}
	}
	if len(expired) == 0 {
		return nil
	}
	kept := map[claim]bool{}
	for name, pin := range p.pins {
		if !expired[name] && !pin.Retired {
			kept[claimOf(name)] = true
		}
	}
	changes := change.Entries{}
	for _, name := range slices.SortedFunc(maps.Keys(expired), change.TableName.Compare) {
		if claim := claimOf(name); !kept[claim] && claim.topic != "" {
			kept[claim] = true
			continue
		}
		delete(p.pins, name)
		catalog.Forget(changes, name)
	}
	return changes
}
