package rocketqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/rocketmq"
	"binrelay/shared/wait"
)

// marks is a pipeline's state topic, which has one queue on every broker. Each batch ends with
// its mark in all of them. The marks show an emptied Redis, and a stale leader that it is one.
//
// They also serve as barriers. A broker acknowledges a message before it can be read, but makes
// its messages readable in the order in which it stored them. So a readable mark vouches for all before it.
type marks struct {
	client *rocketmq.Client
	topic  string
}

// markRecord is the value of a message in the state topic. Its JSON form is stored.
type markRecord struct {
	change.Mark
	// Batch orders the marks of one term.
	Batch uint64 `json:"batch"`
	// Unpinned names the topics without a table that have been created.
	Unpinned []string `json:"unpinned,omitempty"`
}

func laterOf(a, b markRecord) markRecord {
	if cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(a.Batch, b.Batch)) > 0 {
		return a
	}
	return b
}

func (m marks) on(broker rocketmq.Broker) rocketmq.Queue {
	return rocketmq.Queue{Topic: m.topic, Broker: broker}
}

// survey is what the brokers that are present have of a state topic.
type survey struct {
	// last is zero, although hasRun is true, if retention has deleted all marks.
	last     markRecord
	byBroker map[string]change.Mark
	hasRun   bool
}

func (m marks) survey(ctx context.Context) (survey, error) {
	brokers, err := m.client.Brokers(ctx)
	if err != nil {
		return survey{}, err
	}
	s := survey{byBroker: map[string]change.Mark{}}
	for _, broker := range brokers.Present() {
		found, end, err := m.latestOn(ctx, broker)
		if err != nil {
			return survey{}, err
		}
		s.last, s.hasRun = laterOf(s.last, found), s.hasRun || end > 0
		if found.ID != "" {
			s.byBroker[broker.Name] = found.Mark
		}
	}
	return s, nil
}

func (m marks) latestOn(ctx context.Context, broker rocketmq.Broker) (last markRecord, end int64, err error) {
	// window reaches past the marks that stale leaders have written late.
	const window = 8
	if end, err = m.client.End(ctx, m.on(broker)); errors.Is(err, rocketmq.ErrNoTopic) {
		return last, 0, nil
	} else if err != nil {
		return last, 0, err
	}
	messages, err := readRange(ctx, m.client, m.on(broker), max(0, end-window), end)
	for _, message := range messages {
		found, err := catalog.Unseal[markRecord](message.Body)
		if err != nil {
			return last, end, fault.Permanentf("the mark at offset %d of %s: %w", message.Offset, m.on(broker), err)
		}
		last = laterOf(last, found)
	}
	return last, end, err
}

// write returns once the mark can be read. It creates the topic on a broker that lacks it.
func (m marks) write(ctx context.Context, broker rocketmq.Broker, mark markRecord) error {
	_, err := appendReadable(ctx, m.client, m.on(broker), catalog.Seal(mark))
	if !errors.Is(err, rocketmq.ErrNoTopic) {
		return err
	}
	part := rocketmq.TopicConfig{ReadQueues: 1, WriteQueues: 1, Permissions: rocketmq.Readable | rocketmq.Writable}
	if err := m.client.PutTopic(ctx, broker, m.topic, part); err != nil {
		return fmt.Errorf("create the state topic %s, which every broker needs with one queue: %w", m.topic, err)
	}
	_, err = appendReadable(ctx, m.client, m.on(broker), catalog.Seal(mark))
	return err
}

// appendReadable stores a value, and returns its offset once it can be read.
func appendReadable(ctx context.Context, client *rocketmq.Client, to rocketmq.Queue, value []byte) (offset int64, err error) {
	err = whileBusy(ctx, func() (err error) {
		offset, err = client.Send(ctx, to, rocketmq.AppendMessage(nil, value, nil))
		return err
	})
	for pause := 500 * time.Microsecond; err == nil; pause = min(pause*3/2, 20*time.Millisecond) {
		var end int64
		if end, err = client.End(ctx, to); end > offset {
			break
		}
		wait.For(ctx, pause)
	}
	return offset, err
}

// whileBusy repeats a send that the broker has put off without storing it.
func whileBusy(ctx context.Context, send func() error) error {
	const firstPause, lastPause = 20 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause *= 2 {
		if err := send(); !errors.Is(err, rocketmq.ErrBusy) || pause > lastPause || !wait.For(ctx, pause) {
			return err
		}
	}
}

// readRange returns those of the messages in [from, to) that retention has left.
func readRange(ctx context.Context, client *rocketmq.Client, queue rocketmq.Queue, from, to int64) (all []rocketmq.Message, _ error) {
	for from < to {
		messages, next, err := client.Read(ctx, queue, from, int(to-from))
		if err != nil && !errors.Is(err, rocketmq.ErrOutOfRange) {
			return nil, err
		}
		if next <= from {
			break
		}
		all, from = append(all, messages...), next
	}
	return all, nil
}

// The rest makes marks the queue.State of a handler.

var errInRedis = fault.Permanentf("on RocketMQ the catalogs are in Redis, which the handlers do not read")

func (m marks) LastMark(ctx context.Context, _ catalog.Reach) (catalog.StoredMark, error) {
	found, err := m.survey(ctx)
	return catalog.StoredMark{Mark: found.last.Mark}, err
}

func (marks) Entries(context.Context, catalog.Reach) (change.Entries, error) { return nil, errInRedis }

func (m marks) Follow() catalog.Follower { return m }

func (marks) View(context.Context, catalog.StoredMark) (catalog.View, error) {
	return catalog.View{}, errInRedis
}

func (marks) Neighbours(context.Context, []string, ...string) (map[string]catalog.Neighbour, error) {
	return nil, errInRedis
}
