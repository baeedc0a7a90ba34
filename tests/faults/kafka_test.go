package faults

import (
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

var (
	lostProduceReply = fault{name: "Kafka: reply to Produce lost", inject: func(s *system) { s.catch(proxy.Produced).drop() }}
	lostCommitReply  = fault{name: "Kafka: reply to EndTxn lost", inject: func(s *system) { s.catch(proxy.Committed).drop() }}
	strayCommit      = fault{name: "Kafka: an EndTxn arrives within the next transaction", inject: deliverWithinNext}
	brokerRestart    = fault{name: "Kafka: broker restarted", inject: restartBroker}
	brokerLoss       = fault{name: "Kafka: one broker of three killed", inject: loseBroker}
	topicDeleted     = fault{name: "Kafka: topic deleted", inject: func(s *system) { loseTopic(s, deleteUnderWrites) }}
	topicShrunk      = fault{name: "Kafka: topic deleted and made again smaller", inject: func(s *system) { loseTopic(s, replaceBySmaller) }}
)

// deliverWithinNext makes the leader send its commit again, and lets the first one
// through when a later batch is half produced. That half must not be committed.
func deliverWithinNext(s *system) {
	stray := s.catch(proxy.Committing)
	stray.link.HangUp()
	repeated := s.catch(proxy.Committed)
	second := s.setTrap(proxy.Producing, afterFirst())
	repeated.release()
	half := s.awaitCatch(second)
	stray.release()
	half.killSender()
}

func restartBroker(s *system) {
	s.withoutBroker(s.random.IntN(len(s.kafka.Brokers)), func(b *rig.Broker) {
		b.Signal(syscall.SIGTERM)
		s.load.AddTable() // for a moment the controller has too few brokers for its topic
		b.Stop(s.t)
	})
}

// loseBroker kills the broker that coordinates the pipeline's transactions.
func loseBroker(s *system) {
	var coordinator kadm.FindCoordinatorResponse
	s.await("a transaction coordinator", func() bool {
		id := "binrelay." + s.pipeline.Name
		coordinator = s.admin.FindTxnCoordinators(s.t.Context(), id)[id]
		return coordinator.Err == nil
	})
	s.withoutBroker(int(coordinator.NodeID), func(b *rig.Broker) { b.Kill(s.t) })
}

// withoutBroker ends a broker, and starts it again once changes flow without it.
func (s *system) withoutBroker(id int, end func(*rig.Broker)) {
	broker := s.kafka.Broker(s.t, id)
	for _, r := range s.relays {
		r.kafka[id].Refuse()
	}
	end(broker)
	s.awaitFlow()

	defer s.load.Pause()() // the broker needs the processors to catch up; XA goes on
	broker.Start(s.t)
	for _, r := range s.relays {
		r.kafka[id].Listen()
	}
	// The next fault must not take a second copy away.
	s.await("all replicas to be in sync", func() bool {
		topics, err := s.admin.ListTopicsWithInternal(s.t.Context())
		inSync := err == nil
		topics.EachPartition(func(p kadm.PartitionDetail) { inSync = inSync && len(p.ISR) == len(p.Replicas) })
		return inSync
	})
}

// loseTopic takes a new table each time, since a deletion destroys the evidence of the one before.
func loseTopic(s *system, destroy func(s *system, table string)) {
	table := s.load.AddTable()
	topic := s.topic(table)
	s.load.Touch(table)
	s.awaitFlow()
	var pinned kadm.TopicDetail
	s.await("the topic", func() bool {
		pinned = s.describe(topic)
		return len(pinned.Partitions) > 1
	})
	losses := s.topicsLost()

	destroy(s, table)
	s.await("all brokers to forget the topic", func() bool { return s.forgotten(pinned) })
	s.story.Deletions[table] = s.load.Latest(table)
	s.load.Touch(table)
	s.awaitFlow()

	s.await("the topic to have its partitions again", func() bool { return len(s.describe(topic).Partitions) == len(pinned.Partitions) })
	s.await("the loss to be counted", func() bool { return s.topicsLost() > losses })
	s.await("the loss to be logged", func() bool {
		return slices.ContainsFunc(s.relays, func(r *relay) bool { return logsLoss(r.process.Load().Log(), topic) })
	})
}

// deleteUnderWrites deletes the topic while a transaction that has written to it is open.
func deleteUnderWrites(s *system, table string) {
	commit := s.catch(proxy.Committing)
	s.load.Touch(table)
	next := s.setTrap(proxy.Committing, func(*relay) bool { return true })
	commit.release()
	defer s.awaitCatch(next).release()
	s.deleteTopic(s.topic(table))
}

// replaceBySmaller does what a consumer does on a broker that creates topics when asked for them.
func replaceBySmaller(s *system, table string) {
	s.await("a smaller topic in its place", func() bool {
		s.deleteTopic(s.topic(table))
		_, err := s.admin.CreateTopic(s.t.Context(), 1, -1, nil, s.topic(table))
		return err == nil
	})
}

func (s *system) deleteTopic(topic string) {
	s.await("the topic's deletion", func() bool {
		_, err := s.admin.DeleteTopic(s.t.Context(), topic)
		return err == nil || errors.Is(err, kerr.UnknownTopicOrPartition)
	})
}

// describe gives a topic without partitions if it is missing, or Kafka does not answer.
func (s *system) describe(topic string) kadm.TopicDetail {
	topics, _ := s.admin.ListTopics(s.t.Context(), topic)
	return topics[topic]
}

// forgotten says that no broker would still take records for a deleted topic.
func (s *system) forgotten(old kadm.TopicDetail) bool {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &old.Topic}}
	for id := range s.kafka.Brokers {
		response, err := request.RequestWith(s.t.Context(), s.beats.Broker(id))
		if err != nil || response.Topics[0].TopicID == old.ID {
			return false
		}
	}
	return true
}

func (s *system) topicsLost() (sum int) {
	for _, r := range s.relays {
		sum += r.counter("binrelay_topics_lost_total")
	}
	return sum
}

func logsLoss(log, topic string) bool {
	for line := range strings.Lines(log) {
		if strings.Contains(line, "ERROR") && strings.Contains(line, "deleted") && strings.Contains(line, topic) {
			return true
		}
	}
	return false
}
