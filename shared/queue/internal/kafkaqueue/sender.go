package kafkaqueue

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/kafka"
)

// sender produces the records of one call. It fails with the first record
// that does: franz-go's Flush and commit would both overlook it.
type sender struct {
	*producer
	call context.Context
	// producing ends with the call, or with the first failure.
	producing context.Context
	promise   func(*kgo.Record, error)
	// waiting holds the records since the last Flush.
	waiting [][]*kgo.Record
}

func (p *producer) newSender(ctx context.Context) *sender {
	producing, fail := context.WithCancelCause(ctx)
	return &sender{producer: p, call: ctx, producing: producing, promise: func(record *kgo.Record, err error) {
		if err != nil {
			fail(p.explainRefusal(record, err))
		}
	}}
}

// begin starts a transaction, if the producer has them.
func (s *sender) begin() error {
	if !s.transactional {
		return nil
	}
	if err := s.client.BeginTransaction(); err != nil {
		return fmt.Errorf("begin transaction: %w", err)
	}
	return nil
}

func (s *sender) produce(records ...*kgo.Record) {
	// Records are abandoned by closing the client, not one by one.
	uncancelled := context.WithoutCancel(s.call)
	s.waiting = append(s.waiting, records)
	for _, record := range records {
		s.client.Produce(uncancelled, record, s.promise)
	}
}

// Flush returns once all that was produced is stored.
func (s *sender) Flush() error {
	if err := s.client.Flush(s.producing); err != nil || s.producing.Err() != nil {
		return kafka.NeedsWrite(s.call, s.client, fmt.Errorf("produce: %w", context.Cause(s.producing)), s.waiting...)
	}
	s.waiting = nil
	s.converted.Reset()
	return nil
}

// end is Flush, and commits the transaction if there is one.
func (s *sender) end() error {
	if err := s.Flush(); err != nil || !s.transactional {
		return err
	}
	if err := s.client.EndTransaction(s.call, kgo.TryCommit); err != nil {
		return fmt.Errorf("commit transaction: %w", err)
	}
	return nil
}
