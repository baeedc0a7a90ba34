// Package rocketqueue is RocketMQ as a queue.Queue. A partition is one queue on one broker. RocketMQ has no
// transactions, fencing or compaction, so a pipeline's state lives in Redis, and a topic keeps a copy of its marks.
package rocketqueue

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/queue/internal/redisstate"
	"binrelay/shared/rocketmq"
	"binrelay/shared/rules"
)

// connection implements queue.Queue.
type connection struct {
	cluster  config.RocketMQ
	settings queue.Settings
	client   *rocketmq.Client
	// states is nil in a handler.
	states *redisstate.States
	// pins gives those by which partitions are numbered.
	pins func(context.Context) (change.Pins, error)
}

// Open makes no request. The queue closes the states, which may be nil.
func Open(cluster config.RocketMQ, settings queue.Settings, states *redisstate.States) (queue.Queue, error) {
	client, err := rocketmq.NewClient(cluster)
	c := &connection{cluster: cluster, settings: settings, client: client, states: states}
	switch {
	case states == nil:
		return c.withPins(nil), err
	case err != nil:
		states.Close()
		return nil, err
	}
	c.pins = c.inRedis(settings.Pipeline).Pins
	return c, nil
}

func (c *connection) Close() {
	c.client.Close()
	if c.states != nil {
		c.states.Close()
	}
}

func (c *connection) Pinned(pins change.Pins) queue.Queue { return c.withPins(pins) }

func (c *connection) withPins(pins change.Pins) *connection {
	view := *c
	view.pins = func(context.Context) (change.Pins, error) { return pins, nil }
	return &view
}

func (c *connection) State(pipeline string) queue.State {
	if c.states == nil {
		return c.marksOf(pipeline)
	}
	return c.inRedis(pipeline)
}

func (c *connection) inRedis(pipeline string) *redisstate.State {
	return c.states.Of(pipeline, func(ctx context.Context) (bool, error) {
		found, err := c.marksOf(pipeline).survey(ctx)
		return found.hasRun, err
	})
}

func (c *connection) NewSink() queue.Sink {
	return &sink{connection: c, marks: c.marksOf(c.settings.Pipeline)}
}

func (c *connection) NewCopier(context.Context, int) (queue.Copier, error) {
	return nil, fault.Permanentf("moving a topic's messages needs transactions and fencing, which RocketMQ lacks; keep the table on its topic in topics.rules")
}

func (c *connection) AmendTogether(context.Context, []string, func(context.Context) (map[string]change.Entries, error)) error {
	return fault.Permanentf("changing several pipelines at once needs transactions and fencing, which RocketMQ lacks")
}

func (c *connection) Ping(ctx context.Context) error {
	_, err := c.client.Brokers(ctx)
	return err
}

// explainedError has its remedy already.
type explainedError struct {
	error
	class error
}

func (e explainedError) Unwrap() []error { return []error{e.error, e.class} }

func (c *connection) Explain(err error) error {
	refusal, _ := errors.AsType[*rocketmq.RefusalError](err)
	switch remedy := config.TLSRemedy("rocketmq.tls", err); {
	case err == nil || errors.As(err, new(explainedError)):
		return err
	case errors.Is(err, rocketmq.ErrLogin):
		return explainedError{fault.Permanentf("RocketMQ refused the login: %w; correct rocketmq.access_key and rocketmq.secret_key", err), rocketmq.ErrLogin}
	case errors.Is(err, rocketmq.ErrDenied):
		return explainedError{fault.Permanentf("the RocketMQ user lacks a right: %w; grant it %s, as docs/rocketmq.md lists", err, refusal.Needs), queue.ErrDenied}
	case errors.Is(err, rocketmq.ErrTooLarge):
		return explainedError{fault.Permanentf("a broker refused a message: %w; set messages.max_bytes 1KiB below the brokers' maxMessageSize, "+
			"or rocketmq.single_sends: true if they refuse batches", err), rocketmq.ErrTooLarge}
	case errors.Is(err, rocketmq.ErrOutOfRange):
		return explainedError{err, queue.ErrTrimmed}
	case remedy != "" && !fault.IsPermanent(err):
		return fault.Permanentf("TLS with RocketMQ failed: %w; %s", err, remedy)
	}
	return err
}

var storedStatePrefix = stored(rules.StatePrefix)

// stored gives a state topic, such as _binrelay.shop.marks, the name that RocketMQ allows. No other topic has a dot.
func stored(topic string) string {
	if !strings.HasPrefix(topic, rules.StatePrefix) {
		return topic
	}
	return strings.ReplaceAll(topic, ".", "_")
}

// known is the inverse of stored.
func known(topic string) string {
	rest, isState := strings.CutPrefix(topic, storedStatePrefix)
	if i := strings.LastIndexByte(rest, '_'); isState && i > 0 {
		return rules.StateTopic(rest[:i], rest[i+1:])
	}
	return topic
}

func (c *connection) marksOf(pipeline string) marks {
	return marks{c.client, stored(catalog.MarksTopic(pipeline))}
}

// requestsAtOnce also bounds the connections to each server.
const requestsAtOnce = 16

// forEach works on several items at once. It returns a result for each, and the first error, which stops no other item.
func forEach[T, R any](items []T, work func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = work(item)
			return err
		})
	}
	return results, group.Wait()
}
