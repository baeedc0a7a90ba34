package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/wait"
)

const (
	pollPause = 100 * time.Millisecond
	// moment is how long the checkpoint may take to reach what was the binlog's end.
	moment = 5 * time.Second
	// tailOffsets is how far back each partition is searched for another producer.
	tailOffsets = 2000
	// readAtOnce is the most topics whose messages one inquiry reads, since that takes requests for each.
	// A Switch or a Move therefore begins with an inquiry of its own.
	readAtOnce = 50
)

// evidence is what the safeguards need beyond the scene. It costs more, so it is gathered only for findings.
type evidence struct {
	readers readership
	// groupsDoubt says why readers is not known, if it is not.
	groupsDoubt string
	// doubts says, by topic, why its messages could not be read.
	doubts map[string]string
	// foreign holds, by topic, when another producer last wrote to it, unless we have taken over since.
	foreign map[string]time.Time
}

func (a *Auditor) inquire(ctx context.Context, s *scene, findings []Finding) evidence {
	e := evidence{doubts: map[string]string{}, foreign: map[string]time.Time{}}
	concernsGroups := func(f Finding) bool {
		return f.Kind == config.Resurrected || slices.Contains([]Action{Switch, Move, Flag, Delete}, f.Action)
	}
	if !slices.ContainsFunc(findings, concernsGroups) {
		return e
	}
	var err error
	if e.readers, err = a.readGroups(ctx); err != nil {
		e.readers = nil
		e.groupsDoubt = fmt.Sprintf("could not tell which groups read it: %v", err)
	}
	toRead := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Action != Switch && f.Action != Move })
	for _, f := range toRead[:min(len(toRead), readAtOnce)] {
		if t := s.topics[f.Topic]; f.Action == Switch {
			err = a.findUnread(ctx, t, e.readers[f.Topic])
		} else {
			e.foreign[f.Topic], err = a.findForeign(ctx, t)
		}
		if err != nil {
			e.doubts[f.Topic] = fmt.Sprintf("could not read it: %v", err)
		}
	}
	return e
}

func (a *Auditor) logOf(t topic, partition int) kafka.Log {
	return kafka.Log{Client: a.client, Topic: t.TopicDetail, Partition: int32(partition)}
}

// findUnread reads past each group's offsets, since markers and aborted messages look like lag and are none.
func (a *Auditor) findUnread(ctx context.Context, t topic, readers map[string]*reader) error {
	for _, r := range readers {
		for p, log := range t.logs {
			next, err := a.logOf(t, p).First(ctx, max(log.start, r.offsets[int32(p)].At), log.end)
			if err != nil {
				return err
			}
			if next != nil && (r.unread.IsZero() || next.Timestamp.Before(r.unread)) {
				r.unread = next.Timestamp
			}
		}
	}
	return nil
}

// findForeign overlooks messages that are older than all of ours, as those of a tool that we replaced are.
func (a *Auditor) findForeign(ctx context.Context, t topic) (time.Time, error) {
	var firstOwn, lastForeign time.Time
	for p, log := range t.logs {
		err := a.logOf(t, p).Read(ctx, max(log.start, log.end-tailOffsets), log.end, func(record *kgo.Record) {
			_, own := sequenceOf(record)
			if own && (firstOwn.IsZero() || record.Timestamp.Before(firstOwn)) {
				firstOwn = record.Timestamp
			} else if !own && record.Timestamp.After(lastForeign) {
				lastForeign = record.Timestamp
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

// behind says why silence proves nothing, or returns "" if the pipeline has sent all that MySQL has logged.
func (a *Auditor) behind(ctx context.Context, mark change.Mark) string {
	reached, err := a.source.End(ctx, mark)
	for deadline := time.Now().Add(moment); err == nil; {
		var position json.RawMessage
		if position, err = a.position(ctx); err == nil && reached(position) {
			return ""
		}
		if time.Now().After(deadline) || !wait.For(ctx, pollPause) {
			return "the checkpoint is behind the binlog's end, so silence proves nothing"
		}
	}
	return fmt.Sprintf("could not tell whether the checkpoint is at the binlog's end: %v", err)
}

func (a *Auditor) position(ctx context.Context) (json.RawMessage, error) {
	progress, err := checkpoint.NewStore(a.redis, a.pipeline.Name).Progress(ctx)
	if progress.Mark.ID != "" || err != nil && !errors.Is(err, checkpoint.ErrDamaged) {
		return progress.Position, err
	}
	mark, err := a.store.LastMark(ctx, catalog.Settled)
	return mark.Position, err
}
