package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Log is one partition, read by offset. A consumer would not do: it cannot
// tell when it has passed the markers and aborted records at the end of a range.
type Log struct {
	Client    *kgo.Client
	Topic     kadm.TopicDetail
	Partition int32
}

// End returns the offset after the last record, whether or not its transaction has ended.
func (l Log) End(ctx context.Context) (int64, error) {
	return l.offset(kadm.NewClient(l.Client).ListEndOffsets(ctx, l.Topic.Topic))
}

// StableEnd returns the offset before which every transaction has ended.
func (l Log) StableEnd(ctx context.Context) (int64, error) {
	return l.offset(kadm.NewClient(l.Client).ListCommittedOffsets(ctx, l.Topic.Topic))
}

func (l Log) offset(listed kadm.ListedOffsets, err error) (int64, error) {
	end, found := listed.Lookup(l.Topic.Topic, l.Partition)
	if err = errors.Join(err, listed.Error()); err == nil && !found {
		err = kerr.UnknownTopicOrPartition
	}
	if err != nil {
		return 0, fmt.Errorf("find the end of topic %s: %w", l.Topic.Topic, err)
	}
	return end.Offset, nil
}

// Read visits the committed records with offsets in [from, to). It waits for
// open transactions in that range to end.
func (l Log) Read(ctx context.Context, from, to int64, visit func(*kgo.Record)) error {
	for from < to {
		records, next, err := l.Fetch(ctx, from, 4<<20)
		if err != nil {
			return err
		}
		for _, record := range records {
			if record.Offset < to {
				visit(record)
			}
		}
		from = next
	}
	return nil
}

// First returns the first committed record with an offset in [from, to), or nil.
func (l Log) First(ctx context.Context, from, to int64) (first *kgo.Record, err error) {
	for window := int64(8); first == nil && from < to && err == nil; from, window = from+window, window*8 {
		err = l.Read(ctx, from, min(to, from+window), func(record *kgo.Record) { first = cmp.Or(first, record) })
	}
	return first, err
}

var decompressor = kgo.DefaultDecompressor()

// Fetch makes one request, for about maxBytes as stored but at least one batch. It returns
// the committed records from the offset on, which may be none, and the offset at which to go on.
func (l Log) Fetch(ctx context.Context, from int64, maxBytes int32) (records []*kgo.Record, next int64, err error) {
	raw, err := l.fetch(ctx, from, maxBytes)
	if err != nil {
		return nil, from, l.readError(from, err)
	}
	return l.decode(raw, from)
}

func (l Log) readError(offset int64, err error) error {
	return fmt.Errorf("read topic %s at offset %d: %w", l.Topic.Topic, offset, err)
}

func (l Log) decode(raw *kmsg.FetchResponseTopicPartition, from int64) (records []*kgo.Record, next int64, err error) {
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: l.Topic.Topic, Partition: l.Partition,
	}, raw, decompressor, nil)
	if fetched.Err != nil {
		return nil, from, l.readError(from, Needs(fetched.Err, "Read", l.Topic.Topic))
	}
	return fetched.Records, next, nil
}

func (l Log) fetch(ctx context.Context, offset int64, maxBytes int32) (*kmsg.FetchResponseTopicPartition, error) {
	const readCommitted = 1
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = l.Partition, offset, maxBytes
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MinBytes, request.MaxWaitMillis = readCommitted, 1, 200
	request.Topics = []kmsg.FetchRequestTopic{{
		Topic: l.Topic.Topic, TopicID: l.Topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition},
	}}
	response, err := request.RequestWith(ctx, l.Client.Broker(int(l.Topic.Partitions[l.Partition].Leader)))
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return &kmsg.FetchResponseTopicPartition{}, nil // throttled
	}
	return &response.Topics[0].Partitions[0], nil
}

// Extent is a partition with the offsets that it held when it was looked at.
type Extent struct {
	Log
	// Start is above 0 once records have been deleted.
	Start, End int64
}

// Extents looks at all partitions of those of the named topics that exist, in a fixed number of requests.
// End includes open transactions.
func Extents(ctx context.Context, client *kgo.Client, names ...string) ([]Extent, error) {
	if len(names) == 0 {
		return nil, nil
	}
	topics, err := Describe(ctx, client, names...)
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	extents, _, err := ExtentsOf(ctx, client, topics, false)
	if err != nil {
		return nil, err
	}
	return extents, nil
}

// ExtentsOf is Extents for described topics. With settled, End is before the first open transaction. With an error
// it returns the topics that answered in full, and partial says that the brokers answered for some partitions.
func ExtentsOf(ctx context.Context, client *kgo.Client, topics kadm.TopicDetails, settled bool) (extents []Extent, partial bool, err error) {
	admin := kadm.NewClient(client)
	listEnds := admin.ListEndOffsets
	if settled {
		listEnds = admin.ListCommittedOffsets
	}
	starts, startErr := admin.ListStartOffsets(ctx, topics.Names()...)
	ends, endErr := listEnds(ctx, topics.Names()...)
	if err = errors.Join(topics.Error(), startErr, endErr, starts.Error(), ends.Error()); err != nil {
		err = fmt.Errorf("find the ends of topics: %w", err)
	}
	for _, topic := range topics.Sorted() {
		first := len(extents)
		for p := range int32(len(topic.Partitions)) {
			start, hasStart := starts.Lookup(topic.Topic, p)
			end, hasEnd := ends.Lookup(topic.Topic, p)
			if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
				extents, err = extents[:first], cmp.Or(err, fmt.Errorf("partition %d of topic %s is not visible yet", p, topic.Topic))
				break
			}
			extents = append(extents, Extent{Log{client, topic, p}, start.Offset, end.Offset})
		}
	}
	return extents, err != nil && startErr == nil && endErr == nil, err
}
