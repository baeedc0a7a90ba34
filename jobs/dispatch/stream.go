package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/leader"
	"binrelay/shared/outbox"
)

// surveyEvery is how soon a new partition or a replaced topic is noticed.
const surveyEvery = 2 * time.Second

// stream implements leader.Stream for one term. It joins no consumer group: the
// lease chooses the reader, and the mark holds the offsets.
type stream struct {
	*Dispatcher
	topic  identity
	outbox *outbox.Outbox[position, listing]
	tables tables
}

type draft = outbox.Draft[position, listing]

func (s *stream) Filled() <-chan struct{} { return s.outbox.Filled() }

func (s *stream) Take(spare *change.Batch) (*change.Batch, leader.Position) {
	batch, end := s.outbox.Take(spare)
	encoded, _ := json.Marshal(end) // only strings and numbers
	return batch, leader.Position{Source: "kafka:" + end.Cluster + "/" + end.Topic, Encoded: encoded}
}

func (s *stream) Read(ctx context.Context, flowing func()) error {
	defer s.lag.Set(0)
	starts := map[int32]kgo.Offset{}
	for partition, offset := range s.outbox.Position().Offsets {
		starts[int32(partition)] = kgo.NewOffset().At(offset)
	}
	client, err := kafka.NewClient(s.pipeline.Kafka,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.topic.Topic: starts}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// The position must pass a transaction's marker, or its expiry would look like a loss.
		kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(int32(s.pipeline.Functions.BatchBytes())),
		kgo.FetchMaxWait(500*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	if err = s.survey(ctx, client); err == nil {
		flowing()
	}
	for err == nil {
		if err = s.consume(ctx, client); err == nil {
			err = s.survey(ctx, client)
		}
	}
	return kafka.Explain(s.pipeline.Kafka, err)
}

// survey takes up new partitions. Any other change to the topic ends the term, for the next Open to judge.
func (s *stream) survey(ctx context.Context, client *kgo.Client) error {
	topic, err := describe(ctx, client, s.topic.Topic)
	if err != nil {
		return err
	}
	if !topic.exists() || topic.identity != s.topic {
		return fmt.Errorf("topic %s was deleted while it was read", topic.Topic)
	}
	var lag int64
	read := s.outbox.Position()
	for partition, span := range topic.spans {
		if partition >= len(read.Offsets) {
			s.log.Info("reading a new partition of the central topic", "partition", partition)
			_ = s.outbox.Write(func(d *draft) error { // which cannot fail
				d.Position.Offsets = append(d.Position.Offsets, 0)
				return nil
			})
			client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic.Topic: {int32(partition): kgo.NewOffset().At(0)}})
		}
		lag += max(0, span.stableEnd-read.next(partition))
	}
	s.lag.Set(float64(lag))
	return nil
}

// consume reads until the next survey is due.
func (s *stream) consume(ctx context.Context, client *kgo.Client) error {
	round, cancel := context.WithTimeout(ctx, surveyEvery)
	defer cancel()
	for round.Err() == nil {
		var err error
		client.PollFetches(round).EachPartition(func(fetched kgo.FetchTopicPartition) {
			// The end of the round comes as an error without a topic.
			if err == nil && fetched.Topic != "" {
				err = s.admitAll(ctx, fetched)
			}
		})
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *stream) admitAll(ctx context.Context, fetched kgo.FetchTopicPartition) error {
	if fetched.Err != nil {
		return fmt.Errorf("read partition %d of topic %s: %w", fetched.Partition, fetched.Topic, kafka.Needs(fetched.Err, "Read", fetched.Topic))
	}
	// The client moves a partition's first offset into the log without a word.
	next := s.outbox.Position().Offsets[fetched.Partition]
	if len(fetched.Records) > 0 && next < min(fetched.LogStartOffset, fetched.Records[0].Offset) {
		return fmt.Errorf("partition %d of topic %s no longer holds offset %d", fetched.Partition, fetched.Topic, next)
	}
	for _, record := range fetched.Records {
		if err := s.admit(ctx, record); err != nil {
			return err
		}
	}
	return nil
}
