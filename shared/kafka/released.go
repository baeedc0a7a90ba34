package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Delete is DeleteAll for one topic. It is no error if the topic is gone already.
func Delete(ctx context.Context, client *kgo.Client, topic kadm.TopicDetail) error {
	return DeleteAll(ctx, client, kadm.TopicDetails{topic.Topic: topic}, time.Now().Add(alterWait))[topic.Topic]
}

// Last returns the last committed record with an offset in [from, to), or nil.
// It reads backwards, so its cost does not grow with the log.
func (l Log) Last(ctx context.Context, from, to int64) (last *kgo.Record, err error) {
	for window := int64(8); last == nil && from < to && err == nil; to, window = to-window, window*8 {
		err = l.Read(ctx, max(from, to-window), to, func(record *kgo.Record) { last = record })
	}
	return last, err
}

// TryCreate asks what Create would do: by topic, its replicas or why it would fail.
func TryCreate(ctx context.Context, client *kgo.Client, specs []Spec) (replicas map[string]int, failures Failures, err error) {
	outcomes, err := Rehearse(ctx, client, specs)
	replicas, failures = map[string]int{}, Failures{}
	for name, outcome := range outcomes {
		if outcome.Err != nil && !errors.Is(outcome.Err, kerr.TopicAlreadyExists) {
			failures[name] = outcome.Err
		} else if outcome.Replicas > 0 {
			replicas[name] = outcome.Replicas
		}
	}
	return replicas, failures, err
}
