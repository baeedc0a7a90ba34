package kafkaqueue

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
	"binrelay/shared/wait"
)

func (c *connection) Describe(ctx context.Context, names ...string) (queue.Topics, error) {
	details, err := kafka.Describe(ctx, c.client, names...)
	return topicsOf(details), classify(err)
}

func topicsOf(details kadm.TopicDetails) queue.Topics {
	topics := make(queue.Topics, len(details))
	for name, detail := range details {
		t := queue.Topic{Name: name, ID: detail.ID.String(), NoID: detail.ID == kadm.TopicID{}, Partitions: int32(len(detail.Partitions))}
		for _, partition := range detail.Partitions {
			n := len(partition.Replicas)
			t.MinReplicas, t.MaxReplicas = min(cmp.Or(t.MinReplicas, n), n), max(t.MaxReplicas, n)
		}
		topics[name] = t
	}
	return topics
}

func (c *connection) Create(ctx context.Context, specs []queue.Spec) ([]string, error) {
	converted := make([]kafka.Spec, len(specs))
	for i, spec := range specs {
		converted[i] = kafka.Spec(spec)
	}
	return kafka.Create(ctx, c.client, converted)
}

func (c *connection) AutoCreate(ctx context.Context, names []string) error {
	const patience = 10 * time.Second // after which we conclude that the broker never will
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = true
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	for deadline := time.Now().Add(patience); ; {
		response, err := request.RequestWith(ctx, c.client)
		if err != nil {
			return fmt.Errorf("ask the broker to create topics: %w", err)
		}
		slices.SortFunc(response.Topics, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(*a.Topic, *b.Topic) })
		absent := slices.IndexFunc(response.Topics, func(t kmsg.MetadataResponseTopic) bool { return len(t.Partitions) == 0 })
		switch {
		case absent < 0:
			return nil
		case response.Topics[absent].ErrorCode == kerr.TopicAuthorizationFailed.Code:
			return kafka.Needs(kerr.TopicAuthorizationFailed, "Create and Write", *response.Topics[absent].Topic)
		case time.Now().After(deadline):
			return fault.Permanentf("the broker did not create topic %s, and topics.create is broker; "+
				"set the broker's auto.create.topics.enable=true, or set topics.create: admin", *response.Topics[absent].Topic)
		case !wait.For(ctx, 50*time.Millisecond):
			return ctx.Err()
		}
	}
}

func (c *connection) AwaitWritable(ctx context.Context, partitions map[string]int32) (queue.Topics, error) {
	details, err := kafka.AwaitWritable(ctx, c.client, partitions)
	return topicsOf(details), err
}

func (c *connection) Grow(ctx context.Context, partitions map[string]int32) queue.Failures {
	return kafka.Grow(ctx, c.client, partitions)
}

func (c *connection) Delete(ctx context.Context, topics queue.Topics, deadline time.Time) queue.Failures {
	details := kadm.TopicDetails{}
	for name, topic := range topics {
		id, _ := base64.StdEncoding.DecodeString(topic.ID) // as Describe encoded it
		detail := kadm.TopicDetail{Topic: name}
		copy(detail.ID[:], id)
		details[name] = detail
	}
	return kafka.DeleteAll(ctx, c.client, details, deadline)
}

func (c *connection) Settings(ctx context.Context, topics []string, keys ...string) (map[string]map[string]string, error) {
	settings, err := kafka.Settings(ctx, c.client, topics, keys...)
	return settings, classify(err)
}

func (c *connection) Configure(ctx context.Context, settings map[string]map[string]string) queue.Failures {
	return kafka.Configure(ctx, c.client, settings)
}

func (c *connection) Reconfigure(ctx context.Context, spec queue.Spec) error {
	return kafka.Reconfigure(ctx, c.client, kafka.Spec(spec))
}

// maxRecordBatchBytes keeps a request under the broker's default limit of 100 MiB.
const maxRecordBatchBytes = 99 << 20

func (c *connection) Limits(ctx context.Context, topics []string) (map[string]int, error) {
	limits := map[string]int{}
	if len(topics) == 0 {
		return limits, nil
	}
	settings, err := c.Settings(ctx, topics, "max.message.bytes", "segment.bytes")
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		if limits[topic], err = strconv.Atoi(settings[topic]["max.message.bytes"]); err != nil {
			return nil, fmt.Errorf("read max.message.bytes of topic %s: %w", topic, err)
		}
		// Kafka also refuses a record batch that is larger than a segment.
		if segment, err := strconv.Atoi(settings[topic]["segment.bytes"]); err == nil {
			limits[topic] = min(limits[topic], segment)
		}
	}
	return limits, nil
}

func (c *connection) Append(ctx context.Context, topic string, value []byte) (int64, error) {
	// Calls are rare, and a new client cannot remember a topic that was deleted since.
	producer, err := kafka.NewClient(c.cluster, kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(maxRecordBatchBytes))
	if err != nil {
		return 0, err
	}
	defer producer.Close()
	record, err := producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: value}).First()
	if errors.Is(err, kerr.MessageTooLarge) {
		return 0, fault.Permanentf("topic %s refuses a record of %d bytes; raise its max.message.bytes, or lower functions.max_body", topic, len(value))
	}
	if err != nil {
		return 0, fmt.Errorf("write to topic %s: %w", topic, kafka.Needs(err, "Write", topic))
	}
	return record.Offset, nil
}
