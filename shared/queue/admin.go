package queue

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"binrelay/shared/change"
)

// Admin manages topics. Settings go by Kafka's names.
type Admin interface {
	// Describe returns those of the named topics that exist, or with no names all topics.
	Describe(ctx context.Context, names ...string) (Topics, error)
	// Create returns the names of the topics that did not exist before.
	Create(context.Context, []Spec) ([]string, error)
	// AutoCreate has the brokers create topics with their own defaults. No other request makes them do so.
	AutoCreate(ctx context.Context, names []string) error
	// AwaitWritable waits until each topic can be written in at least the given number of partitions.
	AwaitWritable(ctx context.Context, partitions map[string]int32) (Topics, error)
	// Grow raises each topic's partitions to the given count, and waits until they can be written.
	Grow(ctx context.Context, partitions map[string]int32) Failures
	// Delete spares a later topic of the same name, sends no request after the deadline,
	// and waits until the topics are gone. A permanent failure has left its topic as it was.
	Delete(ctx context.Context, topics Topics, deadline time.Time) Failures
	// Settings returns, by topic, the values that are in force.
	Settings(ctx context.Context, topics []string, keys ...string) (map[string]map[string]string, error)
	// Configure sets some settings of each topic, and leaves its others alone.
	Configure(ctx context.Context, settings map[string]map[string]string) Failures
	// Reconfigure gives an existing topic the settings that Create would have given it.
	Reconfigure(context.Context, Spec) error
	// Append stores one value in a topic's first partition, outside any transaction, and returns its offset.
	// The value may be stored twice.
	Append(ctx context.Context, topic string, value []byte) (int64, error)
	// Limits returns, by topic, the most bytes that it takes at once.
	Limits(ctx context.Context, topics []string) (map[string]int, error)
}

// Ensure creates the topic if it is missing, and then waits until it can be written.
func Ensure(ctx context.Context, admin Admin, spec Spec) error {
	existing, err := admin.Describe(ctx, spec.Name)
	if err != nil || len(existing) > 0 {
		return err
	}
	if _, err = admin.Create(ctx, []Spec{spec}); err == nil {
		_, err = admin.AwaitWritable(ctx, map[string]int32{spec.Name: spec.Partitions})
	}
	return err
}

// Topic is a topic as it was when it was described.
type Topic struct {
	Name string
	// ID tells the topic from an earlier one of that name.
	ID         string
	Partitions int32
	// Queues says where the partitions lie, on a queue that needs that in a pin.
	Queues change.Layout
	// Away names a broker that has some of the pinned Queues, and is away.
	Away string
	// NoID says that the cluster has no such ids, so that ID is the same for every topic.
	NoID bool
	// MinReplicas and MaxReplicas differ only if the partitions do.
	MinReplicas, MaxReplicas int
}

// Topics holds topics by name.
type Topics map[string]Topic

// Has reports whether the named topic is among them.
func (t Topics) Has(name string) bool { return t[name].Name != "" }

// Names lists the topics in order.
func (t Topics) Names() []string { return slices.Sorted(maps.Keys(t)) }

// Spec describes a topic to create.
type Spec struct {
	Name       string
	Partitions int32
	// Replication leaves the choice to the broker when it is 0.
	Replication int16
	// Settings must all be granted.
	Settings map[string]string
	// Preferred are asked for too, unless Settings has their keys. If the cluster refuses one,
	// the topic gets the cluster's default, or for max.message.bytes a smaller size.
	Preferred map[string]string
}

// MaxBytesSetting limits the record batches of a topic.
const MaxBytesSetting = "max.message.bytes"

// WithRoom returns the spec with room for messages of the given size, unless its Settings say otherwise.
// If the caller does not insist, the cluster may grant less.
func (s Spec) WithRoom(maxBytes int, insist bool) Spec {
	room := map[string]string{MaxBytesSetting: strconv.Itoa(maxBytes + change.RecordOverhead)}
	if insist {
		maps.Copy(room, s.Settings)
		s.Settings = room
	} else {
		maps.Copy(room, s.Preferred)
		s.Preferred = room
	}
	return s
}

// Failures holds, by topic, why a request in bulk failed for it.
type Failures = map[string]error
