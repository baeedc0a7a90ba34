package host

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/infra/protocol"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

const (
	partTimeout = 20 * time.Second
	// partLife is far longer than a call. A part is of no use after its call.
	partLife        = time.Hour
	partRecordBytes = protocol.MaxPartBytes + kafka.BatchOverhead
)

// partStore keeps parts in a topic that is made when the first one comes.
type partStore struct {
	cluster config.Kafka
	client  *kgo.Client
	topic   kafka.Spec
}

func newPartStore(settings config.Pipeline) (*partStore, error) {
	client, err := kafka.NewClient(settings.Kafka)
	life := strconv.FormatInt(partLife.Milliseconds(), 10)
	return &partStore{settings.Kafka, client, kafka.Spec{
		Name: rules.StateTopic(settings.Name, "parts"), Partitions: 1, Replication: settings.Topics.Replication,
		Settings: map[string]string{"cleanup.policy": "delete", "retention.ms": life, "max.message.bytes": strconv.Itoa(partRecordBytes)},
	}}, err
}

func (s *partStore) close() { s.client.Close() }

func (s *partStore) ping(ctx context.Context) error {
	return kafka.Explain(s.cluster, s.client.Ping(ctx))
}

func (s *partStore) put(ctx context.Context, chunk []byte) (protocol.Part, error) {
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	if err := s.prepare(ctx); err != nil {
		return protocol.Part{}, kafka.Explain(s.cluster, err)
	}
	// Parts are rare, and a new client cannot remember a topic that was deleted
	// since. A part that is written twice does no harm.
	producer, err := kafka.NewClient(s.cluster, kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(partRecordBytes))
	if err != nil {
		return protocol.Part{}, err
	}
	defer producer.Close()
	record, err := producer.ProduceSync(ctx, &kgo.Record{Topic: s.topic.Name, Value: chunk}).First()
	if err != nil {
		return protocol.Part{}, kafka.Explain(s.cluster, fmt.Errorf("write to topic %s: %w", s.topic.Name, kafka.Needs(err, "Write", s.topic.Name)))
	}
	return protocol.Part{Offset: record.Offset}, nil
}

func (s *partStore) prepare(ctx context.Context) error {
	existing, err := kafka.Describe(ctx, s.client, s.topic.Name)
	if err != nil || len(existing) > 0 {
		return err
	}
	if _, err := kafka.Create(ctx, s.client, []kafka.Spec{s.topic}); err != nil {
		return err
	}
	_, err = kafka.AwaitWritable(ctx, s.client, map[string]int32{s.topic.Name: 1})
	return err
}

func (s *partStore) get(ctx context.Context, part protocol.Part) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	topics, err := kafka.Describe(ctx, s.client, s.topic.Name)
	var chunk []byte
	if topic, exists := topics[s.topic.Name]; exists {
		log := kafka.Log{Client: s.client, Topic: topic}
		err = log.Read(ctx, part.Offset, part.Offset+1, func(record *kgo.Record) { chunk = record.Value })
	}
	if err == nil && chunk == nil {
		err = fmt.Errorf("topic %s has no part at offset %d; send the parts again", s.topic.Name, part.Offset)
	}
	return chunk, kafka.Explain(s.cluster, err)
}
