package rocketmq

import (
	"context"
	"strings"
)

// GroupOffsets is where a consumer group goes on reading one topic's queues on one broker.
type GroupOffsets struct {
	Topic, Group string
	ByQueue      map[int32]int64
}

// GroupOffsets returns all that a broker has stored for the namespace's topics.
func (c *Client) GroupOffsets(ctx context.Context, broker Broker) ([]GroupOffsets, error) {
	listed, err := decode[struct {
		Offsets map[string]map[int32]int64 `json:"offsetTable"`
	}](c.askBroker(ctx, broker, request{code: getGroupOffsets}))
	var all []GroupOffsets
	for key, offsets := range listed.Offsets {
		qualified, group, _ := strings.Cut(key, "@")
		if topic, ours := c.unqualify(qualified); ours {
			all = append(all, GroupOffsets{topic, strings.TrimPrefix(group, c.qualify("")), offsets})
		}
	}
	return all, err
}

// Subscribers returns, by topic, the groups that have a member connected to the broker.
func (c *Client) Subscribers(ctx context.Context, broker Broker) (map[string][]string, error) {
	listed, err := decode[struct {
		Groups map[string]struct{} `json:"subscriptionGroupTable"`
	}](c.askBroker(ctx, broker, request{code: getGroups, right: "List", subject: "all groups"}))
	subscribers := map[string][]string{}
	for group := range listed.Groups {
		members, err := decode[struct {
			Topics map[string]struct{} `json:"subscriptionTable"`
		}](c.askBroker(ctx, broker, request{code: getGroupMembers, fields: fields{"consumerGroup": group}, subject: "group " + group}))
		if err != nil && !hasCode(err, codeNotOnline) {
			return nil, err
		}
		for qualified := range members.Topics {
			if topic, ours := c.unqualify(qualified); ours {
				subscribers[topic] = append(subscribers[topic], strings.TrimPrefix(group, c.qualify("")))
			}
		}
	}
	return subscribers, err
}

// SetGroupOffset stores where a group goes on reading a queue.
func (c *Client) SetGroupOffset(ctx context.Context, group string, queue Queue, offset int64) error {
	group = c.qualify(group)
	r := c.aboutQueue(setGroupOffset, "Sub", queue, fields{"consumerGroup": group, "commitOffset": itoa(offset)})
	r.subject += " and on group " + group
	_, err := c.askBroker(ctx, queue.Broker, r)
	if hasCode(err, codeNoGroup) {
		_, _ = c.pull(ctx, group, queue, offset, 1) // which creates the group, unless the broker forbids that
		_, err = c.askBroker(ctx, queue.Broker, r)
	}
	return err
}
