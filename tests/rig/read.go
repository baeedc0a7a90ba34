package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/assert"
)

// Record is a message as a read_committed consumer sees it.
type Record struct {
	Topic     string
	Partition int32
	Queue     string // on RocketMQ, as in broker-a:0
	Offset    int64
	Time      time.Time
	Key       []byte
	Headers   map[string]string
	Value     []byte
}

// Seq is the number in the header binrelay.seq, or 0.
func (r Record) Seq() uint64 {
	seq, _ := strconv.ParseUint(r.Headers["binrelay.seq"], 10, 64)
	return seq
}

// InSequence returns the records in the order of their numbers, which is that of the binlog.
func InSequence(records []Record) []Record {
	return slices.SortedStableFunc(slices.Values(records), func(a, b Record) int { return cmp.Compare(a.Seq(), b.Seq()) })
}

// Read returns the committed records of all topics that start with topicPrefix,
// ordered by topic, partition and offset. It includes every transaction whose
// commit had been acknowledged, unless one that is still open lies before it in
// the partition. It does not wait for open transactions.
func (k *Kafka) Read(tb testing.TB, topicPrefix string) []Record {
	tb.Helper()
	var records []Record
	k.retry(tb, "read "+topicPrefix, func(ctx context.Context, client *kgo.Client) (err error) {
		records, err = read(ctx, client, topicPrefix)
		return err
	})
	return records
}

// Topics returns the partition count of each topic that starts with prefix.
func (k *Kafka) Topics(tb testing.TB, prefix string) map[string]int {
	tb.Helper()
	counts := map[string]int{}
	k.retry(tb, "list "+prefix, func(ctx context.Context, client *kgo.Client) error {
		topics, err := listTopics(ctx, client, prefix)
		for name, topic := range topics {
			counts[name] = len(topic.Partitions)
		}
		return err
	})
	return counts
}

// DeleteTopics deletes the topics that start with prefix. It may be called from a cleanup.
func (k *Kafka) DeleteTopics(tb testing.TB, prefix string) {
	tb.Helper()
	k.retry(tb, "delete "+prefix, func(ctx context.Context, client *kgo.Client) error {
		topics, err := listTopics(ctx, client, prefix)
		if err != nil || len(topics) == 0 {
			return err
		}
		deleted, err := kadm.NewClient(client).DeleteTopics(ctx, topics.Names()...)
		return errors.Join(err, deleted.Error())
	})
}

// retry outlasts elections, and topics that are just being created or deleted.
func (k *Kafka) retry(tb testing.TB, what string, attempt func(context.Context, *kgo.Client) error) {
	tb.Helper()
	client, err := connect(k.Brokers)
	assert.NoError(tb, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		err := attempt(ctx, client)
		if err == nil {
			return
		}
		select {
		case <-ctx.Done():
			tb.Fatalf("%s: %v", what, err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func listTopics(ctx context.Context, client *kgo.Client, prefix string) (kadm.TopicDetails, error) {
	topics, err := kadm.NewClient(client).ListTopics(ctx)
	if err != nil {
		return nil, err
	}
	for name := range topics {
		if !strings.HasPrefix(name, prefix) {
			delete(topics, name)
		}
	}
	return topics, topics.Error()
}

func read(ctx context.Context, client *kgo.Client, prefix string) ([]Record, error) {
	topics, err := listTopics(ctx, client, prefix)
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	admin := kadm.NewClient(client)
	if err := awaitMarkers(ctx, admin, topics.Names()); err != nil {
		return nil, err
	}
	starts, err := admin.ListStartOffsets(ctx, topics.Names()...)
	if err := errors.Join(err, starts.Error()); err != nil {
		return nil, err
	}
	ends, err := admin.ListCommittedOffsets(ctx, topics.Names()...)
	if err := errors.Join(err, ends.Error()); err != nil {
		return nil, err
	}
	var records []Record
	for _, topic := range topics.Sorted() {
		for _, partition := range topic.Partitions.Sorted() {
			start, hasStart := starts.Lookup(topic.Topic, partition.Partition)
			end, hasEnd := ends.Lookup(topic.Topic, partition.Partition)
			if !hasStart || !hasEnd {
				return nil, fmt.Errorf("%s[%d] has no offsets", topic.Topic, partition.Partition)
			}
			for offset := start.Offset; offset < end.Offset; {
				var fetched []Record
				if fetched, offset, err = fetch(ctx, client, topic.ID, partition, offset); err != nil {
					return nil, err
				}
				records = append(records, fetched...)
			}
		}
	}
	return records, nil
}

// awaitMarkers waits for the transactions that are ending now. Kafka acknowledges
// a commit first, and then makes it visible in one partition after another.
func awaitMarkers(ctx context.Context, admin *kadm.Client, topics []string) error {
	if needsZooKeeper() {
		return awaitStable(ctx, admin, topics)
	}
	states := []string{"PrepareCommit", "PrepareAbort"}
	ending, err := admin.ListTransactions(ctx, nil, states)
	for awaited := ending.TransactionalIDs(); err == nil && len(awaited) > 0; {
		time.Sleep(2 * time.Millisecond)
		ending, err = admin.ListTransactions(ctx, nil, states)
		awaited = slices.DeleteFunc(awaited, func(id string) bool {
			_, still := ending[id]
			return !still
		})
	}
	return err
}

// awaitStable stands in for awaitMarkers on Kafka 2, which cannot list transactions.
// It takes a transaction for open if it hides records for two seconds.
func awaitStable(ctx context.Context, admin *kadm.Client, topics []string) error {
	ends, err := admin.ListEndOffsets(ctx, topics...)
	for deadline, hidden := time.Now().Add(2*time.Second), true; err == nil && hidden && time.Now().Before(deadline); {
		var stable kadm.ListedOffsets
		stable, err = admin.ListCommittedOffsets(ctx, topics...)
		hidden = false
		ends.Each(func(end kadm.ListedOffset) { hidden = hidden || stable[end.Topic][end.Partition].Offset < end.Offset })
		time.Sleep(5 * time.Millisecond)
	}
	return err
}

// fetch returns records from offset on, and the offset to go on from. Unlike a
// consumer it tells how far it got through aborted records and markers.
func fetch(ctx context.Context, client *kgo.Client, id kadm.TopicID, from kadm.PartitionDetail, offset int64) ([]Record, int64, error) {
	const limit, readCommitted = 32 << 20, 1
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = from.Partition, offset, limit
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MaxBytes = readCommitted, limit
	request.Topics = []kmsg.FetchRequestTopic{
		{Topic: from.Topic, TopicID: id, Partitions: []kmsg.FetchRequestTopicPartition{partition}},
	}
	response, err := request.RequestWith(ctx, client.Broker(int(from.Leader)))
	if err != nil {
		return nil, 0, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, 0, err
	}
	fetched, next := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{Topic: from.Topic, Partition: from.Partition, Offset: offset, IsolationLevel: kgo.ReadCommitted()},
		&response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	records := make([]Record, len(fetched.Records))
	for i, r := range fetched.Records {
		records[i] = Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp, Key: r.Key, Value: r.Value, Headers: map[string]string{}}
		for _, header := range r.Headers {
			records[i].Headers[header.Key] = string(header.Value)
		}
	}
	return records, next, fetched.Err
}
