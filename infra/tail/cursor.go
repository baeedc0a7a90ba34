package tail

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/queue"
)

// window is how many offsets of a partition are read at once when reading backwards.
const window = 1024

// cursor is an offset in each partition of the tail's topic.
type cursor struct {
	*Tail
	topicID string
	next    map[int32]int64
	// earlier has the changes that Options.Last asks for, until they are visited.
	earlier []Change
}

func (t *Tail) begin(ctx context.Context, options Options) (*cursor, error) {
	c := &cursor{Tail: t, next: map[int32]int64{}}
	partitions, err := c.listPartitions(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		c.next[p.Number] = p.End
	}
	switch {
	case options.Last > 0:
		c.earlier, err = c.readLast(ctx, partitions, options.Last)
	case !options.Since.IsZero():
		ctx, cancel := context.WithTimeout(ctx, requestLimit)
		defer cancel()
		var offsets map[string]map[int32]int64
		offsets, err = t.queue.OffsetsAt(ctx, options.Since, t.Topic)
		clear(c.next)
		maps.Copy(c.next, offsets[t.Topic])
	}
	return c, err
}

// listPartitions fails if the topic is no longer the one that it listed before.
func (c *cursor) listPartitions(ctx context.Context) ([]queue.Partition, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	listed, err := c.queue.Partitions(ctx, catalog.Settled, c.Topic)
	if err != nil {
		return nil, err
	}
	partitions := listed[c.Topic]
	if len(partitions) == 0 || c.topicID != "" && partitions[0].Topic.ID != c.topicID {
		return nil, fault.Permanentf("topic %s was deleted or moved; see binrelay explain, and run the command again", c.Topic)
	}
	c.topicID = partitions[0].Topic.ID
	return partitions, partitions[0].Unreadable
}

// readLast reads each partition backwards, since on a shared topic the table's changes may lie anywhere.
func (c *cursor) readLast(ctx context.Context, partitions []queue.Partition, count int) (last []Change, err error) {
	for _, p := range partitions {
		var found []Change
		for ; p.End > p.Start && len(found) < count; p.End -= window {
			var earlier []Change
			if err := c.feed.ReadOn(ctx, []queue.Partition{p}, map[int32]int64{p.Number: p.End - window}, func(at *feed.Cursor) error {
				earlier = append(earlier, c.changesAt(at)...)
				return nil
			}); err != nil {
				return nil, err
			}
			found = append(earlier, found...)
		}
		last = append(last, found...)
		slices.SortStableFunc(last, func(a, b Change) int { return cmp.Compare(a.Seq, b.Seq) })
		last = last[max(0, len(last)-count):]
	}
	return last, nil
}

// advance merges the partitions up to their present ends. After an error of the queue it can be called again.
func (c *cursor) advance(ctx context.Context, visit func([]Change) error) error {
	if err := visit(c.earlier); err != nil {
		return err
	}
	c.earlier = nil
	partitions, err := c.listPartitions(ctx)
	if err != nil {
		return err
	}
	return c.feed.ReadOn(ctx, partitions, c.next, func(at *feed.Cursor) error { return visit(c.changesAt(at)) })
}
