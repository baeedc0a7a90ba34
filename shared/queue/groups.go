package queue

import (
	"context"
	"maps"
	"slices"
)

// Groups tells who reads which topics.
type Groups interface {
	// Readership asks about all consumer groups in bulk. With an error it returns the groups that it could see.
	Readership(context.Context) (Readership, error)
	// CheckSeesGroups fails if Readership may silently leave groups out, for lack of a right.
	CheckSeesGroups(context.Context) error
	// CommitOffsets sets offsets of a group that has no members.
	CommitOffsets(ctx context.Context, group string, offsets []Offset) error
}

// Offset is where a group goes on reading in one partition.
type Offset struct {
	Topic     string
	Partition int32
	At        int64
	// Metadata is what the consumer stored with the offset.
	Metadata string
}

// Subscription is one group's part in one topic.
type Subscription struct {
	// Live says that a member subscribes to the topic, or has one of its partitions.
	Live bool
	// Members names, by partition, the member that has it.
	Members map[int32]string
	Offsets map[int32]Offset
}

// Readership has the groups with a member or an offset on a topic, by topic and then by group.
type Readership map[string]map[string]*Subscription

// Add returns the group's subscription to the topic, and adds it if it is new.
func (r Readership) Add(topic, group string) *Subscription {
	if r[topic] == nil {
		r[topic] = map[string]*Subscription{}
	}
	if r[topic][group] == nil {
		r[topic][group] = &Subscription{Members: map[int32]string{}, Offsets: map[int32]Offset{}}
	}
	return r[topic][group]
}

// Groups names a topic's groups, in order.
func (r Readership) Groups(topic string) []string { return slices.Sorted(maps.Keys(r[topic])) }
