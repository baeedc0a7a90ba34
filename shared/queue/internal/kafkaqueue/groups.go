package kafkaqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/kafka"
	"binrelay/shared/queue"
)

func (c *connection) CheckSeesGroups(ctx context.Context) error {
	return kafka.CheckSeesGroups(ctx, c.client)
}

func (c *connection) CommitOffsets(ctx context.Context, group string, offsets []queue.Offset) error {
	var converted kadm.Offsets
	for _, o := range offsets {
		converted.Add(kadm.Offset{Topic: o.Topic, Partition: o.Partition, At: o.At, LeaderEpoch: -1, Metadata: o.Metadata})
	}
	return kafka.NeedsOnGroup(kadm.NewClient(c.client).CommitAllOffsets(ctx, group, converted), "Read", group)
}

func (c *connection) Readership(ctx context.Context) (queue.Readership, error) {
	all, err := kadm.NewClient(c.client).ListGroups(ctx)
	if err != nil {
		return nil, err
	}
	byType := map[string][]string{}
	for name, group := range all {
		kind := cmp.Or(group.GroupType, "classic")
		byType[kind] = append(byType[kind], name)
	}
	r := queue.Readership{}
	readers := map[string]func(context.Context, queue.Readership, []string) error{
		"classic": c.readClassic, "consumer": c.readConsumers, "share": c.readShares, "streams": c.readStreams,
	}
	for kind, names := range byType {
		if readers[kind] == nil {
			err = cmp.Or(err, fmt.Errorf("group %s is of the unknown type %q", names[0], kind))
		} else {
			err = cmp.Or(err, kafka.NeedsOnGroup(readers[kind](ctx, r, names), "Describe", "*"))
		}
	}
	// Members first: one that commits and leaves in between then shows by its offsets.
	for name, fetched := range kadm.NewClient(c.client).FetchManyOffsets(ctx, slices.Concat(byType["classic"], byType["consumer"], byType["streams"])...) {
		err = cmp.Or(err, groupFault(name, errors.Join(fetched.Err, fetched.Fetched.Error())))
		fetched.Fetched.Each(func(committed kadm.OffsetResponse) {
			if committed.Err == nil && committed.At >= 0 {
				r.Add(committed.Topic, name).Offsets[committed.Partition] = queue.Offset{
					Topic: committed.Topic, Partition: committed.Partition, At: committed.At, Metadata: committed.Metadata,
				}
			}
		})
	}
	return r, err
}

// groupFault overlooks a group that was deleted after it was listed.
func groupFault(group string, err error) error {
	if err == nil || errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return fmt.Errorf("group %s: %w", group, err)
}

func (c *connection) readClassic(ctx context.Context, r queue.Readership, names []string) error {
	groups, err := kadm.NewClient(c.client).DescribeGroups(ctx, names...)
	for name, group := range groups {
		err = errors.Join(err, groupFault(name, group.Err))
		if group.ProtocolType != "consumer" {
			continue
		}
		if len(group.Members) > 0 && group.State != "Stable" {
			err = cmp.Or(err, fmt.Errorf("group %s is rebalancing, which hides its topics", name))
			continue
		}
		for _, member := range group.Members {
			join, _ := member.Join.AsConsumer()
			subscribe(r, name, join.Topics)
			assigned, _ := member.Assigned.AsConsumer()
			for _, topic := range assigned.Topics {
				assign(r, name, member.MemberID, topic.Topic, topic.Partitions)
			}
		}
	}
	return err
}

func (c *connection) readConsumers(ctx context.Context, r queue.Readership, names []string) error {
	groups, err := kadm.NewClient(c.client).DescribeConsumerGroups(ctx, names...)
	for name, group := range groups {
		err = errors.Join(err, groupFault(name, group.Err))
		for _, member := range group.Members {
			subscribe(r, name, slices.Concat(member.SubscribedTopics, member.TargetAssignment.Topics()))
			for _, topic := range member.Assignment.Sorted() {
				assign(r, name, member.MemberID, topic.Topic, topic.Partitions)
			}
		}
	}
	return err
}

func (c *connection) readShares(ctx context.Context, r queue.Readership, names []string) error {
	groups, err := kadm.NewClient(c.client).DescribeShareGroups(ctx, names...)
	for name, group := range groups {
		err = errors.Join(err, groupFault(name, group.Err))
		subscribe(r, name, group.SubscribedTopics())
	}
	progress, offsetsErr := kadm.NewClient(c.client).DescribeShareGroupOffsets(ctx, names...)
	for name, group := range progress {
		err = errors.Join(err, groupFault(name, group.Err))
		group.Offsets.Each(func(o kadm.ShareOffset) {
			r.Add(o.Topic, name).Offsets[o.Partition] = queue.Offset{Topic: o.Topic, Partition: o.Partition, At: max(0, o.StartOffset)}
		})
	}
	return errors.Join(err, offsetsErr)
}

func (c *connection) readStreams(ctx context.Context, r queue.Readership, names []string) error {
	request := kmsg.NewPtrStreamsGroupDescribeRequest()
	request.Groups = names
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return err
	}
	for _, group := range response.Groups {
		err = errors.Join(err, groupFault(group.Group, kerr.ErrorForCode(group.ErrorCode)))
		if len(group.Members) > 0 && group.Topology != nil {
			for _, part := range group.Topology.Subtopologies {
				subscribe(r, group.Group, part.SourceTopics)
			}
		}
	}
	return err
}

func subscribe(r queue.Readership, group string, topics []string) {
	for _, topic := range topics {
		r.Add(topic, group).Live = true
	}
}

func assign(r queue.Readership, group, member, topic string, partitions []int32) {
	r.Add(topic, group).Live = true
	for _, p := range partitions {
		r[topic][group].Members[p] = member
	}
}
