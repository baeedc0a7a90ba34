// Package ddl is the handler that gives a table its topic, and proposes its pin.
package ddl

import (
	"context"
	"maps"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
)

// timeout is long enough to create thousands of topics.
const timeout = 5 * time.Minute

// Handler keeps nothing between calls, and is safe for concurrent use.
type Handler struct {
	name     string
	topics   rules.Topics
	hash     string
	messages config.Messages
	queue    queue.Queue
	state    queue.State

	deadLetterTopic string
	signals         config.SignalTopics
}

// New makes no request. The caller must Close the handler.
func New(pipeline config.Pipeline) (*Handler, error) {
	q, err := queues.OpenForHandler(pipeline)
	if err != nil {
		return nil, err
	}
	return On(q, pipeline), nil
}

// On is New with a given queue, which the handler closes.
func On(q queue.Queue, pipeline config.Pipeline) *Handler {
	return &Handler{pipeline.Name, pipeline.Topics, pipeline.Messages.Hash(), pipeline.Messages, q, q.State(pipeline.Name), pipeline.Messages.DeadLetterTopic, pipeline.SignalTopics()}
}

// Close ends the handler's connections.
func (h *Handler) Close() { h.queue.Close() }

// Provision creates, adopts or restores the topics of the order's tables, and
// returns once they can be written. Calling it twice is harmless, and it
// deletes nothing. Before writing to a retired topic that it has taken back, the
// caller must know that no deletion is under way.
func (h *Handler) Provision(ctx context.Context, order change.Order) (change.Provision, error) {
	if len(order.Tables) == 0 {
		return change.Provision{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := h.pinned(order.Pins).provision(ctx, order)
	return result, h.queue.Explain(err)
}

// pinned returns a handler for one call, whose queue numbers partitions as the pins do.
func (h *Handler) pinned(pins change.Pins) *Handler {
	call := *h
	call.queue = h.queue.Pinned(pins)
	return &call
}

func (h *Handler) provision(ctx context.Context, order change.Order) (change.Provision, error) {
	plan, existing, err := h.plan(ctx, order)
	if err != nil {
		return change.Provision{}, err
	}
	if err := plan.checkBrokers(existing); err != nil {
		return change.Provision{}, err
	}
	created, err := h.carryOut(ctx, plan, existing)
	if err != nil {
		return change.Provision{}, err
	}
	if err := h.revive(ctx, plan, existing, created); err != nil {
		return change.Provision{}, err
	}
	if err := h.adopt(ctx, &plan, plan.adopted(existing, created)); err != nil {
		return change.Provision{}, err
	}
	limits, err := h.queue.Limits(ctx, slices.Collect(maps.Keys(plan.topics)))
	if err != nil {
		return change.Provision{}, err
	}
	result, err := plan.result(existing, limits)
	result.Created = created
	return result, err
}
