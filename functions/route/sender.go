package route

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/kafka"
)

// sender produces the records of one write. It fails with the first record
// that does: Flush and commit would both overlook it.
type sender struct {
	client *kgo.Client
	call   context.Context
	// producing ends with the call, or with the first failure.
	producing context.Context
	promise   func(*kgo.Record, error)
	// waiting holds the records since the last flush.
	waiting [][]*kgo.Record
}

// produce returns once all that fill sends is stored.
func (p *producer) produce(ctx context.Context, fill func(*sender) error) error {
	producing, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	out := &sender{client: p.client, call: ctx, producing: producing, promise: func(record *kgo.Record, err error) {
		if err != nil {
			fail(p.explainRefusal(record, err))
		}
	}}
	if err := fill(out); err != nil {
		return err
	}
	return out.flush()
}

func (s *sender) send(records []*kgo.Record) {
	// Records are abandoned by closing the client, not one by one.
	uncancelled := context.WithoutCancel(s.call)
	s.waiting = append(s.waiting, records)
	for _, record := range records {
		s.client.Produce(uncancelled, record, s.promise)
	}
}

// flush returns once all that was sent is stored, and its buffers may be reused.
func (s *sender) flush() error {
	if err := s.client.Flush(s.producing); err != nil || s.producing.Err() != nil {
		return kafka.NeedsWrite(s.call, s.client, fmt.Errorf("produce: %w", context.Cause(s.producing)), s.waiting...)
	}
	s.waiting = nil
	return nil
}
