package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/fault"
	"binrelay/shared/kafka"
)

// window is how many offsets of a partition are read at once.
const window = 1024

// cursor is a place in each partition.
type cursor struct {
	*Tail
	topic kadm.TopicDetail
	lanes []*lane
}

// lane is one partition: what was read and awaits its turn, and then the offsets from next to end.
type lane struct {
	partition int32
	waiting   []Change
	next, end int64
}

func (t *Tail) begin(ctx context.Context, options Options) (*cursor, error) {
	c := &cursor{Tail: t}
	if err := c.look(ctx); err != nil {
		return nil, err
	}
	switch {
	case options.Last > 0:
		return c, c.keepLast(ctx, options.Last)
	case !options.Since.IsZero():
		ctx, cancel := context.WithTimeout(ctx, requestLimit)
		defer cancel()
		offsets, err := kadm.NewClient(t.client).ListOffsetsAfterMilli(ctx, max(0, options.Since.UnixMilli()), t.Topic)
		for _, l := range c.lanes {
			l.next = max(l.next, offsets[t.Topic][l.partition].Offset)
		}
		return c, errors.Join(err, offsets.Error())
	}
	for _, l := range c.lanes {
		l.next = l.end
	}
	return c, nil
}

// look learns the partitions, their leaders, and where each begins and ends now.
func (c *cursor) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	topics, err := kafka.Describe(ctx, c.client, c.Topic)
	if err != nil {
		return err
	}
	topic, exists := topics[c.Topic]
	if !exists || c.lanes != nil && topic.ID != c.topic.ID {
		return fault.Permanentf("topic %s was deleted or moved; see binrelay explain, and run the command again", c.Topic)
	}
	if err := kafka.CheckReadable(topic); err != nil {
		return err
	}
	admin := kadm.NewClient(c.client)
	starts, startErr := admin.ListStartOffsets(ctx, c.Topic)
	ends, endErr := admin.ListCommittedOffsets(ctx, c.Topic)
	if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return fmt.Errorf("find the ends of topic %s: %w", c.Topic, err)
	}
	for c.topic = topic; len(c.lanes) < len(topic.Partitions); {
		c.lanes = append(c.lanes, &lane{partition: int32(len(c.lanes))})
	}
	for _, l := range c.lanes {
		l.next, l.end = max(l.next, starts[c.Topic][l.partition].Offset), ends[c.Topic][l.partition].Offset
	}
	return nil
}

func (c *cursor) read(ctx context.Context, partition int32, from, to int64) (changes []Change, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	err = kafka.Log{Client: c.client, Topic: c.topic, Partition: partition}.Read(ctx, from, to, func(record *kgo.Record) {
		changes = append(changes, c.changesIn(record)...)
	})
	return changes, err
}

// keepLast reads each partition backwards, since on a shared topic the table's changes may lie anywhere.
func (c *cursor) keepLast(ctx context.Context, count int) error {
	var all []Change
	for _, l := range c.lanes {
		var found []Change
		for to := l.end; to > l.next && len(found) < count; to -= window {
			earlier, err := c.read(ctx, l.partition, max(l.next, to-window), to)
			if err != nil {
				return err
			}
			found = append(earlier, found...)
		}
		l.next, all = l.end, append(all, found...)
		slices.SortStableFunc(all, func(a, b Change) int { return cmp.Compare(a.Seq, b.Seq) })
		all = all[max(0, len(all)-count):]
	}
	for _, change := range all {
		c.lanes[change.Partition].waiting = append(c.lanes[change.Partition].waiting, change)
	}
	return nil
}

// advance merges the partitions up to their present ends. After an error it can be called again.
func (c *cursor) advance(ctx context.Context, visit func(Change) error) error {
	if err := c.look(ctx); err != nil {
		return err
	}
	for {
		var first *lane
		for _, l := range c.lanes {
			for len(l.waiting) == 0 && l.next < l.end {
				to := min(l.end, l.next+window)
				changes, err := c.read(ctx, l.partition, l.next, to)
				if err != nil {
					return err
				}
				l.waiting, l.next = changes, to
			}
			if len(l.waiting) > 0 && (first == nil || l.waiting[0].Seq < first.waiting[0].Seq) {
				first = l
			}
		}
		if first == nil {
			return nil
		}
		if err := visit(first.waiting[0]); err != nil {
			return err
		}
		first.waiting = first.waiting[1:]
	}
}
