package leader

import (
	"context"
	"fmt"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/control"
)

// A pause is part of the mark, so it outlasts whatever the position outlasts. The leader of a
// paused pipeline does not touch the source, which may be down, and only grants holds.

// SetPaused pauses the pipeline after the batch in hand, or resumes it, and adds that to the history. It returns
// the pipeline as it was before, and changes nothing if it was so already. After ErrLapsed, call it again.
func (a *Amender) SetPaused(ctx context.Context, limit time.Duration, paused bool) (before Pause, err error) {
	err = a.converse(ctx, control.Hold{Limit: limit, Pauses: true}, func(_ context.Context, decision *control.Hold) error {
		before = Pause{Running: !a.standsIn.Load(), PausedAt: decision.PausedAt}
		if paused != before.PausedAt.IsZero() {
			return nil
		}
		event := catalog.Event{Time: time.Now().UTC(), Pipeline: a.pipeline.Name, Kind: "pipeline", Action: "pause"}
		decision.PausedAt, decision.Changes = event.Time, change.Entries{}
		if !paused {
			decision.PausedAt = time.Time{}
			event.Action, event.Detail = "resume", "after "+event.Time.Sub(before.PausedAt).Round(time.Second).String()
		}
		catalog.Chronicle(decision.Changes, event)
		return nil
	})
	return before, err
}

// setPaused commits a pause, or its end. The term ends in both cases.
func (t *term) setPaused(ctx context.Context, decision control.Hold) error {
	t.mark.PausedAt = decision.PausedAt
	if err := t.commitInPlace(ctx, decision.Changes); err != nil {
		return fmt.Errorf("commit a pause or its end: %w", err)
	}
	t.confirm(ctx, decision)
	return errNewTerm
}

// leadPaused serves the term of a paused pipeline, until it is resumed or moved.
func (c *Candidate) leadPaused(writing, waiting context.Context, from inheritance) error {
	t, err := c.newTerm(writing, c.held, from, nil)
	if err != nil {
		return err
	}
	defer t.saver.Stop()
	t.saved = from.Position
	if err := t.commitInPlace(writing, from.unwritten); err != nil {
		return err
	}
	c.monitor.set(Paused, nil)
	c.log.Info("paused; nothing is sent until binrelay resume", "term", t.mark.Term, "since", t.mark.PausedAt)

	idle := time.NewTicker(idleCheckpoint)
	defer idle.Stop()
	requests := make(chan control.Request)
	t.callers.Go(func() { t.requests.Watch(waiting, requests) })
	for err == nil {
		select {
		case request := <-requests:
			err = t.answer(writing, request)
		case <-idle.C:
			if t.redisHasLostMark(waiting) {
				err = t.save(writing, t.saved, nil)
			}
		case <-waiting.Done():
			err = context.Cause(waiting)
		}
	}
	return err
}
