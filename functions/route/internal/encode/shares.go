package encode

import (
	"context"
	"math"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

const (
	// mostShares is where more cores stop paying, since the queue's client takes records one by one.
	mostShares = 4
	// leastShare is the text of rows that is worth a goroutine.
	leastShare = 64 << 10
)

// share is a run of a batch's rows that one goroutine encodes. Its sequence numbers are counted
// beforehand, and its records wait for those of the earlier shares, so the output is as from one goroutine.
type share struct {
	*Encoder
	from, end int
	lastSeq   uint64
	turn      turn
	done      chan error
}

// shareEnds divides the batch between events. It returns fewer than two ends if the batch is small,
// or has messages that depend on earlier ones: DDL, and the counts of transactions.
func (e *Encoder) shareEnds() (ends []int) {
	changes := e.batch.Changes
	count := min(e.cores, mostShares, len(e.batch.Cells.Text)/leastShare)
	if count < 2 || e.settings.Transactions ||
		slices.ContainsFunc(e.batch.Tables, func(t change.Table) bool { return t.Outbox != nil }) ||
		slices.ContainsFunc(changes, func(c change.Change) bool { return c.Kind.IsDDL() }) {
		return nil
	}
	for n := 1; n <= count; n++ {
		end := max(1, n*len(changes)/count)
		for end < len(changes) && changes[end].Joined {
			end++
		}
		ends = append(ends, end)
	}
	return slices.Compact(ends)
}

// encodeShares encodes the first share itself, and each other one with a helper.
func (e *Encoder) encodeShares(ctx context.Context, ends []int) error {
	shares, err := e.planShares(ctx, ends)
	if err != nil {
		return err
	}
	for _, s := range shares[1:] {
		go func() { s.done <- s.encodeAndSend(ctx, math.MaxInt) }() // in one part, so that it waits only at its end
	}
	outlet := e.out.outlet
	err = shares[0].encodeAndSend(ctx, e.partBytes())
	for _, s := range shares[1:] {
		if err != nil {
			s.turn.given <- nowhere{}
			<-s.done
			continue
		}
		s.turn.given <- outlet
		err = <-s.done
		e.seq, e.deadLetters = s.seq, e.deadLetters+s.deadLetters
	}
	return err
}

// planShares prepares the tables in the order of their first rows, and counts each share's numbers.
func (e *Encoder) planShares(ctx context.Context, ends []int) (shares []*share, err error) {
	tables, from, seq := e.destinations, 0, e.seq
	for lane, end := range ends {
		s := &share{Encoder: e, from: from, end: end, turn: turn{given: make(chan Outlet, 1)}, done: make(chan error, 1)}
		if lane > 0 {
			s.Encoder = e.helper(lane)
			s.begin(e.batch, seq, e.out.time, &s.turn)
		}
		s.out.most /= len(ends)
		s.destinations = make([]*destination, len(tables))
		for _, c := range e.batch.Changes[from:end] {
			if s.destinations[c.Table] == nil {
				if s.destinations[c.Table], err = e.copyFor(ctx, lane, tables[c.Table]); err != nil {
					return nil, err
				}
			}
			seq += s.countNumbers(s.destinations[c.Table], c)
		}
		s.lastSeq, from, shares = seq, end, append(shares, s)
	}
	return shares, nil
}

func (e *Encoder) helper(lane int) *Encoder {
	if e.helpers[lane] == nil {
		e.helpers[lane] = &Encoder{settings: e.settings, format: e.format, out: records{pipeline: e.out.pipeline}}
	}
	return e.helpers[lane]
}

func (s *share) encodeAndSend(ctx context.Context, part int) error {
	if err := s.encodeChanges(ctx, s.from, s.end, part); err != nil {
		return err
	}
	if s.seq != s.lastSeq {
		return fault.Permanentf("a fault in binrelay: rows were numbered up to %d, but counted up to %d; please report it", s.seq, s.lastSeq)
	}
	s.out.send()
	return s.out.err
}

// turn is a helper's outlet. Each method waits until the earlier shares are sent.
type turn struct {
	given  chan Outlet
	outlet Outlet
}

func (t *turn) await() Outlet {
	if t.outlet == nil {
		t.outlet = <-t.given
	}
	return t.outlet
}

func (t *turn) Send(records []change.Record) { t.await().Send(records) }
func (t *turn) Flush() error                 { return t.await().Flush() }
func (t *turn) DeadLetterLimit() int         { return t.await().DeadLetterLimit() }

// nowhere is the outlet of the shares after one that has failed.
type nowhere struct{}

func (nowhere) Send([]change.Record) {}
func (nowhere) Flush() error         { return context.Canceled }
func (nowhere) DeadLetterLimit() int { return 0 }
