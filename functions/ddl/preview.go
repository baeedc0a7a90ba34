package ddl

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/kafka"
)

// Preview answers as Provision would, and changes nothing. Created names the topics that are
// missing; their placements have no id, and the size and limit that they would be created with.
func (h *Handler) Preview(ctx context.Context, order change.Order) (change.Provision, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := h.preview(ctx, order)
	return result, kafka.Explain(h.cluster, err)
}

func (h *Handler) preview(ctx context.Context, order change.Order) (change.Provision, error) {
	p, existing, err := h.plan(ctx, order)
	if err != nil {
		return change.Provision{}, err
	}
	maps.DeleteFunc(existing, func(name string, topic kadm.TopicDetail) bool {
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
	limits, err := h.limits(ctx, existing.Names())
	if err != nil {
		return change.Provision{}, err
	}
	var created []string
	for _, spec := range missing {
		topic := kadm.TopicDetail{Topic: spec.Name, Partitions: kadm.PartitionDetails{}}
		for partition := range spec.Partitions {
			topic.Partitions[partition] = kadm.PartitionDetail{}
		}
		existing[spec.Name], created = topic, append(created, spec.Name)
		limits[spec.Name], _ = strconv.Atoi(spec.Settings[maxBytesSetting]) // the broker would refuse any other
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
