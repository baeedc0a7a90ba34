package kafkaqueue

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
)

func (c *connection) Partitions(ctx context.Context, reach catalog.Reach, names ...string) (map[string][]queue.Partition, error) {
	if len(names) == 0 {
		return nil, nil
	}
	details, err := kafka.Describe(ctx, c.client, names...)
	if err != nil || len(details) == 0 {
		return nil, classify(err)
	}
	extents, partial, err := kafka.ExtentsOf(ctx, c.client, details, reach == catalog.Settled)
	topics, partitions := topicsOf(details), map[string][]queue.Partition{}
	for _, extent := range extents {
		name := extent.Topic.Topic
		partitions[name] = append(partitions[name], queue.Partition{
			Topic: topics[name], Number: extent.Partition, Start: extent.Start, End: extent.End, Unreadable: kafka.CheckReadable(extent.Topic),
			NewReader: func() queue.Reader { return &reader{log: extent.Log} },
		})
	}
	if partial {
		err = classifiedError{err, queue.ErrPartial}
	}
	return partitions, classify(err)
}

func (c *connection) OffsetsAt(ctx context.Context, since time.Time, topics ...string) (map[string]map[int32]int64, error) {
	listed, err := kadm.NewClient(c.client).ListOffsetsAfterMilli(ctx, max(0, since.UnixMilli()), topics...)
	offsets := map[string]map[int32]int64{}
	for topic, partitions := range listed {
		offsets[topic] = map[int32]int64{}
		for p, found := range partitions {
			if found.Err == nil {
				offsets[topic][p] = found.Offset
			}
		}
	}
	if err == nil && listed.Error() != nil {
		err = classifiedError{listed.Error(), queue.ErrPartial}
	}
	return offsets, err
}

func (c *connection) Newest(ctx context.Context, topics ...string) map[string]map[int32]time.Time {
	admin := kadm.NewClient(c.client)
	if !knowsNewest(ctx, admin) {
		return nil
	}
	listed, _ := admin.ListMaxTimestampOffsets(ctx, topics...) // a partition without an answer is left out
	newest := map[string]map[int32]time.Time{}
	for topic, partitions := range listed {
		newest[topic] = map[int32]time.Time{}
		for p, last := range partitions {
			if last.Err == nil && last.Timestamp > 0 {
				newest[topic][p] = time.UnixMilli(last.Timestamp)
			}
		}
	}
	return newest
}

// knowsNewest reports whether all brokers are of Kafka 3.0 or later. An older broker does not refuse
// a request for the newest timestamp: it answers with the oldest, and a busy topic would look idle.
func knowsNewest(ctx context.Context, admin *kadm.Client) bool {
	const versionOfKafka3 = 7
	brokers, err := admin.ApiVersions(ctx)
	for _, broker := range brokers {
		if version, _ := broker.KeyMaxVersion(kmsg.ListOffsets.Int16()); version < versionOfKafka3 {
			return false
		}
	}
	return err == nil
}

// reader implements queue.Reader. What it holds stays compressed.
type reader struct {
	kafka.Batches
	log kafka.Log
}

func (r *reader) Read(ctx context.Context, from int64, maxBytes int32) ([]change.Record, int64, error) {
	records, next, err := r.Batches.Read(ctx, r.log, from, maxBytes)
	return kafka.FromRecords(records), next, classify(err)
}

// classifiedError keeps an error's text, and makes it one of package queue's too.
type classifiedError struct {
	error
	class error
}

func (e classifiedError) Unwrap() []error { return []error{e.error, e.class} }

func classify(err error) error {
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return classifiedError{err, queue.ErrDenied}
	case errors.Is(err, kerr.OffsetOutOfRange):
		return classifiedError{err, queue.ErrTrimmed}
	}
	return err
}
