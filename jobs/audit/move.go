package audit

import (
	"context"
	"maps"
	"reflect"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

func (r *run) moveAll(ctx context.Context, g guard, due []Finding) {
	for _, f := range due {
		if _, standing := r.recheck(ctx, g.scene, []Finding{f}); len(standing) > 0 {
			r.failed(r.move(ctx, g, f), f)
		}
	}
}

// move copies a topic while the relay goes on writing to it, and holds the relay only for the last messages.
func (r *run) move(ctx context.Context, g guard, f Finding) error {
	placement, err := r.prepareTarget(ctx, g, f)
	if err != nil {
		return err
	}
	// Before the claim, so that whoever finishes the move after it has fenced this copier.
	c, err := r.newCopier(ctx, placement.TopicMaxBytes)
	if err != nil {
		return err
	}
	defer c.close()
	if g, err = r.claimTarget(ctx, g, f, placement); err != nil {
		return err
	}
	if err := c.resume(ctx, g.topics[f.Topic], g.topics[f.plan.target]); err != nil {
		return err
	}
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	carried, err := c.translate(ctx, g.readers[f.Topic])
	if err != nil {
		return err
	}
	// Translating reads the whole copy, so there may be much to catch up on again.
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	return r.finishMove(ctx, g, f, c, carried)
}

func (r *run) finishMove(ctx context.Context, g guard, f Finding, c *copier, carried map[string]kadm.Offsets) error {
	taken, err := r.amend(ctx, g.scene, []Finding{f}, func(ctx context.Context, s *scene, m *amendment) error {
		var now guard
		if now, m.taken = r.recheck(ctx, s, []Finding{f}); len(m.taken) == 0 || !sameMove(f, g, now) {
			return errChanged
		}
		if _, err := c.copyUpTo(ctx, now.topics[f.Topic].logs); err != nil {
			return err
		}
		handOver(now, f, m)
		return r.commitOffsets(ctx, unlessFurther(carried, now.readers[f.plan.target]))
	})
	r.took(taken)
	return err
}

// prepareTarget makes the new topic fit to hold all that the old one does.
func (r *run) prepareTarget(ctx context.Context, g guard, f Finding) (change.Placement, error) {
	result, err := r.ddl.Provision(ctx, g.orderFor([]Finding{f}))
	if err != nil {
		return change.Placement{}, err
	}
	target, source := result.Placements[0], g.topics[f.Topic]
	if target.Topic != f.plan.target {
		return target, errChanged // the handler chose a distinct name, which the next pass will see
	}
	err = r.keepAsLong(ctx, source, target.Topic, r.pipeline.Topics.For(f.plan.tables[0].Name))
	if err == nil && target.Partitions < source.size() {
		err = kafka.Grow(ctx, r.client, map[string]int32{target.Topic: source.size()})[target.Topic]
	}
	return target, err
}

// keepAsLong carries over the retention that the rule leaves open. At the
// broker's defaults the copy could lose messages that the old topic keeps.
func (a *Auditor) keepAsLong(ctx context.Context, source topic, target string, rule rules.Rule) error {
	current, err := kafka.Settings(ctx, a.client, []string{target}, keepingSettings...)
	if err != nil {
		return err
	}
	kept := map[string]string{}
	for key, value := range current[target] {
		if _, ruled := rule.Settings[key]; !ruled && source.settings[key] != value {
			kept[key] = source.settings[key]
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kafka.Configure(ctx, a.client, map[string]map[string]string{target: kept})[target]
}

// claimTarget records that what the new topic will hold is our copy, so that a later run may go on with it.
func (r *run) claimTarget(ctx context.Context, g guard, f Finding, target change.Placement) (now guard, err error) {
	_, err = r.amend(ctx, g.scene, []Finding{f}, func(ctx context.Context, s *scene, m *amendment) error {
		var standing []Finding
		if now, standing = r.recheck(ctx, s, []Finding{f}); len(standing) == 0 || s.topics[target.Topic].id() != target.TopicID {
			return errChanged
		}
		if claim := (note{TopicID: target.TopicID, CopyOf: s.topics[f.Topic].id()}); !reflect.DeepEqual(claim, s.ledger.notes[target.Topic]) {
			m.note(target.Topic, claim)
		}
		return nil
	})
	return now, err
}

// sameMove reports whether the topics and the groups' offsets are still those that the copy was made for.
func sameMove(f Finding, before, now guard) bool {
	sameTopic := func(name string) bool {
		return before.topics[name].ID == now.topics[name].ID && before.topics[name].size() == now.topics[name].size()
	}
	return sameTopic(f.Topic) && sameTopic(f.plan.target) &&
		maps.EqualFunc(before.readers[f.Topic], now.readers[f.Topic], func(a, b *reader) bool { return maps.Equal(a.offsets, b.offsets) })
}

// unlessFurther leaves out the offsets that a group has passed in the new topic, as after a move that was cut short.
func unlessFurther(carried map[string]kadm.Offsets, there map[string]*reader) map[string]kadm.Offsets {
	for group, offsets := range carried {
		offsets.DeleteFunc(func(o kadm.Offset) bool { return there[group] != nil && there[group].offsets[o.Partition].At > o.At })
		if len(offsets) == 0 {
			delete(carried, group)
		}
	}
	return carried
}

// handOver pins the old topic's tables to the copy, with the keys and partitions that they had.
func handOver(g guard, f Finding, m *amendment) {
	h, target := g.held[f.Topic], g.topics[f.plan.target]
	for name, pin := range h.pins {
		pin.Topic, pin.TopicID = target.Topic, target.id()
		m.pin(name, pin)
	}
	m.note(target.Topic, note{TopicID: target.id(), Switched: h.note.Switched})
	m.note(f.Topic, note{TopicID: h.id(), Left: h.users()})
}
