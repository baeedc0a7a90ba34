// Package ddl is the handler that gives a table its topic, and proposes its pin.
package ddl

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

// timeout is long enough to create thousands of topics.
const timeout = 5 * time.Minute

const maxBytesSetting = "max.message.bytes"

// Handler keeps nothing between calls, and is safe for concurrent use.
type Handler struct {
	cluster  config.Kafka
	topics   rules.Topics
	hash     string
	maxBytes int
	client   *kgo.Client
	store    catalog.Store
}

// New makes no request. The caller must Close the handler.
func New(pipeline config.Pipeline) (*Handler, error) {
	client, err := kafka.NewClient(pipeline.Kafka)
	if err != nil {
		return nil, err
	}
	return &Handler{pipeline.Kafka, pipeline.Topics, pipeline.Messages.Hash(), int(pipeline.Messages.MaxBytes), client, catalog.NewStore(client, pipeline.Name)}, nil
}

// Close ends the handler's connections.
func (h *Handler) Close() { h.client.Close() }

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
	result, err := h.provision(ctx, order)
	return result, kafka.Explain(h.cluster, err)
}

func (h *Handler) provision(ctx context.Context, order change.Order) (change.Provision, error) {
	plan, existing, err := h.plan(ctx, order)
	if err != nil {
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
	limits, err := h.limits(ctx, slices.Collect(maps.Keys(plan.topics)))
	if err != nil {
		return change.Provision{}, err
	}
	result, err := plan.result(existing, limits)
	result.Created = created
	return result, err
}

func (h *Handler) limits(ctx context.Context, topics []string) (map[string]int, error) {
	limits := map[string]int{}
	if len(topics) == 0 {
		return limits, nil
	}
	settings, err := kafka.Settings(ctx, h.client, topics, maxBytesSetting, "segment.bytes")
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		if limits[topic], err = strconv.Atoi(settings[topic][maxBytesSetting]); err != nil {
			return nil, fmt.Errorf("read %s of topic %s: %w", maxBytesSetting, topic, err)
		}
		// Kafka also refuses a record batch that is larger than a segment.
		if segment, err := strconv.Atoi(settings[topic]["segment.bytes"]); err == nil {
			limits[topic] = min(limits[topic], segment)
		}
	}
	return limits, nil
}
