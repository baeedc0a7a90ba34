package audit

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/kafka"
)

const (
	// copyBytes is the size at which a transaction of the copy is committed.
	copyBytes   = 16 << 20
	copyTimeout = 30 * time.Second
	// caughtUp is the most messages that a round may copy for the next to fit in a hold.
	caughtUp  = 2000
	maxRounds = 20
)

// copier copies one topic's committed messages into another, partition by
// partition. It keeps no record of its progress: the copy itself is one.
type copier struct {
	*Auditor
	producer *kgo.Client
	from, to topic
	// next holds, by partition, the offset in the old topic from which nothing is copied yet.
	next []int64

	pending      []*kgo.Record
	pendingBytes int
}

// newCopier fences any earlier copier. The caller must close it.
func (a *Auditor) newCopier(ctx context.Context, maxBytes int) (*copier, error) {
	const maxBatchBytes = 99 << 20 // under the broker's default limit for a request
	producer, err := kafka.NewClient(a.pipeline.Kafka,
		kgo.TransactionalID(catalog.TransactionalID(a.pipeline.Name)+"/audit"), kgo.TransactionTimeout(copyTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(math.MaxInt32), kgo.UnknownTopicRetries(8),
		kgo.ProducerBatchMaxBytes(int32(min(maxBytes, maxBatchBytes))))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	if _, _, err := producer.ProducerID(ctx); err != nil {
		producer.Close()
		return nil, fmt.Errorf("initialise the producer binrelay.%s/audit, which needs Write on that transactional id: %w", a.pipeline.Name, err)
	}
	return &copier{Auditor: a, producer: producer}, nil
}

func (c *copier) close() { c.producer.Close() }

// resume finds where an earlier copier stopped, if there was one.
func (c *copier) resume(ctx context.Context, from, to topic) error {
	c.from, c.to, c.next = from, to, make([]int64, from.size())
	copies, err := c.spansOf(ctx, c.to)
	if err != nil {
		return err
	}
	originals, err := c.spansOf(ctx, c.from)
	if err != nil {
		return err
	}
	for p := range c.next {
		last, err := c.logOf(c.to, p).Last(ctx, copies[p].start, copies[p].end)
		if err != nil {
			return err
		}
		if last == nil {
			continue
		}
		original := newSearch(last)
		if err := c.logOf(c.from, p).Read(ctx, originals[p].start, originals[p].end, original.see); err != nil {
			return err
		}
		c.next[p] = original.after()
	}
	return nil
}

func (a *Auditor) spansOf(ctx context.Context, t topic) ([]span, error) {
	starts, err := a.admin.ListStartOffsets(ctx, t.Topic)
	if err != nil {
		return nil, fmt.Errorf("find the start of topic %s: %w", t.Topic, err)
	}
	ends, err := a.admin.ListEndOffsets(ctx, t.Topic)
	if err != nil {
		return nil, fmt.Errorf("find the end of topic %s: %w", t.Topic, err)
	}
	logs := spans(t, starts, ends, nil)
	if logs == nil {
		return nil, fmt.Errorf("a partition of topic %s does not answer", t.Topic)
	}
	return logs, nil
}

// catchUp copies in rounds until little arrives during one, or it is plain that this will not happen.
func (c *copier) catchUp(ctx context.Context) error {
	for range maxRounds {
		logs, err := c.spansOf(ctx, c.from)
		if err != nil {
			return err
		}
		if copied, err := c.copyUpTo(ctx, logs); err != nil || copied <= caughtUp {
			return err
		}
	}
	return nil
}

// copyUpTo copies what is left before the ends of the logs. After an error the copier is unfit for use.
func (c *copier) copyUpTo(ctx context.Context, logs []span) (copied int, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for p, log := range logs {
		err := c.logOf(c.from, p).Read(ctx, max(c.next[p], log.start), log.end, func(m *kgo.Record) {
			c.pending = append(c.pending, &kgo.Record{
				Topic: c.to.Topic, Partition: m.Partition, Key: m.Key, Value: m.Value, Headers: m.Headers, Timestamp: m.Timestamp,
			})
			copied++
			if c.pendingBytes += len(m.Key) + len(m.Value) + kafka.BatchOverhead; c.pendingBytes >= copyBytes {
				if err := c.commit(ctx); err != nil {
					fail(err)
				}
			}
		})
		if ctx.Err() != nil {
			return copied, context.Cause(ctx)
		} else if err != nil {
			return copied, err
		}
		c.next[p] = log.end
	}
	return copied, c.commit(ctx)
}

// commit writes the pending messages in one transaction.
func (c *copier) commit(ctx context.Context) error {
	records := c.pending
	if c.pending, c.pendingBytes = nil, 0; len(records) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	// Only closing the client ends a request that is under way.
	defer context.AfterFunc(ctx, c.close)()
	err := c.producer.BeginTransaction()
	if err == nil {
		err = c.producer.ProduceSync(ctx, records...).FirstErr()
	}
	if err == nil {
		err = c.producer.EndTransaction(ctx, kgo.TryCommit)
	}
	if err != nil {
		return fmt.Errorf("copy to topic %s: %w", c.to.Topic, err)
	}
	return nil
}
