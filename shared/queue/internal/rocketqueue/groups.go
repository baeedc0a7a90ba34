package rocketqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/queue"
	"binrelay/shared/rocketmq"
)

// Readership names no members: only the consumers know which of them has a queue.
func (c *connection) Readership(ctx context.Context) (queue.Readership, error) {
	readers := queue.Readership{}
	s, topics, err := c.describe(ctx, nil)
	if err != nil {
		return readers, c.Explain(err)
	}
	// A broker that is away may have the only sign of a group.
	for _, topic := range topics {
		for _, slot := range topic.Queues.Slots() {
			err = cmp.Or(err, s.brokers.Named(slot.Broker).CheckPresent())
		}
	}
	for _, broker := range s.brokers.Present() {
		err = errors.Join(err, c.addReaders(ctx, readers, broker, topics))
	}
	return readers, c.Explain(err)
}

func (c *connection) addReaders(ctx context.Context, readers queue.Readership, broker rocketmq.Broker, topics queue.Topics) error {
	all, err := c.client.GroupOffsets(ctx, broker)
	if err != nil {
		return fmt.Errorf("list the groups' offsets: %w", err)
	}
	for _, offsets := range all {
		name := known(offsets.Topic)
		subscription, slots := readers.Add(name, offsets.Group), topics[name].Queues.Slots()
		for id, at := range offsets.ByQueue {
			if number := int32(slices.Index(slots, change.Slot{Broker: broker.Name, Queue: id})); number >= 0 {
				subscription.Offsets[number] = queue.Offset{Topic: name, Partition: number, At: at}
			}
		}
	}
	subscribers, err := c.client.Subscribers(ctx, broker)
	if err != nil {
		return fmt.Errorf("list the groups' members: %w", err)
	}
	for topic, groups := range subscribers {
		for _, group := range groups {
			readers.Add(known(topic), group).Live = true
		}
	}
	return nil
}

// CheckSeesGroups has nothing to check, since a broker lists all groups or refuses.
func (c *connection) CheckSeesGroups(context.Context) error { return nil }

func (c *connection) CommitOffsets(ctx context.Context, group string, offsets []queue.Offset) error {
	var names []string
	for _, offset := range offsets {
		names = append(names, offset.Topic)
	}
	s, topics, err := c.describe(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
	if err != nil {
		return c.Explain(err)
	}
	group = strings.ReplaceAll(group, ".", "_") // a group's name has a topic's rules, and apply's default has dots
	_, err = forEach(offsets, func(offset queue.Offset) (none struct{}, _ error) {
		slots := topics[offset.Topic].Queues.Slots()
		if int(offset.Partition) >= len(slots) {
			return none, fmt.Errorf("topic %s has no partition %d", offset.Topic, offset.Partition)
		}
		return none, c.client.SetGroupOffset(ctx, group, queueAt(s.brokers, offset.Topic, slots[offset.Partition]), offset.At)
	})
	if err != nil {
		return c.Explain(fmt.Errorf("set the offsets of group %s: %w", group, err))
	}
	return nil
}
