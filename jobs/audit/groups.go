package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/wait"
)

// rebalanceWait is how long a group may hide what it consumes before we give up on knowing.
const rebalanceWait = 3 * time.Second

var errRebalancing = errors.New("is rebalancing, which hides its topics")

// reader is one group's part in one topic.
type reader struct {
	// live says that a member subscribes to the topic, or has one of its partitions.
	live bool
	// members names, by partition, the member that has it.
	members map[int32]string
	offsets map[int32]kadm.Offset
	// unread is the time of the oldest message after its offsets. It is looked up only for a Switch.
	unread time.Time
}

// readership holds the groups that have a member or an offset on a topic, by topic and then by group.
type readership map[string]map[string]*reader

func (r readership) of(topic, group string) *reader {
	if r[topic] == nil {
		r[topic] = map[string]*reader{}
	}
	if r[topic][group] == nil {
		r[topic][group] = &reader{members: map[int32]string{}, offsets: map[int32]kadm.Offset{}}
	}
	return r[topic][group]
}

func (r readership) groups(topic string) []string { return slices.Sorted(maps.Keys(r[topic])) }

func (r readership) subscribe(group string, topics []string) {
	for _, topic := range topics {
		r.of(topic, group).live = true
	}
}

func (r readership) assign(group, member, topic string, partitions []int32) {
	r.of(topic, group).live = true
	for _, p := range partitions {
		r[topic][group].members[p] = member
	}
}

// readGroups asks about all groups in bulk. After an error the groups that it returns may not be all.
func (a *Auditor) readGroups(ctx context.Context) (readership, error) {
	if err := kafka.CheckSeesGroups(ctx, a.client); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(rebalanceWait); ; {
		r, err := a.tryGroups(ctx)
		if err == nil || fault.IsPermanent(err) || time.Now().After(deadline) || !wait.For(ctx, pollPause) {
			return r, err
		}
	}
}

func (a *Auditor) tryGroups(ctx context.Context) (readership, error) {
	all, err := a.admin.ListGroups(ctx)
	if err != nil {
		return nil, err
	}
	byType := map[string][]string{}
	for name, group := range all {
		if group.GroupType == "" {
			group.GroupType = "classic"
		}
		byType[group.GroupType] = append(byType[group.GroupType], name)
	}
	r := readership{}
	readers := map[string]func(context.Context, readership, []string) error{
		"classic": a.readClassic, "consumer": a.readConsumers, "share": a.readShares, "streams": a.readStreams,
	}
	for kind, names := range byType {
		if readers[kind] == nil {
			err = cmp.Or(err, fmt.Errorf("group %s is of the unknown type %q", names[0], kind))
		} else {
			err = cmp.Or(err, kafka.NeedsOnGroup(readers[kind](ctx, r, names), "Describe", "*"))
		}
	}
	// Members first: one that commits and leaves in between then shows by its offsets.
	for name, fetched := range a.admin.FetchManyOffsets(ctx, slices.Concat(byType["classic"], byType["consumer"], byType["streams"])...) {
		err = cmp.Or(err, groupFault(name, errors.Join(fetched.Err, fetched.Fetched.Error())))
		fetched.Fetched.Each(func(committed kadm.OffsetResponse) {
			if committed.Err == nil && committed.At >= 0 {
				r.of(committed.Topic, name).offsets[committed.Partition] = committed.Offset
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

func (a *Auditor) readClassic(ctx context.Context, r readership, names []string) error {
	groups, err := a.admin.DescribeGroups(ctx, names...)
	for name, group := range groups {
		err = errors.Join(err, groupFault(name, group.Err))
		if group.ProtocolType != "consumer" {
			continue
		}
		if len(group.Members) > 0 && group.State != "Stable" {
			err = cmp.Or(err, fmt.Errorf("group %s %w", name, errRebalancing))
			continue
		}
		for _, member := range group.Members {
			join, _ := member.Join.AsConsumer()
			r.subscribe(name, join.Topics)
			assigned, _ := member.Assigned.AsConsumer()
			for _, topic := range assigned.Topics {
				r.assign(name, member.MemberID, topic.Topic, topic.Partitions)
			}
		}
	}
	return err
}

func (a *Auditor) readConsumers(ctx context.Context, r readership, names []string) error {
	groups, err := a.admin.DescribeConsumerGroups(ctx, names...)
	for name, group := range groups {
		err = errors.Join(err, groupFault(name, group.Err))
		for _, member := range group.Members {
			r.subscribe(name, slices.Concat(member.SubscribedTopics, member.TargetAssignment.Topics()))
			for _, topic := range member.Assignment.Sorted() {
				r.assign(name, member.MemberID, topic.Topic, topic.Partitions)
			}
		}
	}
	return err
}

func (a *Auditor) readShares(ctx context.Context, r readership, names []string) error {
	groups, err := a.admin.DescribeShareGroups(ctx, names...)
	for name, group := range groups {
		err = errors.Join(err, groupFault(name, group.Err))
		r.subscribe(name, group.SubscribedTopics())
	}
	progress, offsetsErr := a.admin.DescribeShareGroupOffsets(ctx, names...)
	for name, group := range progress {
		err = errors.Join(err, groupFault(name, group.Err))
		group.Offsets.Each(func(o kadm.ShareOffset) {
			r.of(o.Topic, name).offsets[o.Partition] = kadm.Offset{At: max(0, o.StartOffset)}
		})
	}
	return errors.Join(err, offsetsErr)
}

func (a *Auditor) readStreams(ctx context.Context, r readership, names []string) error {
	request := kmsg.NewPtrStreamsGroupDescribeRequest()
	request.Groups = names
	response, err := request.RequestWith(ctx, a.client)
	if err != nil {
		return err
	}
	for _, group := range response.Groups {
		err = errors.Join(err, groupFault(group.Group, kerr.ErrorForCode(group.ErrorCode)))
		if len(group.Members) > 0 && group.Topology != nil {
			for _, part := range group.Topology.Subtopologies {
				r.subscribe(group.Group, part.SourceTopics)
			}
		}
	}
	return err
}
