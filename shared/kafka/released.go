package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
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
