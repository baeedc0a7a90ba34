package observe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/wait"
)

const (
	// PollPause is the time between two looks at something that is awaited.
	PollPause = 100 * time.Millisecond
	// ReadAtOnce is the most topics whose messages Inquire reads, since that takes requests for each.
	// A Switch or a Move therefore begins with an inquiry of its own.
	ReadAtOnce = 50
	// checkpointWait is how long the checkpoint may take to reach what was the binlog's end.
	checkpointWait = 5 * time.Second
	// rebalanceWait is how long a group may hide what it consumes before we give up on knowing.
	rebalanceWait = 3 * time.Second
	// tailOffsets is how far back each partition is searched for another producer.
	tailOffsets = 2000
)

// Inquire gathers the evidence that the findings need, except for Behind. What it cannot find out becomes a doubt.
func (o Observer) Inquire(ctx context.Context, s *decide.Survey, findings []decide.Finding) decide.Evidence {
	e := decide.Evidence{Doubts: map[string]string{}, Unread: map[string]map[string]time.Time{}, Foreign: map[string]time.Time{}}
	concernsGroups := func(f decide.Finding) bool {
		return f.Kind == config.Resurrected || slices.Contains([]decide.Action{decide.Switch, decide.Move, decide.Flag, decide.Delete}, f.Action)
	}
	if !slices.ContainsFunc(findings, concernsGroups) {
		return e
	}
	var err error
	if e.Readers, err = o.allGroups(ctx); err != nil {
		e.Readers, e.GroupsDoubt = nil, fmt.Sprintf("could not tell which groups read it: %v", err)
	}
	toRead := decide.WithAction(findings, decide.Switch, decide.Move)
	for _, f := range toRead[:min(len(toRead), ReadAtOnce)] {
		if f.Action == decide.Switch {
			e.Unread[f.Topic], err = findUnread(ctx, s.Topics[f.Topic], e.Readers[f.Topic])
		} else {
			e.Foreign[f.Topic], err = findForeign(ctx, s.Topics[f.Topic])
		}
		if err != nil {
			e.Doubts[f.Topic] = fmt.Sprintf("could not read it: %v", err)
		}
	}
	return e
}

// allGroups fails unless it has seen every group.
func (o Observer) allGroups(ctx context.Context) (queue.Readership, error) {
	if err := o.Queue.CheckSeesGroups(ctx); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(rebalanceWait); ; {
		r, err := o.Queue.Readership(ctx)
		if err == nil || fault.IsPermanent(err) || time.Now().After(deadline) || !wait.For(ctx, PollPause) {
			return r, err
		}
	}
}

// findUnread reads past each group's offsets, since transaction markers and aborted messages only look like lag.
func findUnread(ctx context.Context, t decide.Topic, groups map[string]*queue.Subscription) (map[string]time.Time, error) {
	oldest := map[string]time.Time{}
	for group, subscription := range groups {
		for _, unread := range t.Logs {
			unread.Start = max(unread.Start, subscription.Offsets[unread.Number].At)
			next, err := unread.First(ctx)
			if err != nil {
				return nil, err
			}
			if next != nil && (oldest[group].IsZero() || next.Time.Before(oldest[group])) {
				oldest[group] = next.Time
			}
		}
	}
	return oldest, nil
}

// findForeign overlooks messages that are older than all of ours, as those of a tool that we replaced are.
func findForeign(ctx context.Context, t decide.Topic) (time.Time, error) {
	var firstOwn, lastForeign time.Time
	for _, log := range t.Logs {
		err := log.Read(ctx, max(log.Start, log.End-tailOffsets), log.End, func(record *change.Record) {
			own := !record.IsForeign() || record.Pipeline() != "" // a heartbeat has no sequence number
			if own && (firstOwn.IsZero() || record.Time.Before(firstOwn)) {
				firstOwn = record.Time
			} else if !own && record.Time.After(lastForeign) {
				lastForeign = record.Time
			}
		})
		if err != nil {
			return time.Time{}, err
		}
	}
	if lastForeign.Before(firstOwn) {
		return time.Time{}, nil
	}
	return lastForeign, nil
}

// Behind says why a silent topic may still get changes, or returns "" if the pipeline has sent all that MySQL has logged.
func (o Observer) Behind(ctx context.Context, mark change.Mark) string {
	reached, err := o.Source.End(ctx, mark)
	for deadline := time.Now().Add(checkpointWait); err == nil; {
		var position json.RawMessage
		if position, err = o.position(ctx); err == nil && reached(position) {
			return ""
		}
		if time.Now().After(deadline) || !wait.For(ctx, PollPause) {
			return "the checkpoint is behind the binlog's end, so silence proves nothing"
		}
	}
	return fmt.Sprintf("could not tell whether the checkpoint is at the binlog's end: %v", err)
}

func (o Observer) position(ctx context.Context) (json.RawMessage, error) {
	progress, err := checkpoint.NewStore(o.Redis, o.Settings.Pipeline).Progress(ctx)
	if progress.Mark.ID != "" || err != nil && !errors.Is(err, checkpoint.ErrDamaged) {
		return progress.Position, err
	}
	mark, err := o.Queue.State(o.Settings.Pipeline).LastMark(ctx, catalog.Settled)
	return mark.Position, err
}
