package encode

import (
	"context"
	"math"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

const (
	// mostShares is small, because only one goroutine at a time can pass records to the queue's client.
	mostShares = 4
	// leastShare is how many bytes of cells are worth a goroutine.
	leastShare = 64 << 10
)

// share is a run of a batch's rows that one goroutine encodes. Its sequence numbers are counted
// beforehand, and its records wait for those of the earlier shares, so the output is as from one goroutine.
type share struct {
	*Encoder
	from, end int
	lastSeq   uint64
	turn      chan turn
	done      chan error
}

// shareEnds divides the batch between events. It returns fewer than two ends if the batch
// is small, or has anything but plain rows, since countNumbers knows only those.
func (e *Encoder) shareEnds() (ends []int) {
	changes := e.batch.Changes
	count := min(e.cores, mostShares, len(e.batch.Cells.Text)/leastShare)
	if count < 2 || e.settings.Transactions || len(e.batch.Messages) > 0 ||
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
	err = shares[0].encodeAndSend(ctx, e.partBytes())
	for _, s := range shares[1:] {
		if err != nil {
			s.turn <- turn{outlet: nowhere{}}
			<-s.done
			continue
		}
		s.turn <- turn{e.out.outlet, e.out.waiting}
		err = <-s.done
		e.seq, e.deadLetters, e.out.waiting = s.seq, e.deadLetters+s.deadLetters, s.out.waiting
	}
	return err
}

// planShares prepares the tables in the order of their first rows, and counts each share's numbers.
// Each share's encoder, e too, gets copies of just the tables that the share has.
func (e *Encoder) planShares(ctx context.Context, ends []int) (shares []*share, err error) {
	tables, from, seq := e.destinations, 0, e.seq
	for lane, end := range ends {
		s := &share{Encoder: e, from: from, end: end, turn: make(chan turn, 1), done: make(chan error, 1)}
		if lane > 0 {
			s.Encoder = e.helper(lane)
			s.begin(e.batch, seq, e.out.time, nil)
			s.out.turn = s.turn
		}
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

func (s *share) encodeAndSend(ctx context.Context, part int) (err error) {
	defer func() {
		// No caller could catch a helper's panic, and the other shares must still get their turn.
		if cause := recover(); cause != nil {
			err = fault.Permanentf("a fault in binrelay while rows were encoded: %v; please report it", cause)
		}
	}()
	if err := s.encodeChanges(ctx, s.from, s.end, part); err != nil {
		return err
	}
	if s.seq != s.lastSeq {
		return fault.Permanentf("a fault in binrelay: rows were numbered up to %d, but counted up to %d; please report it", s.seq, s.lastSeq)
	}
	s.out.send()
	return s.out.err
}

// turn is what a helper gets when the earlier shares are sent.
type turn struct {
	outlet Outlet
	// waiting is how much they have left unstored.
	waiting int
}

// nowhere is the outlet of the shares after one that has failed.
type nowhere struct{}

func (nowhere) Send([]change.Record) {}
func (nowhere) Flush() error         { return context.Canceled }
func (nowhere) DeadLetterLimit() int { return 0 }
