package repair

import (
	"context"
	"fmt"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/queue"
)

const (
	// copyBytes is the size at which a transaction of the copy is committed.
	copyBytes = 16 << 20
	// caughtUp is the most messages that a round may copy for the next to fit in a hold.
	caughtUp  = 2000
	maxRounds = 20
)

// topicCopy copies one topic's committed messages into another, partition by
// partition. It stores no progress: the copy's last messages show how far it has come.
type topicCopy struct {
	logs     queue.Logs
	writer   queue.Copier
	from, to decide.Topic
	// next has, by partition, the offset in the old topic from which nothing is copied yet.
	next []int64

	pending      []change.Record
	pendingBytes int
}

// copyMost copies until little is left. It returns, by group, the offsets in the copy that match those in the old topic.
func (c *topicCopy) copyMost(ctx context.Context, groups map[string]*queue.Subscription) (map[string][]queue.Offset, error) {
	c.next = make([]int64, c.from.Partitions)
	if err := c.eachPartition(ctx, c.resume); err != nil {
		return nil, err
	}
	if err := c.catchUp(ctx); err != nil {
		return nil, err
	}
	offsets := map[string][]queue.Offset{}
	err := c.eachPartition(ctx, func(ctx context.Context, original, copied decide.Log) error {
		original.End = c.next[original.Number]
		return translate(ctx, original, copied, groups, offsets)
	})
	if err != nil {
		return nil, err
	}
	// Translating reads the whole copy, so there may be much to catch up on again.
	return offsets, c.catchUp(ctx)
}

func (c *topicCopy) measure(ctx context.Context, t decide.Topic) ([]decide.Log, error) {
	partitions, err := c.logs.Partitions(ctx, catalog.Whole, t.Name)
	logs := t.LogsFrom(partitions[t.Name], nil)
	if err == nil && logs == nil {
		err = fmt.Errorf("a partition of topic %s does not answer", t.Name)
	}
	return logs, err
}

// eachPartition visits the old topic's partitions, each with its copy.
func (c *topicCopy) eachPartition(ctx context.Context, visit func(ctx context.Context, original, copied decide.Log) error) error {
	copies, err := c.measure(ctx, c.to)
	if err != nil {
		return err
	}
	originals, err := c.measure(ctx, c.from)
	for p := 0; err == nil && p < len(originals); p++ {
		err = visit(ctx, originals[p], copies[p])
	}
	return err
}

// resume finds where an earlier copy stopped, if there was one.
func (c *topicCopy) resume(ctx context.Context, original, copied decide.Log) error {
	last, err := copied.Last(ctx)
	if err != nil || last == nil {
		return err
	}
	search := decide.NewSearch(last)
	err = original.Read(ctx, original.Start, original.End, search.See)
	c.next[original.Number] = search.After()
	return err
}

// translate adds to offsets where each group finds, in the copy of one partition, the message that it would have read next.
func translate(ctx context.Context, original, copied decide.Log, groups map[string]*queue.Subscription, offsets map[string][]queue.Offset) error {
	add := func(group string, at int64) {
		offset := groups[group].Offsets[original.Number]
		offset.Topic, offset.At = copied.Topic.Name, at
		offsets[group] = append(offsets[group], offset)
	}
	searches := map[string]*decide.Search{}
	for group, subscription := range groups {
		committed, has := subscription.Offsets[original.Number]
		if !has {
			continue
		}
		unread := original
		unread.Start = max(unread.Start, committed.At)
		switch next, err := unread.First(ctx); {
		case err != nil:
			return err
		case next == nil:
			add(group, copied.End)
		default:
			searches[group] = decide.NewSearch(next)
		}
	}
	if len(searches) == 0 {
		return nil
	}
	err := copied.Read(ctx, copied.Start, copied.End, func(record *change.Record) {
		for _, search := range searches {
			search.See(record)
		}
	})
	for group, search := range searches {
		add(group, max(search.At(), copied.Start))
	}
	return err
}

// catchUp copies in rounds until little arrives during one, or it is plain that this will not happen.
func (c *topicCopy) catchUp(ctx context.Context) error {
	for range maxRounds {
		logs, err := c.measure(ctx, c.from)
		if err != nil {
			return err
		}
		if copied, err := c.copyUpTo(ctx, logs); err != nil || copied <= caughtUp {
			return err
		}
	}
	return nil
}

// copyUpTo copies what is left before the ends of the logs. After an error the topicCopy is unfit for use.
func (c *topicCopy) copyUpTo(ctx context.Context, logs []decide.Log) (copied int, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for p, log := range logs {
		err := log.Read(ctx, max(c.next[p], log.Start), log.End, func(record *change.Record) {
			record.Topic = c.to.Name
			c.pending = append(c.pending, *record)
			c.pendingBytes += len(record.Key) + len(record.Value) + change.RecordOverhead
			copied++
			if c.pendingBytes >= copyBytes {
				if err := c.commit(ctx); err != nil {
					fail(err)
				}
			}
		})
		if ctx.Err() != nil {
			return copied, context.Cause(ctx)
		} else if err != nil {
			return copied, err
		}
		c.next[p] = log.End
	}
	return copied, c.commit(ctx)
}

// commit writes the pending messages in one transaction.
func (c *topicCopy) commit(ctx context.Context) error {
	records := c.pending
	c.pending, c.pendingBytes = nil, 0
	if len(records) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if err := c.writer.Write(ctx, records); err != nil {
		return fmt.Errorf("copy to topic %s: %w", c.to.Name, err)
	}
	return nil
}
