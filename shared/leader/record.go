package leader

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/fault"
)

// This file and numbering.go are for a queue whose state lives in Redis. A batch is committed once its
// checkpoint is in Redis, which follows the queue's answer that it has stored every message. Any older
// checkpoint is therefore safe to resume from. The queue's marks only show what Redis has lost.

// errEmptied says that the pipeline has run, and that Redis has no checkpoint of it.
var errEmptied = errors.New("the pipeline has run before, but Redis has lost its checkpoint, which holds the position, the pins and the tables' definitions")

// restoreWait is how long a standby waits for the last leader to fill an emptied Redis from its memory.
const restoreWait = 15 * time.Second

// inheritFromRedis takes the saved checkpoint, and notes in its mark how far the queue is known to be ahead.
func (o *office) inheritFromRedis(head change.Head, saved checkpoint.Checkpoint) (inheritance, error) {
	if saved.Mark.ID != "" && saved.Mark.Numbering == "" {
		return inheritance{}, fault.Permanentf("Redis has the checkpoint of a pipeline named %s that sends to Kafka; give this pipeline another name", o.pipeline.Name)
	}
	from, last := inheritance{Checkpoint: saved, inRedis: true, unwritten: change.Entries{}}, head.Mark
	if o.lastSaver != nil {
		if own := o.lastSaver.Latest(); isAhead(own.Mark, saved.Mark) && last.Term >= own.Mark.Term {
			o.log.Warn("Redis has lost the last checkpoint; restoring it from memory")
			from.Checkpoint, from.inRedis = own, false
		}
	}
	mark := &from.Mark
	from.follows = mark.ID
	o.noteLosses(head, &from)
	switch {
	case mark.ID == "" && (last.ID != "" || head.MarksExpired):
		return inheritance{}, emptied(last)
	case last.ID == "" && mark.Seq > 0:
		// Nothing tells how far the numbers have come, but they never pass the clock.
		mark.Numbering, mark.Reached = unsettled, uint64(time.Now().UnixMicro())
	case last.ID != mark.ID && !isAhead(*mark, last):
		o.log.Info("the queue is ahead of the checkpoint; what it holds already is not sent again", "from_seq", mark.Seq, "to_seq", last.Seq)
		mark.Term, mark.Reached = last.Term, max(mark.Reached, last.Reached, last.Seq)
		mark.PausedAt = last.PausedAt
		if last.Numbering != mark.Numbering {
			mark.Numbering = unsettled
		}
		if mark.Numbering == unsettled && last.Seq >= mark.Seq+renumberingGap {
			o.log.Warn("Redis has gone back past a gap in binrelay.seq; repairs and moves since then are undone, " +
				"and changes come again under new numbers, perhaps in other queues")
		}
	}
	return from, nil
}

// noteLosses finds the brokers that no longer have a mark which they acknowledged. They may lack the messages before it too.
func (o *office) noteLosses(head change.Head, from *inheritance) {
	from.Mark.Brokers = maps.Clone(from.Mark.Brokers)
	for broker, kept := range head.ByBroker {
		if from.Mark.LostBy(broker, kept) {
			delete(from.Mark.Brokers, broker)
			o.log.Error("a broker has lost what it acknowledged, so changes may be missing; send them again with binrelay checkpoint set",
				"broker", broker, "after_seq", kept.Seq, "after_position", string(kept.Position))
			catalog.Breaks.Put(from.unwritten, change.TableName{Database: from.Mark.ID + broker}, &catalog.Break{Seq: kept.Seq, SkipsAny: true, Lost: true})
		}
	}
}

func isAhead(a, b change.Mark) bool { return a.Term > b.Term || a.Term == b.Term && a.Seq > b.Seq }

func emptied(last change.Mark) error {
	position := "a position before the last change that consumers have"
	if last.ID != "" {
		position = fmt.Sprintf("this one's last position, %s", last.Position)
	}
	return fault.Permanentf("%w; restore Redis from a backup of any age, correct redis.url, or start a pipeline under a new name with mysql.start at %s", errEmptied, position)
}

// awaitRestoring keeps a standby from stopping at once over an emptied Redis.
func (c *Candidate) awaitRestoring(err error) error {
	if !errors.Is(err, errEmptied) {
		c.emptiedAt = time.Time{}
		return err
	}
	if c.emptiedAt.IsZero() {
		c.emptiedAt = time.Now()
	}
	if c.stoodBy && time.Since(c.emptiedAt) < restoreWait {
		return errors.New("waiting for the last leader to restore the checkpoint that Redis has lost")
	}
	return err
}

// record stores a checkpoint, and waits for it.
func (t *term) record(ctx context.Context, progress checkpoint.Progress, changes change.Entries) error {
	if err := t.saver.Save(ctx, progress, changes); err != nil {
		return fmt.Errorf("save the checkpoint: %w", err)
	}
	t.lastSaver = t.saver
	return nil
}

// redisHasLostMark lets an idle leader notice that Redis was emptied or rolled back.
func (t *term) redisHasLostMark(ctx context.Context) bool {
	if !t.pipeline.StateInRedis() {
		return false
	}
	progress, _ := t.checkpoints.Progress(ctx) // saving would meet any error again, and report it
	return progress.Mark.ID != t.mark.ID
}
