package ddl

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
)

// Preview answers as Provision would, and changes nothing. Created names the topics that are
// missing; their placements have no id, and the size and limit that they would be created with.
func (h *Handler) Preview(ctx context.Context, order change.Order) (change.Provision, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := h.pinned(order.Pins).preview(ctx, order)
	return result, h.queue.Explain(err)
}

func (h *Handler) preview(ctx context.Context, order change.Order) (change.Provision, error) {
	p, existing, err := h.plan(ctx, order)
	if err != nil {
		return change.Provision{}, err
	}
	maps.DeleteFunc(existing, func(name string, topic queue.Topic) bool {
		_, needed := p.topics[name]
		return !needed || p.retired.has(topic)
	})
	missing, err := h.missing(p, existing)
	if err != nil {
		return change.Provision{}, err
	}
	if err := h.shareCounts(ctx, &p, p.adopted(existing, nil)); err != nil {
		return change.Provision{}, err
	}
	limits, err := h.queue.Limits(ctx, existing.Names())
	if err != nil {
		return change.Provision{}, err
	}
	var created []string
	for _, spec := range missing {
		existing[spec.Name], created = queue.Topic{Name: spec.Name, Partitions: spec.Partitions}, append(created, spec.Name)
		limits[spec.Name], _ = strconv.Atoi(cmp.Or(spec.Settings[queue.MaxBytesSetting], spec.Preferred[queue.MaxBytesSetting])) // the broker would refuse any other
	}
	result, err := p.result(existing, limits)
	result.Created = created
	for i, placement := range result.Placements {
		if slices.Contains(created, placement.Topic) {
			result.Placements[i].TopicID = ""
		}
	}
	return result, err
}

// Preview is Handler.Preview for a command that asks once.
func Preview(ctx context.Context, pipeline config.Pipeline, order change.Order) (change.Provision, error) {
	h, err := New(pipeline)
	if err != nil {
		return change.Provision{}, err
	}
	defer h.Close()
	return h.Preview(ctx, order)
}
