package kafkaqueue

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
)

// copier implements queue.Copier. It has a transactional id of its own, so it does not fence the leader.
type copier struct{ *kgo.Client }

func (c *connection) NewCopier(ctx context.Context, maxBytes int) (queue.Copier, error) {
	client, err := c.newAuditProducer(ctx, transactionTimeout, kgo.ProducerBatchMaxBytes(int32(min(maxBytes, maxRecordBatchBytes))))
	if err != nil {
		return nil, err
	}
	return copier{client}, nil
}

// newAuditProducer fences the last producer of the pipeline's auditor.
func (c *connection) newAuditProducer(ctx context.Context, timeout time.Duration, options ...kgo.Opt) (*kgo.Client, error) {
	id := catalog.TransactionalID(c.settings.Pipeline) + "/audit"
	client, err := kafka.NewClient(c.cluster, append(options, kgo.TransactionalID(id), kgo.TransactionTimeout(timeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(math.MaxInt32), kgo.UnknownTopicRetries(8))...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	if _, _, err := client.ProducerID(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("initialise the producer %s, which needs Write on that transactional id: %w", id, err)
	}
	return client, nil
}

func (c copier) Write(ctx context.Context, records []change.Record) error {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	// Only closing the client ends a request that is under way.
	defer context.AfterFunc(ctx, c.Close)()
	if err := c.BeginTransaction(); err != nil {
		return err
	}
	var converted kafka.Records
	converted.Add(records)
	if err := c.ProduceSync(ctx, converted.All...).FirstErr(); err != nil {
		return err
	}
	return c.EndTransaction(ctx, kgo.TryCommit)
}
