package kafkaqueue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
)

// transactionTimeout is how long a dead leader's transaction holds consumers
// back if no other leader comes to abort it.
const transactionTimeout = 30 * time.Second

// linger lets one part of a batch gather into one request.
const linger = time.Millisecond

var codecs = map[config.Compression]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
	"gzip":   kgo.GzipCompression(),
}

// producer is one epoch of the pipeline's writer. It is unfit for use after any error.
type producer struct {
	client        *kgo.Client
	transactional bool
	catalogID     string
	// doubtful says that an EndTxn was sent without an answer. Before Kafka 4
	// it could still arrive and end the next transaction, unless the epoch rises.
	doubtful atomic.Bool

	// converted holds the messages since the last flush.
	converted kafka.Records

	// mu guards limits, which the client's goroutines read too.
	mu     sync.Mutex
	limits map[string]int
}

func (s *sink) startProducer(ctx context.Context) (*producer, error) {
	p := &producer{transactional: s.cluster.Delivery == config.ExactlyOnce}
	var err error
	if p.catalogID, p.limits, err = s.prepareCluster(ctx); err != nil {
		return nil, err
	}
	options := []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(codecs[s.cluster.Compression]),
		kgo.ProducerBatchMaxBytesFn(p.limit),
		kgo.ProducerLinger(linger),
		kgo.MaxBufferedRecords(math.MaxInt32), // the batch is the bound
		kgo.UnknownTopicRetries(8),
		kgo.WithHooks(p),
	}
	if s.cluster.Compression == "snappy" {
		options = append(options, kgo.WithCompressor(blockSnappy{}))
	}
	id := catalog.TransactionalID(s.settings.Pipeline)
	if p.transactional {
		options = append(options,
			kgo.TransactionalID(id),
			kgo.TransactionTimeout(transactionTimeout),
			kgo.ConcurrentTransactionsBackoff(2*time.Millisecond))
	}
	if p.client, err = kafka.NewClient(s.cluster, options...); err != nil {
		return nil, err
	}
	// Left to itself the client would fence at its first record, after the mark is read.
	if _, _, err := p.client.ProducerID(ctx); err != nil {
		p.client.Close()
		return nil, fmt.Errorf("initialise the producer: %w", kafka.NeedsTransactions(err, id))
	}
	return p, nil
}

// write stores one record, in a transaction of its own if the producer has them.
func (p *producer) write(ctx context.Context, record *kgo.Record) error {
	out := p.newSender(ctx)
	if err := out.begin(); err != nil {
		return err
	}
	out.produce(record)
	return out.end()
}

// explainRefusal stops the pipeline at a record that its topic can never take. The limits of the other
// topics are read anew in each term, and the encoder then refuses what is above them.
func (p *producer) explainRefusal(record *kgo.Record, err error) error {
	size := len(record.Key) + len(record.Value) + kafka.BatchOverhead
	tooLarge := errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
	if limit := p.limit(record.Topic); tooLarge && size > int(limit) {
		return fault.Permanentf("topic %s takes at most %d bytes at once, and a record needs %d; raise the topic's max.message.bytes and segment.bytes",
			record.Topic, limit, size)
	}
	return fmt.Errorf("topic %s: %w", record.Topic, err)
}

// learnLimits keeps record batches within what each topic takes.
func (p *producer) learnLimits(tables []change.Table) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range tables {
		if placement := &tables[i].Placement; placement.Topic != "" {
			p.limits[placement.Topic] = placement.TopicMaxBytes
		}
	}
}

func (p *producer) limit(topic string) int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if limit, known := p.limits[topic]; known {
		return int32(min(limit, maxRecordBatchBytes))
	}
	return catalog.MaxRecordBytes
}

// OnBrokerE2E implements kgo.HookBrokerE2E.
func (p *producer) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, exchange kgo.BrokerE2E) {
	if key == kmsg.EndTxn.Int16() && exchange.Err() != nil {
		p.doubtful.Store(true)
	}
}

// prepareCluster checks and creates what a producer needs. It returns the catalog topic's id, and what the
// state, signal and dead-letter topics take at once: one that was made by hand may take far less than ours.
func (s *sink) prepareCluster(ctx context.Context) (catalogID string, limits map[string]int, err error) {
	if s.cluster.Delivery == config.ExactlyOnce {
		if err := s.checkTransactionLog(ctx); err != nil {
			return "", nil, err
		}
	}
	if s.settings.DeadLetterTopic != "" {
		if err := queue.Ensure(ctx, s, s.deadLetterSpec()); err != nil {
			return "", nil, fmt.Errorf("messages.dead_letter_topic: %w", err)
		}
	}
	for _, spec := range s.settings.Signals {
		if err := queue.Ensure(ctx, s, spec); err != nil {
			return "", nil, err
		}
	}
	if catalogID, err = s.store.Prepare(ctx); err != nil {
		return "", nil, err
	}
	limits, err = s.Limits(ctx, append(s.store.Topics(), s.settings.Unpinned()...))
	return catalogID, limits, err
}

func (c *connection) deadLetterSpec() queue.Spec {
	spec := queue.Spec{Name: c.settings.DeadLetterTopic, Partitions: 1, Replication: c.settings.Replication}
	return spec.WithRoom(c.settings.MaxBytes, c.settings.InsistsOnMaxBytes)
}
