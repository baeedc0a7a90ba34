package rig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"binrelay/shared/rocketmq"
	"binrelay/tests/assert"
)

// queuesOf lists the queues of the topics that start with prefix, by topic, broker and id. It asks the brokers, since routes lag.
func queuesOf(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers, prefix string) (map[string][]rocketmq.Queue, error) {
	queues := map[string][]rocketmq.Queue{}
	for _, broker := range brokers.Present() {
		topics, err := client.TopicConfigs(ctx, broker)
		if err != nil {
			return nil, err
		}
		for name, topic := range topics {
			for id := int32(0); id < topic.ReadQueues && strings.HasPrefix(name, prefix); id++ {
				queues[name] = append(queues[name], rocketmq.Queue{Topic: name, Broker: broker, ID: id})
			}
		}
	}
	return queues, nil
}

// Read returns the messages of all topics that start with topicPrefix, on the brokers that are there. They are ordered
// by topic, broker, queue and offset, and Partition counts a topic's queues in that order, as RocketMQ's clients do.
func (r *RocketMQ) Read(tb testing.TB, topicPrefix string) (records []Record) {
	tb.Helper()
	r.Do(tb, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) error {
		records = nil
		queues, err := queuesOf(ctx, client, brokers, topicPrefix)
		for _, topic := range slices.Sorted(maps.Keys(queues)) {
			for number, queue := range queues[topic] {
				if records, err = appendQueue(ctx, client, records, queue, int32(number)); err != nil {
					return err
				}
			}
		}
		return err
	})
	return records
}

func appendQueue(ctx context.Context, client *rocketmq.Client, records []Record, queue rocketmq.Queue, number int32) ([]Record, error) {
	const atOnce = 32
	for from := int64(0); ; {
		messages, next, err := client.Read(ctx, queue, from, atOnce)
		if err != nil || next == from {
			return records, err
		}
		for _, m := range messages {
			record := Record{
				Topic: queue.Topic, Partition: number, Queue: fmt.Sprintf("%s:%d", queue.Broker.Name, queue.ID),
				Offset: m.Offset, Time: m.Stored, Value: m.Body, Headers: map[string]string{},
			}
			for name, value := range m.Properties.All() {
				record.Headers[name] = string(value)
				if name == rocketmq.KeysProperty {
					record.Key = value
				}
			}
			records = append(records, record)
		}
		from = next
	}
}

// Topics returns the number of queues of each topic that starts with prefix.
func (r *RocketMQ) Topics(tb testing.TB, prefix string) map[string]int {
	tb.Helper()
	counts := map[string]int{}
	r.Do(tb, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) error {
		queues, err := queuesOf(ctx, client, brokers, prefix)
		for name := range queues {
			counts[name] = len(queues[name])
		}
		return err
	})
	return counts
}

// CreateTopic gives a topic so many queues on every broker, as mqadmin updateTopic does, and waits for its route.
func (r *RocketMQ) CreateTopic(tb testing.TB, name string, queues int32) {
	tb.Helper()
	part := rocketmq.TopicConfig{ReadQueues: queues, WriteQueues: queues, Permissions: rocketmq.Readable | rocketmq.Writable}
	r.Do(tb, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) (err error) {
		for _, broker := range brokers.Present() {
			err = errors.Join(err, client.PutTopic(ctx, broker, name, part))
		}
		return err
	})
	r.Do(tb, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) error {
		route, err := client.Route(ctx, name)
		if route = slices.DeleteFunc(route, func(c rocketmq.TopicConfig) bool { return c.WriteQueues != queues }); len(route) < len(brokers.Present()) {
			return errors.Join(errors.New("the route is not whole"), err)
		}
		return nil
	})
}

// DeleteTopics deletes the topics that start with prefix.
func (r *RocketMQ) DeleteTopics(tb testing.TB, prefix string) {
	tb.Helper()
	for name := range r.Topics(tb, prefix) {
		r.Do(tb, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) (err error) {
			for _, broker := range brokers.Present() {
				err = errors.Join(err, client.DeleteTopic(ctx, broker, name))
			}
			return errors.Join(err, client.DeleteRoute(ctx, brokers.Present()[0].Cluster, name))
		})
	}
}

// attach leaves the topics to end with the cluster, which no other test binary uses.
func (r *RocketMQ) attach(p *Pipeline) {
	p.separator = "_"
	settings := r.Settings()
	p.Configure(fmt.Sprintf("rocketmq: {name_servers: [%q], namespace: %q, access_key: %q, secret_key: %q}",
		r.NameServer.Addr, r.namespace, settings.AccessKey, string(settings.SecretKey)))
}

// Admin runs a command of mqadmin as the administrator, and returns what it printed.
func (r *RocketMQ) Admin(tb testing.TB, args ...string) string {
	tb.Helper()
	home := r.NameServer.dir
	out, err := r.java.Run(tb.Context(), slices.Concat(quickJVM, []string{
		"-Duser.home=" + home, "-Drocketmq.home.dir=" + home, "-Drmq.logback.configurationFile=" + filepath.Join(home, "conf", "shaded.xml"),
		"org.apache.rocketmq.tools.command.MQAdminStartup",
	}, args, []string{"-n", r.NameServer.Addr})...)
	assert.NoError(tb, err)
	return out
}
