package ddl

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

// retiredIDs holds, by name, the ids of the topics that the auditor retired.
type retiredIDs map[string][]string

func (r retiredIDs) has(topic kadm.TopicDetail) bool {
	return slices.Contains(r[topic.Topic], topic.ID.String())
}

// setRetiredAside leaves the tables of retired topics without a pin, so that the rules place them anew.
func setRetiredAside(order change.Order) (change.Order, retiredIDs) {
	retired := retiredIDs{}
	order.Pins = maps.Clone(order.Pins)
	for name, pin := range order.Pins {
		if pin.Retired {
			retired[pin.Topic] = append(retired[pin.Topic], pin.TopicID)
			delete(order.Pins, name)
		}
	}
	return order, retired
}

// finishDeletions removes the retired topics that are in the plan's way. The
// auditor may delete them at any moment, with whatever was written since.
func (h *Handler) finishDeletions(ctx context.Context, p plan, existing kadm.TopicDetails) error {
	for name := range p.topics {
		if p.retired.has(existing[name]) {
			if err := kafka.Delete(ctx, h.client, existing[name]); err != nil {
				return err
			}
			delete(existing, name)
		}
	}
	return nil
}

// revive checks the topics that take the name of a retired one. If a consumer
// made the broker create one, it gets the rule's shape before any key is placed.
func (h *Handler) revive(ctx context.Context, p plan, existing kadm.TopicDetails, created []string) error {
	for name, need := range p.topics {
		if p.retired.has(existing[name]) {
			return fmt.Errorf("a broker still shows the retired topic %s", name)
		}
		if len(p.retired[name]) == 0 || need.pinned.Topic != "" || slices.Contains(created, name) || h.topics.Create != rules.CreateByAdmin {
			continue
		}
		spec := h.spec(name, need)
		if err := h.restore(ctx, spec, existing[name]); err != nil {
			return fmt.Errorf("restore topic %s, which was retired and made again: %w", name, err)
		}
		restored, err := h.await(ctx, map[string]int32{name: spec.Partitions})
		if err != nil {
			return err
		}
		existing[name] = restored[name]
	}
	return nil
}
