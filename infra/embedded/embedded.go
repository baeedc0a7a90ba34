// Package embedded runs a broker and a Redis inside the process, for trying
// binrelay with nothing but a MySQL. They keep their data in memory.
package embedded

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

// Servers are the two stand-ins. They listen on loopback.
type Servers struct {
	broker *kfake.Cluster
	redis  *miniredis.Miniredis
}

// Start starts both. The caller must Close them.
func Start() (*Servers, error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation())
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	redis, err := miniredis.Run()
	if err != nil {
		broker.Close()
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	return &Servers{broker, redis}, nil
}

// Close stops both, and drops their data.
func (s *Servers) Close() {
	s.broker.Close()
	s.redis.Close()
}

// Broker is the address for Kafka clients.
func (s *Servers) Broker() config.Address { return config.Address(s.broker.ListenAddrs()[0]) }

// Adapt points a pipeline at the servers, which have one replica to give.
func (s *Servers) Adapt(pipeline *config.Pipeline) {
	pipeline.RocketMQ = config.RocketMQ{}
	pipeline.Kafka = config.Kafka{Brokers: []config.Address{s.Broker()}, Delivery: config.ExactlyOnce, Compression: "none"}
	pipeline.Redis = config.Redis{URL: config.Secret("redis://" + s.redis.Addr()), Lease: pipeline.Redis.Lease}
	pipeline.Functions.RouteURL, pipeline.Functions.DDLURL = "", "" // they would write to the real cluster
	pipeline.Topics.Replication = 0
	for i := range pipeline.Topics.Rules {
		pipeline.Topics.Rules[i].Replication = 0
	}
}

// Print writes each new topic and each committed message to out, until ctx ends.
func (s *Servers) Print(ctx context.Context, out io.Writer) error {
	client, err := kafka.NewClient(config.Kafka{Brokers: []config.Address{s.Broker()}},
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	announced := map[string]bool{}
	for ctx.Err() == nil {
		topics, _ := kafka.Describe(ctx, client) // the next round asks again
		for _, topic := range topics.Sorted() {
			if !announced[topic.Topic] && !strings.HasPrefix(topic.Topic, rules.StatePrefix) {
				announced[topic.Topic] = true
				fmt.Fprintf(out, "topic %s: %d partitions\n", topic.Topic, len(topic.Partitions))
				client.AddConsumeTopics(topic.Topic)
			}
		}
		round, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		records := client.PollFetches(round).Records()
		cancel()
		slices.SortStableFunc(records, bySequence)
		for _, record := range records {
			fmt.Fprintf(out, "%s[%d] %s\n", record.Topic, record.Partition, record.Value)
		}
	}
	return nil
}

// bySequence puts the partitions' messages back into binlog order.
func bySequence(a, b *kgo.Record) int {
	if len(a.Headers) == 0 || len(b.Headers) == 0 {
		return 0
	}
	first, second := a.Headers[0].Value, b.Headers[0].Value
	return cmp.Or(cmp.Compare(len(first), len(second)), bytes.Compare(first, second))
}
