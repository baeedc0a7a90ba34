package kafka

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Batches reads a partition one record batch at a time. The rest of a fetch waits
// compressed, so that a reader of many partitions can keep a fetch of each.
// The zero value holds nothing.
type Batches struct {
	// rest begins with a whole batch, or is empty.
	rest []byte
	size int
	// aborted lists the aborted transactions that reach into rest.
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
}

// Read returns the committed records from the offset to the end of its batch, which may be
// none, and the offset after that batch. It fetches about maxBytes unless it holds the batch.
// The offset must not go back behind the batch that was last read.
func (b *Batches) Read(ctx context.Context, log Log, from int64, maxBytes int32) (records []*kgo.Record, next int64, err error) {
	raw := &kmsg.FetchResponseTopicPartition{Partition: log.Partition}
	b.Release(from)
	if len(b.rest) == 0 {
		if raw, err = log.fetch(ctx, from, maxBytes); err != nil {
			return nil, from, log.readError(from, err)
		}
		*b = Batches{raw.RecordBatches, len(raw.RecordBatches), raw.AbortedTransactions}
		b.Release(from)
	}
	first, _ := firstBatch(b.rest)
	raw.RecordBatches, raw.AbortedTransactions = b.rest[:first.size], b.aborted
	return log.decode(raw, from)
}

// Release lets go of the batches that end before the offset, and returns the memory that the last fetch still takes.
func (b *Batches) Release(offset int64) int {
	for {
		first, whole := firstBatch(b.rest)
		if !whole {
			*b = Batches{}
			return 0
		}
		if first.last >= offset {
			return b.size
		}
		b.rest = b.rest[first.size:]
		if first.endsTransaction {
			b.aborted = slices.DeleteFunc(b.aborted, func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
				return t.ProducerID == first.producer && t.FirstOffset <= first.last
			})
		}
	}
}

type batchHeader struct {
	size            int
	last, producer  int64
	endsTransaction bool
}

// firstBatch returns false if the bytes hold no whole batch, as at the end of a fetch.
func firstBatch(raw []byte) (header batchHeader, whole bool) {
	const lengthAt, lengthEnd, magicAt, control = 8, 12, 16, 0x20
	if len(raw) <= magicAt {
		return header, false
	}
	size := lengthEnd + int(binary.BigEndian.Uint32(raw[lengthAt:]))
	if size > len(raw) {
		return header, false
	}
	// In the formats before Kafka 0.11 the leading offset is the last.
	header = batchHeader{size: size, last: int64(binary.BigEndian.Uint64(raw))}
	var batch kmsg.RecordBatch
	if raw[magicAt] >= 2 && batch.ReadFrom(raw[:size]) == nil {
		header.last += int64(batch.LastOffsetDelta)
		header.producer, header.endsTransaction = batch.ProducerID, batch.Attributes&control != 0
	}
	return header, true
}
