// Package queues is the list of message queues. A new queue is a package
// under shared/queue/internal that implements queue.Queue, and one line of Open.
package queues

import (
	"context"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/queue/internal/kafkaqueue"
	"binrelay/shared/queue/internal/redisstate"
	"binrelay/shared/queue/internal/rocketqueue"
)

// commandLimit bounds the requests of a command that asks once.
const commandLimit = 25 * time.Second

// Open gives the queue that the pipeline's settings name. It makes no
// request, so an error is one of configuration. The caller must Close the queue.
func Open(p config.Pipeline) (queue.Queue, error) {
	if !p.StateInRedis() {
		return OpenForHandler(p)
	}
	states, err := redisstate.Open(p.Redis)
	if err != nil {
		return nil, err
	}
	return open(p, states)
}

// OpenForHandler is Open without Redis. Where the state lives there, it gives only the queue's copy of the marks.
func OpenForHandler(p config.Pipeline) (queue.Queue, error) { return open(p, nil) }

func open(p config.Pipeline, states *redisstate.States) (queue.Queue, error) {
	settings := queue.Settings{
		Pipeline: p.Name, DeadLetterTopic: p.Messages.DeadLetterTopic, Replication: p.Topics.Replication, MaxBytes: int(p.Messages.MaxBytes),
		InsistsOnMaxBytes: p.Messages.InsistsOnMaxBytes(), Signals: signalSpecs(p),
	}
	if p.RocketMQ.On() {
		return rocketqueue.Open(p.RocketMQ, settings, states)
	}
	return kafkaqueue.Open(p.Kafka, settings)
}

// signalSpecs describes the pipeline's signal topics. They do without topics.settings, since compaction would erase a BEGIN.
func signalSpecs(p config.Pipeline) (specs []queue.Spec) {
	for _, topic := range p.SignalTopics() {
		spec := queue.Spec{Name: topic.Name, Partitions: 1, Replication: p.Topics.Replication}
		specs = append(specs, spec.WithRoom(int(p.Messages.MaxBytes), p.Messages.InsistsOnMaxBytes()))
	}
	return specs
}

// CreateSignals creates the signal topics that are missing, and returns their names.
func CreateSignals(ctx context.Context, p config.Pipeline) (created []string, err error) {
	q, err := OpenForHandler(p)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	for _, spec := range signalSpecs(p) {
		existing, err := q.Describe(ctx, spec.Name)
		if err == nil && len(existing) == 0 {
			created, err = append(created, spec.Name), queue.Ensure(ctx, q, spec)
		}
		if err != nil {
			return nil, q.Explain(err)
		}
	}
	return created, nil
}

// ReadCatalog is for a command that asks once: it has a connection and a time limit of its own, and explains its errors.
func ReadCatalog(ctx context.Context, p config.Pipeline) (change.Entries, change.Pins, error) {
	q, err := Open(p)
	if err != nil {
		return nil, nil, err
	}
	defer q.Close()
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	entries, err := q.State(p.Name).Entries(ctx, catalog.Settled)
	if err != nil {
		return nil, nil, q.Explain(err)
	}
	pins, err := catalog.Pins.All(entries)
	return entries, pins, err
}
