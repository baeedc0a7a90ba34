package ddl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

// retiredIDs holds, by name, the ids of the topics that the auditor has deleted.
type retiredIDs map[string][]string

func (r retiredIDs) has(topic queue.Topic) bool {
	return slices.Contains(r[topic.Name], topic.ID)
}

// settleRetired takes back the pins of retired topics that have survived, as after a
// refused deletion. It leaves the other retired tables without a pin, so that the rules place them anew.
func settleRetired(order change.Order, existing queue.Topics) (change.Order, retiredIDs) {
	successors := map[string]string{}
	for _, pin := range order.Pins {
		if !pin.Retired {
			successors[pin.Topic] = pin.TopicID
		}
	}
	deleted := retiredIDs{}
	order.Pins = maps.Clone(order.Pins)
	for name, pin := range order.Pins {
		if !pin.Retired {
			continue
		}
		delete(order.Pins, name)
		// A topic that has a successor is gone, whatever a lagging broker shows.
		survives := existing.Has(pin.Topic) && existing[pin.Topic].ID == pin.TopicID && cmp.Or(successors[pin.Topic], pin.TopicID) == pin.TopicID
		if !survives {
			deleted[pin.Topic] = append(deleted[pin.Topic], pin.TopicID)
		} else if name != change.RetirementName(pin.Topic) {
			pin.Retired = false
			order.Pins[name] = pin
		}
	}
	return order, deleted
}

// revive checks the topics that take the name of a retired one. If a consumer
// made the broker create one, it gets the rule's shape before any key is placed.
func (h *Handler) revive(ctx context.Context, p plan, existing queue.Topics, created []string) error {
	for name, need := range p.topics {
		if p.retired.has(existing[name]) {
			return fmt.Errorf("a broker still shows the retired topic %s", name)
		}
		if len(p.retired[name]) == 0 || need.pinned.Topic != "" || slices.Contains(created, name) || h.topics.Create != rules.CreateByAdmin {
			continue
		}
		restored, err := h.restore(ctx, h.spec(name, need), existing[name])
		if err != nil {
			return fmt.Errorf("restore topic %s, which was retired and made again: %w", name, err)
		}
		existing[name] = restored
	}
	return nil
}
