package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/wait"
)

func (r *run) switchAll(ctx context.Context, g guard, due []Finding) {
	for some := range slices.Chunk(due, readAtOnce) {
		if now, standing := r.recheck(ctx, g.scene, some); len(standing) > 0 {
			r.switchPins(ctx, now, standing)
		}
	}
}

// switchPins changes where keys go, at a point where no group has anything left to read in the old places.
func (r *run) switchPins(ctx context.Context, before guard, due []Finding) {
	hasNewcomer := func(f Finding) bool {
		return slices.ContainsFunc(before.unanchored(f), func(p place) bool { return p.member != "" })
	}
	// A member that was just given a partition has yet to ask where it ends.
	if slices.ContainsFunc(due, hasNewcomer) && !wait.For(ctx, time.Duration(r.pipeline.Audit.Settle)) {
		return
	}
	taken, err := r.amend(ctx, before.scene, due, func(ctx context.Context, s *scene, m *amendment) error {
		var now guard
		now, m.taken = r.awaitDrained(ctx, before, s, due)
		for _, f := range m.taken {
			if err := r.anchorParked(ctx, now, f); err != nil {
				return err
			}
			if err := r.repin(ctx, now, f, m); err != nil {
				return err
			}
		}
		return nil
	})
	r.failed(err, due...)
	r.took(taken)
}

// awaitDrained returns the switches that are ready, once all are or the hold is nearly over.
func (r *run) awaitDrained(ctx context.Context, before guard, s *scene, due []Finding) (guard, []Finding) {
	end, _ := ctx.Deadline()
	end = end.Add(-time.Duration(r.pipeline.Audit.Hold) / 5)
	for {
		now, standing := r.recheck(ctx, s, due)
		var ready []Finding
		waiting := false
		for _, f := range standing {
			switch unsettled, lagging := now.unsettled(f, before), now.lagging(f, 0); {
			case unsettled != "":
				r.setbacks[f.step()] = unsettled
			case lagging != "":
				r.setbacks[f.step()], waiting = lagging+", nor did it within audit.hold", true
			default:
				ready = append(ready, f)
			}
		}
		if !waiting || time.Now().Add(pollPause).After(end) || !wait.For(ctx, pollPause) {
			return now, ready
		}
	}
}

// anchorParked gives stopped groups an offset on their new partitions, so that they do not start at latest there.
func (r *run) anchorParked(ctx context.Context, g guard, f Finding) error {
	byGroup := map[string]kadm.Offsets{}
	for _, place := range g.unanchored(f) {
		if offsets := byGroup[place.group]; place.parked {
			offsets.AddOffset(f.plan.target, place.partition, g.topics[f.plan.target].logs[place.partition].end, -1)
			byGroup[place.group] = offsets
		}
	}
	return r.commitOffsets(ctx, byGroup)
}

func (a *Auditor) commitOffsets(ctx context.Context, byGroup map[string]kadm.Offsets) error {
	for group, offsets := range byGroup {
		if err := a.admin.CommitAllOffsets(ctx, group, offsets); err != nil {
			return fmt.Errorf("set the offsets of group %s: %w", group, kafka.NeedsOnGroup(err, "Read", group))
		}
	}
	return nil
}

func (r *run) repin(ctx context.Context, g guard, f Finding, m *amendment) error {
	h := g.held[f.Topic]
	h.note.Switched = g.now.UTC()
	defer func() { m.note(f.Topic, h.note) }()
	if f.plan.target != f.Topic {
		return r.reroute(ctx, g, f, m)
	}
	for name, pin := range h.pins {
		pin.Partitions = f.plan.partitions
		m.pin(name, pin)
	}
	for _, table := range f.plan.tables {
		pin, err := g.rekeyed(h.pins[table.Name], table)
		if err != nil {
			return err
		}
		m.pin(table.Name, pin)
	}
	return nil
}

// reroute lets the ddl handler pin the tables as if they were new.
func (r *run) reroute(ctx context.Context, g guard, f Finding, m *amendment) error {
	result, err := r.ddl.Provision(ctx, g.orderFor([]Finding{f}))
	if err != nil {
		return err
	}
	// The safeguards have looked at this topic and these partitions, and no others.
	if slices.ContainsFunc(result.Placements, func(p change.Placement) bool {
		return p.TopicID != g.topics[f.plan.target].id() || p.Partitions != f.plan.partitions
	}) {
		return errChanged
	}
	for name, pin := range result.Pins {
		m.pin(name, pin)
	}
	h := g.held[f.Topic]
	for _, table := range f.plan.tables {
		h.note.Left = append(h.note.Left, table.Name)
	}
	h.note.Flag = nil
	return nil
}
