package leader

import (
	"context"
	"errors"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// place gives the batch its placements, and the changes to the pins that come with it.
func (t *term) place(ctx context.Context, batch *change.Batch) error {
	var newcomers []change.TableName
	for _, table := range batch.Tables {
		if pin, pinned := t.placer.pins[table.Name]; !t.pipeline.ExactlyOnce() && (!pinned || pin.Retired) {
			newcomers = append(newcomers, table.Name)
		} else if pin.Claimed {
			pin.Claimed = false
			t.placer.put(table.Name, pin, batch.Catalog)
		}
	}
	if len(batch.Changes) > 0 {
		t.unclaimed = t.pipeline.StateInRedis() && claimWouldAddStatements(batch, newcomers, t.placer.pins)
		if t.unclaimed {
			newcomers = nil
		}
	}
	if err := t.placer.place(ctx, batch.Tables, batch.Catalog); err != nil {
		return t.approach(batch, err)
	}
	if err := t.claim(ctx, newcomers); err != nil {
		return err
	}
	t.placer.noteDepartures(batch, time.Now())
	return nil
}

// placeExisting provisions the tables that a term begins with, and the branches that they have.
func (t *term) placeExisting(ctx context.Context, existing *change.Batch) error {
	pins := t.placer.pins
	if err := t.router.Split(existing, pins); err != nil {
		return err
	}
	return t.placer.place(ctx, change.WithoutRetired(change.WithBranches(existing.Tables, pins), pins), existing.Catalog)
}

// approach delays a permanent fault in a batch that drops tables: the next term sends the events before the fault
// one by one. The auditor can then make room under topics.max, which the batch as a whole might never fit.
func (t *term) approach(batch *change.Batch, err error) error {
	const oneEvent = 1
	if !fault.IsPermanent(err) || !hasDepartures(batch) || t.pace.limitStream == nil || t.pace.limit <= oneEvent {
		return err
	}
	t.pace.lower(oneEvent)
	return errors.New("sending the changes that come before a fault: " + err.Error())
}

// claim commits new pins ahead of their first messages, where a failed batch may leave messages
// behind. Otherwise the next leader would take those messages for another pipeline's, and give the repeats higher numbers.
func (t *term) claim(ctx context.Context, tables []change.TableName) error {
	claims := change.Entries{}
	for _, name := range tables {
		if pin, pinned := t.placer.pins[name]; pinned && !pin.Retired {
			pin.Key, pin.KeyFrom = nil, "" // the key is that of the batch's end, which may not fit its first rows
			pin.Claimed = name.Branch != ""
			catalog.Pins.Put(claims, name, &pin)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	return t.commitInPlace(ctx, claims)
}

// claimWouldAddStatements reports whether a leader that finds the newcomers pinned would give the batch's statements more messages,
// and so every later change another number. A DROP goes to no retired topic.
func claimWouldAddStatements(batch *change.Batch, newcomers []change.TableName, pins change.Pins) bool {
	affected := map[change.TableName]bool{}
	for _, name := range newcomers {
		if pins[name].Retired {
			affected[name.Whole()] = true
		}
	}
	return len(affected) > 0 && slices.ContainsFunc(batch.Changes, func(c change.Change) bool {
		return c.Kind.IsDDL() && affected[batch.Tables[c.Table].Name.Whole()]
	})
}

func (t *term) forgetDropped(ctx context.Context) error {
	if t.mayRepeat() {
		return nil // without its pin, a table's repeated DROP would get no message and no number
	}
	changes := t.placer.expire(time.Now())
	if len(changes) == 0 {
		return nil
	}
	return t.commitInPlace(ctx, changes)
}
