package faults

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/faults/load"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/faults/remoting"
	"binrelay/tests/rig"
)

// destination is what the system needs of Kafka or RocketMQ, apart from their own faults.
type destination interface {
	// join gives the system its cluster, and returns that.
	join(*system) rig.Queue
	// connect gives a relay its proxies, and returns the section of its settings that leads through them.
	connect(*relay, proxy.Watcher) string
	// subscribe returns a function that gives the values of the beats that have arrived since its last call.
	subscribe(*system) func() [][]byte
	// count sums a topic's end offsets.
	count(s *system, topic string) (sum int64, known bool)
	// records returns all messages, in the order of each partition.
	records(*system) []rig.Record
}

type onKafka struct{ *rig.Kafka }

func (k onKafka) join(s *system) rig.Queue {
	s.kafka, s.admin = k.Kafka, k.Admin(s.t)
	return k.Kafka
}

func (k onKafka) connect(r *relay, watch proxy.Watcher) string {
	r.kafka = proxy.Kafka(r.system.t, k.Brokers, watch)
	return fmt.Sprintf("kafka: {brokers: %s}", addressList(r.kafka))
}

func (k onKafka) subscribe(s *system) func() [][]byte {
	s.await("the topic of the beats", func() bool { return len(k.Topics(s.t, s.topic(load.Beats))) > 0 })
	s.beats = k.Client(s.t, kgo.ConsumeTopics(s.topic(load.Beats)), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(100*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))
	return func() (values [][]byte) {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		defer cancel()
		s.beats.PollFetches(ctx).EachRecord(func(r *kgo.Record) { values = append(values, r.Value) })
		return values
	}
}

func (onKafka) count(s *system, topic string) (sum int64, known bool) {
	ends, err := s.admin.ListEndOffsets(s.t.Context(), topic)
	for _, end := range ends[topic] {
		sum += end.Offset
	}
	return sum, err == nil && ends.Error() == nil
}

func (onKafka) records(s *system) []rig.Record { return s.pipeline.Records() }

// onRocketMQ reads with a client of its own, since the rig's is the product's.
type onRocketMQ struct{ *rig.RocketMQ }

func (q onRocketMQ) join(s *system) rig.Queue {
	s.rocket = q.RocketMQ
	return q.RocketMQ
}

func (q onRocketMQ) addresses() (brokers []string) {
	for _, broker := range q.Brokers {
		brokers = append(brokers, broker.Addr)
	}
	return brokers
}

func (q onRocketMQ) connect(r *relay, watch proxy.Watcher) string {
	r.rocket = proxy.RocketMQ(r.system.t, q.NameServer.Addr, q.addresses(), watch)
	return fmt.Sprintf("rocketmq: {name_servers: [%q]}", r.rocket.NameServer.Addr)
}

func (q onRocketMQ) subscribe(s *system) func() [][]byte {
	consumer := remoting.NewConsumer(q.addresses())
	return func() (values [][]byte) {
		records, _ := consumer.Poll(s.t.Context(), s.topic(load.Beats)) // a broker may be away
		for _, record := range records {
			values = append(values, record.Value)
		}
		return values
	}
}

func (q onRocketMQ) count(s *system, topic string) (sum int64, known bool) {
	sum, err := remoting.NewConsumer(q.addresses()).Count(s.t.Context(), topic)
	return sum, err == nil
}

func (q onRocketMQ) records(s *system) (all []rig.Record) {
	consumer := remoting.NewConsumer(q.addresses())
	s.await("a reading of all queues", func() bool {
		records, err := consumer.Poll(s.t.Context(), s.topic(""))
		if err != nil {
			s.t.Log(err)
		}
		all = append(all, records...)
		return err == nil
	})
	return all
}
