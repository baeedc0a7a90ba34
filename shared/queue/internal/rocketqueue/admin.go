package rocketqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/rocketmq"
	"binrelay/shared/wait"
)

const (
	routePoll = 25 * time.Millisecond
	// routeWait covers a broker's half-minute between two registrations with the name servers.
	routeWait = 40 * time.Second
	// autoCreatedQueues is what RocketMQ's Java producer asks for.
	autoCreatedQueues = 4
	// defaultLimit is a broker's default maxMessageSize.
	defaultLimit = 4 << 20
)

// inventory is a scene with each topic's parts as the brokers have them. Routes
// lag, and a request to create a topic would silently reshape one that exists.
type inventory struct {
	scene
	parts map[string][]rocketmq.TopicConfig
}

func (c *connection) takeInventory(ctx context.Context) (inventory, error) {
	s, err := c.look(ctx)
	if err != nil {
		return inventory{}, err
	}
	present := s.brokers.Present()
	configs, err := forEach(present, func(b rocketmq.Broker) (map[string]rocketmq.TopicConfig, error) { return c.client.TopicConfigs(ctx, b) })
	parts := map[string][]rocketmq.TopicConfig{}
	for i, broker := range present {
		for name, part := range configs[i] {
			part.Broker = broker.Name
			parts[known(name)] = append(parts[known(name)], part)
		}
	}
	return inventory{s, parts}, err
}

func (c *connection) Create(ctx context.Context, specs []queue.Spec) (created []string, _ error) {
	all, err := c.takeInventory(ctx)
	if err != nil {
		return nil, c.Explain(err)
	}
	wanted := map[string]int32{}
	for _, spec := range specs {
		if len(all.parts[spec.Name]) > 0 {
			continue
		}
		if err := c.extend(ctx, all, spec.Name, spec.Partitions); err != nil {
			return created, c.Explain(fmt.Errorf("create topic %s: %w", stored(spec.Name), err))
		}
		created, wanted[spec.Name] = append(created, spec.Name), spec.Partitions
	}
	// A topic appears on one broker after another, and must not be pinned in between.
	_, err = c.AwaitWritable(ctx, wanted)
	return created, err
}

func (c *connection) Grow(ctx context.Context, partitions map[string]int32) queue.Failures {
	all, err := c.takeInventory(ctx)
	failures := queue.Failures{}
	for name, count := range partitions {
		failure := err
		if failure == nil && len(all.parts[name]) == 0 {
			failure = rocketmq.ErrNoTopic
		}
		if failure == nil {
			failure = c.extend(ctx, all, name, count)
		}
		if failure == nil {
			_, failure = c.AwaitWritable(ctx, map[string]int32{name: count})
		}
		if failure != nil {
			failures[name] = c.Explain(fmt.Errorf("add queues to topic %s: %w", name, failure))
		}
	}
	return failures
}

// extend gives a topic, which need not exist, its pinned queues and at least so many in all. It takes none away.
func (c *connection) extend(ctx context.Context, all inventory, topic string, partitions int32) error {
	parts, queues := map[string]rocketmq.TopicConfig{}, map[string]int32{}
	for _, part := range all.parts[topic] {
		parts[part.Broker] = part
	}
	slots, stamp := all.shapeOf(topic, all.parts[topic]).slots, stampOf(all.parts[topic])
	for _, slot := range slots {
		queues[slot.Broker] = max(queues[slot.Broker], slot.Queue+1)
		if parts[slot.Broker].Broker == "" && !all.isAway(slot) {
			stamp = newStamp() // a pinned part was deleted with its messages, so this is no longer the same topic
		}
	}
	if len(parts) == 0 {
		stamp = newStamp()
	}
	open := slices.DeleteFunc(all.brokers.Present(), func(b rocketmq.Broker) bool {
		return parts[b.Name].Broker != "" && parts[b.Name].Permissions&rocketmq.Writable == 0
	})
	if len(open) == 0 {
		return fault.Permanentf("it is read-only on every broker; give it the permission 6 with mqadmin updateTopicPerm")
	}
	// Small topics begin on different brokers.
	first := crc32.ChecksumIEEE([]byte(topic)) % uint32(len(open))
	open = slices.Concat(open[first:], open[:first])
	for range int(partitions) - len(slots) {
		queues[slices.MinFunc(open, func(a, b rocketmq.Broker) int { return cmp.Compare(queues[a.Name], queues[b.Name]) }).Name]++
	}
	for _, broker := range all.brokers.Present() {
		old, count := parts[broker.Name], queues[broker.Name]
		part := rocketmq.TopicConfig{
			Broker: old.Broker, ReadQueues: max(old.ReadQueues, count), WriteQueues: max(old.WriteQueues, count), Order: old.Order,
			Permissions: cmp.Or(old.Permissions, rocketmq.Readable|rocketmq.Writable), Flags: old.Flags&(1<<stampShift-1) | stamp,
		}
		if count == 0 || part == old {
			continue
		}
		if err := c.client.PutTopic(ctx, broker, stored(topic), part); err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) AutoCreate(ctx context.Context, names []string) error {
	brokers, err := c.client.Brokers(ctx)
	if err != nil {
		return err
	}
	wanted := map[string]int32{}
	for _, name := range names {
		for _, broker := range brokers.Present() {
			if err := c.client.TrySend(ctx, broker, name, autoCreatedQueues); err == nil {
				wanted[name] += autoCreatedQueues
			} else if !errors.Is(err, rocketmq.ErrNoTopic) {
				return c.Explain(err)
			}
		}
		if wanted[name] == 0 {
			return fault.Permanentf("no broker created topic %s, and topics.create is broker; set the brokers' autoCreateTopicEnable=true, or set topics.create: admin", name)
		}
	}
	_, err = c.AwaitWritable(ctx, wanted)
	return err
}

func (c *connection) AwaitWritable(ctx context.Context, partitions map[string]int32) (queue.Topics, error) {
	ctx, cancel := context.WithTimeout(ctx, routeWait)
	defer cancel()
	found := queue.Topics{}
	for awaited := slices.Sorted(maps.Keys(partitions)); len(awaited) > 0; {
		topics, err := c.Describe(ctx, awaited...)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, topics)
		awaited = slices.DeleteFunc(awaited, func(name string) bool { return topics[name].Partitions >= partitions[name] })
		if len(awaited) > 0 && !wait.For(ctx, routePoll) {
			return nil, fmt.Errorf("the name servers do not show %d writable queues of topic %s yet: %w", partitions[awaited[0]], awaited[0], ctx.Err())
		}
	}
	return found, nil
}

func (c *connection) Delete(ctx context.Context, topics queue.Topics, deadline time.Time) queue.Failures {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	all, err := c.takeInventory(ctx)
	failures := queue.Failures{}
	for name, topic := range topics {
		failure := err
		if failure == nil {
			failure = c.delete(ctx, all, topic)
		}
		if failure != nil {
			failures[name] = c.Explain(fmt.Errorf("delete topic %s: %w", stored(name), failure))
		}
	}
	return failures
}

func (c *connection) delete(ctx context.Context, all inventory, topic queue.Topic) error {
	parts := all.parts[topic.Name]
	if stamp := stampOf(parts); stamp != 0 && idOf(stamp) != topic.ID {
		return nil // a later topic has its name
	}
	if slices.ContainsFunc(topic.Queues.Slots(), all.isAway) {
		return errors.New("one of its brokers is away")
	}
	// Only the first refusal leaves the topic as it was, so a later one loses its kind and is not permanent.
	for i, part := range parts {
		if err := c.client.DeleteTopic(ctx, all.brokers[part.Broker], stored(topic.Name)); err != nil && i == 0 {
			return err
		} else if err != nil {
			return errors.New("it is deleted on some brokers only: " + err.Error())
		}
	}
	for {
		if err := c.client.DeleteRoute(ctx, all.brokers.Present()[0].Cluster, stored(topic.Name)); err != nil {
			return errors.New("the brokers have deleted it, but a name server has not: " + err.Error())
		}
		// A registration that was under way brings the route back.
		if now, err := c.withPins(nil).Describe(ctx, topic.Name); err != nil || now[topic.Name].ID != topic.ID {
			return err
		}
		wait.For(ctx, routePoll)
	}
}

// Settings gives none, since a RocketMQ topic has none of Kafka's.
func (c *connection) Settings(context.Context, []string, ...string) (map[string]map[string]string, error) {
	return map[string]map[string]string{}, nil
}

// Configure has nothing to set: the configuration refuses topics.settings, and the brokers have one limit for all topics.
func (c *connection) Configure(context.Context, map[string]map[string]string) queue.Failures {
	return nil
}

func (c *connection) Reconfigure(context.Context, queue.Spec) error { return nil }

func (c *connection) Limits(ctx context.Context, topics []string) (map[string]int, error) {
	brokers, err := c.client.Brokers(ctx)
	if err != nil {
		return nil, c.Explain(err)
	}
	limit, err := c.limit(ctx, brokers)
	limits := map[string]int{}
	for _, topic := range topics {
		limits[topic] = limit
	}
	return limits, c.Explain(err)
}

// limit is the least maxMessageSize among the brokers. One that does not tell it is taken to have the default.
func (c *connection) limit(ctx context.Context, brokers rocketmq.Brokers) (int, error) {
	limits, err := forEach(brokers.Present(), func(broker rocketmq.Broker) (int, error) {
		settings, err := c.client.BrokerConfig(ctx, broker)
		if errors.As(err, new(*rocketmq.RefusalError)) && !errors.Is(err, rocketmq.ErrLogin) {
			err = nil
		}
		limit, _ := strconv.Atoi(settings["maxMessageSize"])
		return cmp.Or(limit, defaultLimit), err
	})
	const headerRoom = 256 << 10
	return min(slices.Min(limits), rocketmq.MaxFrameBytes-headerRoom), err
}

func (c *connection) Append(ctx context.Context, topic string, value []byte) (int64, error) {
	s, topics, err := c.describe(ctx, []string{topic})
	if err == nil && topics[topic].Partitions == 0 {
		err = fmt.Errorf("write to topic %s: %w", stored(topic), rocketmq.ErrNoTopic)
	}
	if err != nil {
		return 0, c.Explain(err)
	}
	offset, err := appendReadable(ctx, c.client, queueAt(s.brokers, topic, topics[topic].Queues.Slots()[0]), value)
	return offset, c.Explain(err)
}

func queueAt(brokers rocketmq.Brokers, topic string, slot change.Slot) rocketmq.Queue {
	return rocketmq.Queue{Topic: stored(topic), Broker: brokers.Named(slot.Broker), ID: slot.Queue}
}
