package route

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/functions/route/internal/encode"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
)

// Encoder encodes batches without sending them, for previews and measurements: its messages name
// no pipeline. It is not safe for concurrent use, and a result is valid only until the next call.
type Encoder struct {
	encoder *encode.Encoder
	out     collector
}

// Encoded is a batch as records.
type Encoded struct {
	Records []*kgo.Record
	// Seq is the last sequence number that was given out.
	Seq         uint64
	DeadLetters int
}

// NewEncoder makes no request.
func NewEncoder(settings config.Messages) *Encoder {
	return &Encoder{encoder: encode.New("", settings)}
}

// Encode numbers the batch's changes from seq+1.
func (e *Encoder) Encode(batch *change.Batch, seq uint64, now time.Time) (Encoded, error) {
	e.out.Reset()
	encoded, err := e.encoder.Encode(context.Background(), batch, seq, now, &e.out)
	return Encoded{e.out.All, encoded.Seq, encoded.DeadLetters}, err
}

type collector struct{ kafka.Records }

func (c *collector) Send(records []change.Record) { c.Add(records) }
func (*collector) Flush() error                   { return nil }
func (*collector) DeadLetterLimit() int           { return 99 << 20 }

// CheckTransactions returns what would keep the pipeline from starting a transaction.
func (h *Handler) CheckTransactions(ctx context.Context) []error {
	if q, has := h.queue.(interface{ CheckTransactions(context.Context) []error }); has {
		return q.CheckTransactions(ctx)
	}
	return []error{errors.New("the queue has no transactions")}
}
