package rocketqueue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/rocketmq"
	"binrelay/shared/wait"
)

// log is one partition, with what it held when it was measured.
type log struct {
	rocketmq.Queue
	rocketmq.Extent
	topic  queue.Topic
	number int32
}

// measure returns the partitions of those topics that exist and answer in full. It asks each broker once about each topic.
func (c *connection) measure(ctx context.Context, names []string) ([]log, error) {
	if len(names) == 0 {
		return nil, nil
	}
	s, topics, err := c.describe(ctx, names)
	if err != nil {
		return nil, c.Explain(err)
	}
	logs, err := forEach(topics.Names(), func(name string) ([]log, error) { return c.measureTopic(ctx, s, topics[name]) })
	if err = c.Explain(err); err != nil && !fault.IsPermanent(err) {
		err = explainedError{err, queue.ErrPartial}
	}
	return slices.Concat(logs...), err
}

func (c *connection) measureTopic(ctx context.Context, s scene, topic queue.Topic) (logs []log, err error) {
	extents := map[string]map[int32]rocketmq.Extent{}
	for number, slot := range topic.Queues.First(topic.Partitions).Slots() {
		at := queueAt(s.brokers, topic.Name, slot)
		if extents[slot.Broker] == nil {
			if extents[slot.Broker], err = c.client.Extents(ctx, at.Broker, at.Topic); err != nil {
				return nil, fmt.Errorf("find the ends of topic %s: %w", at.Topic, err)
			}
		}
		extent, found := extents[slot.Broker][slot.Queue]
		if !found {
			return nil, fmt.Errorf("the name servers show %s, but the broker does not", at)
		}
		logs = append(logs, log{at, extent, topic, int32(number)})
	}
	return logs, nil
}

func (c *connection) Partitions(ctx context.Context, _ catalog.Reach, names ...string) (map[string][]queue.Partition, error) {
	logs, err := c.measure(ctx, names)
	partitions := map[string][]queue.Partition{}
	for _, l := range logs {
		partitions[l.topic.Name] = append(partitions[l.topic.Name], queue.Partition{
			Topic: l.topic, Number: l.number, Start: l.Start, End: l.End, NewReader: func() queue.Reader { return &reader{c, l} },
		})
	}
	return partitions, err
}

func (c *connection) OffsetsAt(ctx context.Context, since time.Time, names ...string) (map[string]map[int32]int64, error) {
	logs, err := c.measure(ctx, names)
	found, searchErr := forEach(logs, func(l log) (int64, error) { return c.offsetAt(ctx, l, since) })
	if searchErr != nil {
		return nil, c.Explain(searchErr)
	}
	offsets := map[string]map[int32]int64{}
	for i, l := range logs {
		if l.number == 0 {
			offsets[l.topic.Name] = map[int32]int64{}
		}
		offsets[l.topic.Name][l.number] = found[i]
	}
	return offsets, err
}

// offsetAt searches by halves. A broker's own search gives the nearest message in 4.9, which may be an earlier one.
func (c *connection) offsetAt(ctx context.Context, l log, since time.Time) (int64, error) {
	since = since.Truncate(time.Millisecond)
	low, high := l.Start, l.End
	for low < high && !l.Newest.Before(since) {
		middle := low + (high-low)/2
		messages, err := readRange(ctx, c.client, l.Queue, middle, middle+1)
		switch {
		case err != nil:
			return 0, err
		case len(messages) == 0 || messages[0].Stored.Before(since):
			low = middle + 1
		default:
			high = middle
		}
	}
	return high, nil
}

func (c *connection) Newest(ctx context.Context, names ...string) map[string]map[int32]time.Time {
	logs, _ := c.measure(ctx, names) // the caller takes a partition without a time as just written
	newest := map[string]map[int32]time.Time{}
	for _, l := range logs {
		if l.number == 0 {
			newest[l.topic.Name] = map[int32]time.Time{}
		}
		if !l.Newest.IsZero() {
			newest[l.topic.Name][l.number] = l.Newest
		}
	}
	return newest
}

// reader implements queue.Reader. A broker gives few messages at once, so it holds none.
type reader struct {
	*connection
	log log
}

func (r *reader) Read(ctx context.Context, from int64, maxBytes int32) ([]change.Record, int64, error) {
	const usualBytes, pause = 512, 20 * time.Millisecond
	messages, next, err := r.client.Read(ctx, r.log.Queue, from, max(1, int(maxBytes)/usualBytes))
	if err != nil {
		return nil, from, r.Explain(err)
	}
	if next == from {
		wait.For(ctx, pause)
	}
	records := make([]change.Record, len(messages))
	for i, m := range messages {
		records[i] = recordOf(m)
		records[i].Topic, records[i].Partition = r.log.topic.Name, r.log.number
	}
	return records, next, nil
}

func (*reader) Release(int64) int { return 0 }
