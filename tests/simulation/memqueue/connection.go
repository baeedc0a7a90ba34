package memqueue

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/tests/simulation/network"
)

// connection implements queue.Queue.
type connection struct {
	// Queue is nil. It stands for what the simulation leaves out: doctor's checks, and several pipelines.
	queue.Queue
	cluster *Cluster
	link    *network.Link
}

// Connect gives a process its queue.
func (c *Cluster) Connect(link *network.Link) queue.Queue { return &connection{cluster: c, link: link} }

// ask makes one request.
func ask[T any](ctx context.Context, c *connection, call string, serve func(*Cluster) (T, error)) (T, error) {
	return network.Call(ctx, c.link, network.Queue, call, func() (T, error) {
		c.cluster.mu.Lock()
		defer c.cluster.mu.Unlock()
		return serve(c.cluster)
	})
}

// tell is ask for a request whose answer is empty.
func (c *connection) tell(ctx context.Context, call string, serve func(*Cluster) error) error {
	_, err := ask(ctx, c, call, func(cluster *Cluster) (struct{}, error) { return struct{}{}, serve(cluster) })
	return err
}

// askEach makes one request about those of the named topics that exist.
func askEach[T any](ctx context.Context, c *connection, call string, names []string, about func(*topic) T) (map[string]T, error) {
	names = slices.Clone(names)
	return ask(ctx, c, call, func(cluster *Cluster) (map[string]T, error) {
		answers := map[string]T{}
		for name, t := range cluster.topics {
			if len(names) == 0 || slices.Contains(names, name) {
				answers[name] = about(t)
			}
		}
		return answers, nil
	})
}

func (c *connection) Pinned(change.Pins) queue.Queue { return c }
func (c *connection) Explain(err error) error        { return err }
func (c *connection) Close()                         {}

func (c *connection) NewSink() queue.Sink {
	if c.cluster.kind == RocketMQ {
		return &skippingSink{connection: c}
	}
	return &fencingSink{connection: c}
}

func (c *connection) State(string) queue.State { return state{connection: c} }

type state struct {
	// State is nil. It stands for Follow, which only the readers of topics call.
	queue.State
	connection *connection
}

var errInRedis = fault.Permanentf("the catalog is in Redis")

func (s state) LastMark(ctx context.Context, reach catalog.Reach) (catalog.StoredMark, error) {
	return ask(ctx, s.connection, "read mark", func(c *Cluster) (catalog.StoredMark, error) {
		if c.kind == RocketMQ {
			return catalog.StoredMark{Mark: c.latestMark().Mark}, nil
		}
		return catalog.StoredMark{Mark: c.stateAt(reach).mark}, nil
	})
}

func (s state) Entries(ctx context.Context, reach catalog.Reach) (change.Entries, error) {
	if s.connection.cluster.kind == RocketMQ {
		return nil, errInRedis
	}
	return ask(ctx, s.connection, "read catalog", func(c *Cluster) (change.Entries, error) {
		entries := change.Entries{}
		maps.Copy(entries, c.stateAt(reach).entries)
		return entries, nil
	})
}

func (state) Neighbours(context.Context, []string, ...string) (map[string]catalog.Neighbour, error) {
	return nil, nil
}

func (c *connection) Partitions(ctx context.Context, reach catalog.Reach, names ...string) (map[string][]queue.Partition, error) {
	return askEach(ctx, c, "list offsets", names, func(t *topic) (partitions []queue.Partition) {
		for p := range t.Partitions {
			end := len(t.logs[p])
			if firstOpen := slices.IndexFunc(t.logs[p], func(e entry) bool { return *e.outcome == open }); reach == catalog.Settled && firstOpen >= 0 {
				end = firstOpen
			}
			r := reader{c, t.Topic, p}
			partitions = append(partitions, queue.Partition{Topic: t.Topic, Number: p, End: int64(end), NewReader: func() queue.Reader { return r }})
		}
		return partitions
	})
}

func (c *connection) OffsetsAt(ctx context.Context, since time.Time, names ...string) (map[string]map[int32]int64, error) {
	return askEach(ctx, c, "offsets at", names, func(t *topic) map[int32]int64 {
		offsets := map[int32]int64{}
		for p := range t.Partitions {
			first := slices.IndexFunc(t.logs[p], func(e entry) bool { return !e.record.Time.Before(since) })
			if first < 0 {
				first = len(t.logs[p])
			}
			offsets[p] = int64(first)
		}
		return offsets
	})
}

func (c *connection) Newest(ctx context.Context, names ...string) map[string]map[int32]time.Time {
	newest, _ := askEach(ctx, c, "newest times", names, func(t *topic) map[int32]time.Time { // without an answer it cannot tell
		times := map[int32]time.Time{}
		for p := range t.Partitions {
			if log := t.logs[p]; len(log) > 0 {
				times[p] = slices.MaxFunc(log, func(a, b entry) int { return a.record.Time.Compare(b.record.Time) }).record.Time
			}
		}
		return times
	})
	return newest
}

type reader struct {
	*connection
	topic     queue.Topic
	partition int32
}

func (r reader) Read(ctx context.Context, from int64, _ int32) ([]change.Record, int64, error) {
	type fetched struct {
		records []change.Record
		next    int64
	}
	answer, err := ask(ctx, r.connection, "fetch "+r.topic.Name+"/"+strconv.Itoa(int(r.partition)), func(c *Cluster) (fetched, error) {
		t, err := c.find(r.topic.Name, r.partition)
		if err != nil || t.ID != r.topic.ID {
			return fetched{}, queue.ErrTrimmed
		}
		records, next := t.read(r.partition, from)
		return fetched{records, next}, nil
	})
	if err == nil && answer.next == from {
		time.Sleep(200 * time.Millisecond) // as a broker waits for a transaction to end
	}
	return answer.records, answer.next, err
}

func (reader) Release(int64) int { return 0 }

func (c *connection) CheckSeesGroups(context.Context) error { return nil }

func (c *connection) Readership(ctx context.Context) (queue.Readership, error) {
	return ask(ctx, c, "list groups", func(c *Cluster) (queue.Readership, error) {
		readers := queue.Readership{}
		for name, t := range c.topics {
			for group, offsets := range t.offsets {
				maps.Copy(readers.Add(name, group).Offsets, offsets)
			}
			if group, joined := c.members[name]; joined {
				subscription := readers.Add(name, group)
				subscription.Live = true
				for p := range t.Partitions {
					subscription.Members[p] = group
				}
			}
		}
		return readers, nil
	})
}

func (c *connection) CommitOffsets(ctx context.Context, group string, offsets []queue.Offset) error {
	return c.tell(ctx, "commit offsets", func(c *Cluster) error {
		for _, offset := range offsets {
			t, err := c.find(offset.Topic, offset.Partition)
			if err != nil {
				return err
			}
			if c.members[offset.Topic] == group {
				return errors.New("the group has a member")
			}
			t.commitOffset(group, offset)
		}
		return nil
	})
}
