package ddl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

const (
	// autoCreationWait is how long a broker may take before we conclude that it never will.
	autoCreationWait = 10 * time.Second
	// appearanceWait is added up for every hundred topics.
	appearanceWait = 15 * time.Second
)

// carryOut makes every topic of the plan writable, brings existing up to date,
// and returns the names of the topics that it created.
func (h *Handler) carryOut(ctx context.Context, p plan, existing kadm.TopicDetails) ([]string, error) {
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
		if need.replaced(existing[name]) && !madeToSpec {
			if err := h.restore(ctx, h.spec(name, need), existing[name]); err != nil {
				return nil, fmt.Errorf("restore topic %s, which was deleted and made again: %w", name, err)
			}
		}
	}
	return created, nil
}

func (h *Handler) missing(p plan, existing kadm.TopicDetails) ([]kafka.Spec, error) {
	var missing []kafka.Spec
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

func (h *Handler) spec(name string, n need) kafka.Spec {
	settings := map[string]string{maxBytesSetting: strconv.Itoa(h.maxBytes + kafka.BatchOverhead)}
	maps.Copy(settings, n.rule.Settings)
	return kafka.Spec{
		Name:        name,
		Partitions:  cmp.Or(n.pinned.Partitions, n.rule.Partitions),
		Replication: n.rule.Replication,
		Settings:    settings,
	}
}

func (h *Handler) create(ctx context.Context, specs []kafka.Spec) (created []string, appeared kadm.TopicDetails, err error) {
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
		err = h.triggerAutoCreation(ctx, created)
	} else {
		created, err = kafka.Create(ctx, h.client, specs)
	}
	if err != nil {
		return nil, nil, err
	}
	appeared, err = h.await(ctx, wanted)
	return created, appeared, err
}

func (h *Handler) await(ctx context.Context, partitions map[string]int32) (kadm.TopicDetails, error) {
	ctx, cancel := context.WithTimeout(ctx, appearanceWait*time.Duration(1+len(partitions)/100))
	defer cancel()
	return kafka.AwaitWritable(ctx, h.client, partitions)
}

// triggerAutoCreation is the one request of ours that lets the broker create topics.
func (h *Handler) triggerAutoCreation(ctx context.Context, names []string) error {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = true
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	for deadline := time.Now().Add(autoCreationWait); ; {
		response, err := request.RequestWith(ctx, h.client)
		if err != nil {
			return fmt.Errorf("ask the broker to create topics: %w", err)
		}
		slices.SortFunc(response.Topics, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(*a.Topic, *b.Topic) })
		absent := slices.IndexFunc(response.Topics, func(t kmsg.MetadataResponseTopic) bool { return len(t.Partitions) == 0 })
		if absent < 0 {
			return nil
		}
		if topic := response.Topics[absent]; topic.ErrorCode == kerr.TopicAuthorizationFailed.Code {
			return kafka.Needs(kerr.TopicAuthorizationFailed, "Create and Write", *topic.Topic)
		}
		if time.Now().After(deadline) {
			return fault.Permanentf("the broker did not create topic %s, and topics.create is broker; "+
				"set the broker's auto.create.topics.enable=true, or set topics.create: admin", *response.Topics[absent].Topic)
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// restore gives a pinned topic that somebody else made again its partitions and settings.
func (h *Handler) restore(ctx context.Context, spec kafka.Spec, found kadm.TopicDetail) error {
	if h.topics.Create == rules.CreateByAdmin {
		if err := kafka.Configure(ctx, h.client, map[string]map[string]string{spec.Name: spec.Settings})[spec.Name]; err != nil {
			return err
		}
	}
	if len(found.Partitions) >= int(spec.Partitions) {
		return nil
	}
	return kafka.Grow(ctx, h.client, map[string]int32{spec.Name: spec.Partitions})[spec.Name]
}
