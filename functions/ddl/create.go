package ddl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

// appearanceWait is added up for every hundred topics.
const appearanceWait = 15 * time.Second

// carryOut makes every topic of the plan writable, brings existing up to date,
// and returns the names of the topics that it created.
func (h *Handler) carryOut(ctx context.Context, p plan, existing queue.Topics) ([]string, error) {
	missing, err := h.missing(p, existing)
	if err != nil {
		return nil, err
	}
	created, appeared, err := h.create(ctx, missing)
	if err != nil {
		return nil, err
	}
	maps.Copy(existing, appeared)
	for name, need := range p.topics {
		madeToSpec := h.topics.Create == rules.CreateByAdmin && slices.Contains(created, name)
		// Only RocketMQ can take partitions from a topic.
		shrunk := existing[name].Queues != "" && existing[name].Partitions < need.pinned.Partitions
		if shrunk || need.replaced(existing[name]) && !madeToSpec {
			if existing[name], err = h.restore(ctx, h.spec(name, need), existing[name]); err != nil {
				return nil, fmt.Errorf("restore topic %s, which was deleted and made again: %w", name, err)
			}
		}
	}
	return created, nil
}

func (h *Handler) missing(p plan, existing queue.Topics) ([]queue.Spec, error) {
	var missing []queue.Spec
	for _, name := range slices.Sorted(maps.Keys(p.topics)) {
		if _, found := existing[name]; found {
			continue
		}
		need := p.topics[name]
		if h.topics.Create == rules.CreateNever {
			return nil, fault.Permanentf("topic %s for table %q does not exist, and topics.create is never; "+
				"create the topic, or set topics.create: admin", name, need.table)
		}
		missing = append(missing, h.spec(name, need))
	}
	return missing, nil
}

func (h *Handler) spec(name string, n need) queue.Spec {
	spec := SpecOf(name, n.rule, h.messages)
	spec.Partitions = cmp.Or(n.pinned.Partitions, spec.Partitions)
	return spec
}

// SpecOf describes the topic that the handler creates for a table with the rule.
func SpecOf(name string, rule rules.Rule, messages config.Messages) queue.Spec {
	spec := queue.Spec{Name: name, Partitions: rule.Partitions, Replication: rule.Replication, Settings: rule.Settings}
	return spec.WithRoom(int(messages.MaxBytes), messages.InsistsOnMaxBytes())
}

func (h *Handler) create(ctx context.Context, specs []queue.Spec) (created []string, appeared queue.Topics, err error) {
	if len(specs) == 0 {
		return nil, nil, nil
	}
	// One partition is proof enough: a topic appears whole, and may be somebody else's.
	wanted := map[string]int32{}
	for _, spec := range specs {
		wanted[spec.Name] = 1
	}
	if h.topics.Create == rules.CreateByBroker {
		created = slices.Sorted(maps.Keys(wanted))
		err = h.queue.AutoCreate(ctx, created)
	} else {
		created, err = h.queue.Create(ctx, specs)
	}
	if err != nil {
		return nil, nil, err
	}
	appeared, err = h.await(ctx, wanted)
	return created, appeared, err
}

func (h *Handler) await(ctx context.Context, partitions map[string]int32) (queue.Topics, error) {
	ctx, cancel := context.WithTimeout(ctx, appearanceWait*time.Duration(1+len(partitions)/100))
	defer cancel()
	return h.queue.AwaitWritable(ctx, partitions)
}

// restore gives a topic that somebody else made again its partitions and settings, and returns it as it then is.
func (h *Handler) restore(ctx context.Context, spec queue.Spec, found queue.Topic) (queue.Topic, error) {
	if h.topics.Create == rules.CreateByAdmin {
		if err := h.queue.Reconfigure(ctx, spec); err != nil {
			return found, err
		}
	}
	wanted := map[string]int32{spec.Name: spec.Partitions}
	if found.Partitions < spec.Partitions {
		if err := h.queue.Grow(ctx, wanted)[spec.Name]; err != nil {
			return found, err
		}
	}
	restored, err := h.await(ctx, wanted)
	return restored[spec.Name], err
}
