package rocketqueue

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/queue"
	"binrelay/shared/rocketmq"
	"binrelay/shared/rules"
)

// RocketMQ has no topic ids. So a topic that we create gets a random stamp, in bits of its flags that RocketMQ does not use.
const (
	stampShift, stampBits = 8, 23
	// unstamped is the id of another program's topic.
	unstamped = "none"
)

func newStamp() int32 { return (1 + rand.Int32N(1<<stampBits-1)) << stampShift }

func stampOf(parts []rocketmq.TopicConfig) (stamp int32) {
	for _, part := range parts {
		stamp = max(stamp, part.Flags>>stampShift<<stampShift)
	}
	return stamp
}

func idOf(stamp int32) string {
	if stamp == 0 {
		return unstamped
	}
	return strconv.Itoa(int(stamp >> stampShift))
}

// scene is the brokers and the pins, as one call sees them.
type scene struct {
	brokers rocketmq.Brokers
	// pins has one for each topic: one in use rather than a retired one, and the one with most partitions.
	pins map[string]change.Pin
}

func (c *connection) look(ctx context.Context) (scene, error) {
	pins, err := c.pins(ctx)
	if err != nil {
		return scene{}, err
	}
	s := scene{pins: map[string]change.Pin{}}
	for _, pin := range pins {
		if pin.Routing != nil {
			continue // only its branches have topics
		}
		other, met := s.pins[pin.Topic]
		if !met || other.Retired && !pin.Retired || other.Retired == pin.Retired && pin.Partitions > other.Partitions {
			s.pins[pin.Topic] = pin
		}
	}
	s.brokers, err = c.client.Brokers(ctx)
	return s, err
}

func (s scene) isAway(slot change.Slot) bool { return s.brokers[slot.Broker].Address == "" }

// shape is a topic's partitions, in order.
type shape struct {
	id string
	// slots begins with the pinned ones. The topic has the first so many, or they are on a broker that is away.
	slots []change.Slot
	whole int
}

// shapeOf numbers a topic's queues: the pinned ones first, and the others as RocketMQ's clients list them.
func (s scene) shapeOf(topic string, parts []rocketmq.TopicConfig) shape {
	parts = slices.DeleteFunc(parts, func(part rocketmq.TopicConfig) bool { return s.brokers[part.Broker].Name == "" }) // another cluster's
	stamp, pin := stampOf(parts), s.pins[topic]
	found := shape{id: idOf(stamp)}
	if stamp == 0 {
		found.id = cmp.Or(pin.TopicID, found.id) // mqadmin updateTopic clears the stamp
	}
	if !pin.Retired || pin.TopicID == found.id && len(parts) > 0 {
		found.slots = pin.Queues.Slots()
	}
	pinned, queues := map[change.Slot]bool{}, map[string]int32{}
	for _, slot := range found.slots {
		pinned[slot] = true
	}
	for _, part := range parts {
		queues[part.Broker] = part.WriteQueues
		for id := int32(0); id < part.WriteQueues && part.Permissions&rocketmq.Writable != 0; id++ {
			if slot := (change.Slot{Broker: part.Broker, Queue: id}); !pinned[slot] {
				found.slots = append(found.slots, slot)
			}
		}
	}
	for _, slot := range found.slots {
		if slot.Queue >= queues[slot.Broker] && !s.isAway(slot) {
			break
		}
		found.whole++
	}
	if len(parts) == 0 && !slices.ContainsFunc(found.slots, s.isAway) {
		found.id = ""
	}
	return found
}

func (c *connection) Describe(ctx context.Context, names ...string) (queue.Topics, error) {
	_, topics, err := c.describe(ctx, names)
	return topics, c.Explain(err)
}

// describe takes a pinned topic as existing while one of its brokers is away, so that nobody makes it again elsewhere.
func (c *connection) describe(ctx context.Context, names []string) (scene, queue.Topics, error) {
	s, err := c.look(ctx)
	if err == nil && len(names) == 0 {
		names, err = c.allNames(ctx, s)
	}
	if err != nil {
		return s, nil, err
	}
	routes, err := forEach(names, func(name string) ([]rocketmq.TopicConfig, error) { return c.client.Route(ctx, stored(name)) })
	if err != nil {
		return s, nil, err
	}
	topics := queue.Topics{}
	for i, name := range names {
		found := s.shapeOf(name, routes[i])
		if found.id == "" {
			continue
		}
		t := queue.Topic{Name: name, ID: found.id, Partitions: int32(found.whole), Queues: change.LayoutOf(found.slots)}
		for _, slot := range found.slots {
			if s.isAway(slot) {
				t.Away = slot.Broker
			}
			copies := max(1, s.brokers[slot.Broker].Copies)
			t.MinReplicas, t.MaxReplicas = min(cmp.Or(t.MinReplicas, copies), copies), max(t.MaxReplicas, copies)
		}
		topics[name] = t
	}
	return s, topics, nil
}

// allNames leaves out the topics that brokers make for themselves.
func (c *connection) allNames(ctx context.Context, s scene) ([]string, error) {
	listed, err := c.client.Topics(ctx)
	names := map[string]bool{}
	for _, name := range listed {
		if name = known(name); name != stored(name) || rules.RocketMQNaming(len(name)).Check(name) == nil {
			names[name] = true
		}
	}
	for _, broker := range s.brokers {
		delete(names, broker.Name)
		delete(names, broker.Cluster)
		delete(names, broker.Cluster+"_REPLY_TOPIC")
	}
	for name := range s.pins {
		names[name] = true
	}
	return slices.Collect(maps.Keys(names)), err
}
