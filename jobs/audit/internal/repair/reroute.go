package repair

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/jobs/audit/internal/observe"
	"binrelay/shared/change"
	"binrelay/shared/queue"
	"binrelay/shared/wait"
)

func (r *Run) switchAll(ctx context.Context, g decide.Guard, due []decide.Finding) {
	for some := range slices.Chunk(due, observe.ReadAtOnce) {
		now, standing := r.recheck(ctx, g.Survey, some...)
		// A member that was just given a partition has yet to ask where it ends.
		if slices.ContainsFunc(standing, now.HasNewcomer) && !wait.For(ctx, time.Duration(g.Survey.Settings.Audit.Settle)) {
			return
		}
		var own, shared []decide.Finding
		for _, f := range standing {
			if len(f.Plan.Partners) == 0 {
				own = append(own, f)
			} else {
				shared = append(shared, f)
			}
		}
		if len(own) > 0 {
			r.switchPins(ctx, now, own)
		}
		if len(shared) > 0 {
			done, err := r.switchTogether(ctx, now, shared)
			r.failed(err, shared...)
			r.did(done...)
		}
	}
}

// switchPins changes where keys go, at a moment when every group has read all that went to their old partitions.
func (r *Run) switchPins(ctx context.Context, before decide.Guard, due []decide.Finding) {
	done, err := r.amend(ctx, before.Survey, due, func(ctx context.Context, s *decide.Survey, m decide.Amendment) ([]decide.Finding, error) {
		now, ready := r.awaitDrained(ctx, before, s, due, nil)
		for _, f := range ready {
			if err := r.switchOne(ctx, now, f, m); err != nil {
				return nil, err
			}
		}
		return ready, nil
	})
	r.failed(err, due...)
	r.did(done...)
}

// awaitDrained returns the switches that are ready, once all are or the hold is nearly over. held names the other pipelines that are held.
func (r *Run) awaitDrained(ctx context.Context, before decide.Guard, s *decide.Survey, due []decide.Finding, held []string) (decide.Guard, []decide.Finding) {
	end, _ := ctx.Deadline()
	end = end.Add(-r.hold / 5)
	for {
		now, standing := r.recheck(ctx, s, due...)
		var ready []decide.Finding
		waiting := false
		for _, f := range standing {
			switch unsettled, lagging := now.Unsettled(f, before), now.Lagging(f, 0); {
			case slices.ContainsFunc(f.Plan.Partners, func(name string) bool { return !slices.Contains(held, name) }):
				r.setbacks[f.Phase()] = "another pipeline has only just begun to use it"
			case unsettled != "":
				r.setbacks[f.Phase()] = unsettled
			case lagging != "":
				r.setbacks[f.Phase()], waiting = lagging+", nor did it within audit.hold", true
			default:
				ready = append(ready, f)
			}
		}
		if !waiting || time.Now().Add(observe.PollPause).After(end) || !wait.For(ctx, observe.PollPause) {
			return now, ready
		}
	}
}

func (r *Run) switchOne(ctx context.Context, g decide.Guard, f decide.Finding, m decide.Amendment) error {
	if err := r.commitOffsets(ctx, g.Anchors(f)); err != nil {
		return err
	}
	if f.Plan.Target == f.Topic {
		return m.Repin(g, f)
	}
	// The ddl handler pins the tables as if they were new.
	result, err := r.DDL.Provision(ctx, g.Survey.OrderFor(f))
	if err != nil {
		return err
	}
	// The safeguards have looked at this topic and these partitions, and no others.
	if slices.ContainsFunc(result.Placements, func(p change.Placement) bool {
		return p.TopicID != g.Survey.Topics[f.Plan.Target].ID || p.Partitions != f.Plan.Partitions
	}) {
		return errChanged
	}
	m.Reroute(g, f, result.Pins)
	return nil
}

func (r *Run) commitOffsets(ctx context.Context, byGroup map[string][]queue.Offset) error {
	maps.DeleteFunc(byGroup, func(_ string, offsets []queue.Offset) bool { return len(offsets) == 0 })
	for group, offsets := range byGroup {
		if err := r.Queue.CommitOffsets(ctx, group, offsets); err != nil {
			return fmt.Errorf("set the offsets of group %s: %w", group, err)
		}
	}
	return nil
}

func (r *Run) moveAll(ctx context.Context, g decide.Guard, due []decide.Finding) {
	for _, f := range due {
		if _, standing := r.recheck(ctx, g.Survey, f); len(standing) > 0 {
			r.failed(r.move(ctx, g, f), f)
		}
	}
}

// move copies a topic while the relay goes on writing to it, and holds the relay only for the last messages.
func (r *Run) move(ctx context.Context, g decide.Guard, f decide.Finding) error {
	target, err := r.prepareTarget(ctx, g.Survey, f)
	if err != nil {
		return err
	}
	// Before the claim, so that whoever finishes the move after it has fenced this copier.
	writer, err := r.Queue.NewCopier(ctx, target.TopicMaxBytes)
	if err != nil {
		return err
	}
	defer writer.Close()
	_, err = r.amend(ctx, g.Survey, []decide.Finding{f}, func(ctx context.Context, s *decide.Survey, m decide.Amendment) ([]decide.Finding, error) {
		var standing []decide.Finding
		if g, standing = r.recheck(ctx, s, f); len(standing) == 0 || s.Topics[target.Topic].ID != target.TopicID {
			return nil, errChanged
		}
		m.Claim(s, f)
		return nil, nil
	})
	if err != nil {
		return err
	}
	c := &topicCopy{logs: r.Queue, writer: writer, from: g.Survey.Topics[f.Topic], to: g.Survey.Topics[target.Topic]}
	offsets, err := c.copyMost(ctx, g.Evidence.Readers[f.Topic])
	if err != nil {
		return err
	}
	done, err := r.amend(ctx, g.Survey, []decide.Finding{f}, func(ctx context.Context, s *decide.Survey, m decide.Amendment) ([]decide.Finding, error) {
		now, standing := r.recheck(ctx, s, f)
		if len(standing) == 0 || !now.SameMove(f, g) {
			return nil, errChanged
		}
		if _, err := c.copyUpTo(ctx, s.Topics[f.Topic].Logs); err != nil {
			return nil, err
		}
		m.HandOver(now, f)
		now.DropPassed(offsets)
		return standing, r.commitOffsets(ctx, offsets)
	})
	r.did(done...)
	return err
}

// prepareTarget makes the new topic fit to keep all that the old topic does.
func (r *Run) prepareTarget(ctx context.Context, s *decide.Survey, f decide.Finding) (change.Placement, error) {
	result, err := r.DDL.Provision(ctx, s.OrderFor(f))
	if err != nil {
		return change.Placement{}, err
	}
	target, old := result.Placements[0], s.Topics[f.Topic]
	if target.Topic != f.Plan.Target {
		return target, errChanged // the handler chose a distinct name, which the next pass will see
	}
	current, err := r.Queue.Settings(ctx, []string{target.Topic}, decide.RetentionSettings...)
	if err != nil {
		return target, err
	}
	if retention := s.RetentionToCarry(f, current[target.Topic]); len(retention) > 0 {
		err = r.Queue.Configure(ctx, map[string]map[string]string{target.Topic: retention})[target.Topic]
	}
	if err == nil && target.Partitions < old.Partitions {
		err = r.Queue.Grow(ctx, map[string]int32{target.Topic: old.Partitions})[target.Topic]
	}
	return target, err
}
