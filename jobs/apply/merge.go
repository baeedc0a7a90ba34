package apply

import (
	"container/heap"
	"context"
	"math"

	"binrelay/shared/fault"
	"binrelay/shared/format/message"
)

// merge applies the partitions' messages in the order of their sequence numbers, up to the
// mark. So DDL is a barrier across partitions, and a unique value is free before it is taken.
func (s *session) merge(ctx context.Context) error {
	err := s.takeInOrder(ctx)
	if err != nil && (!fault.IsPermanent(err) || s.failed != nil) {
		return err
	}
	// What comes before a stop is applied.
	if commitErr := s.commit(ctx); commitErr != nil {
		return commitErr
	}
	return err
}

func (s *session) takeInOrder(ctx context.Context) error {
	var due cursors
	enqueue := func(c *cursor) error {
		err := s.look(ctx, c)
		if err == nil && len(c.window) > 0 && c.window[0].seq <= s.mark.Seq {
			heap.Push(&due, c)
		}
		return err
	}
	for _, c := range s.cursors {
		if err := enqueue(c); err != nil {
			return err
		}
	}
	for len(due) > 0 && ctx.Err() == nil {
		c := heap.Pop(&due).(*cursor)
		s.turn = c.window[0].seq
		m, err := s.open(ctx, c)
		if m != nil {
			err = s.take(ctx, c, m)
		}
		if err == nil {
			err = enqueue(c)
		}
		if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.endTangle()
	return s.crossBreaks(math.MaxUint64)
}

// take moves the cursor past the message only if that is applied, or waits in the batch or the tangle.
func (s *session) take(ctx context.Context, c *cursor, m *message.Message) error {
	if m.Seq <= s.applied(m.Table) || s.tangle.has(m) {
		s.pop(c)
		return nil
	}
	if !s.tangle.spans(m) {
		if err := s.startAnew(ctx, m); err != nil {
			return err
		}
	}
	if err := s.carryOut(ctx, c, m); err != nil {
		return err
	}
	if s.tangle.isOpen() {
		s.tangle.add(c, m)
	} else {
		s.pending.reach(m.Table, m.Seq)
	}
	s.pop(c)
	if m.Kind.IsDDL() {
		return s.commit(ctx)
	}
	return nil
}

// startAnew finishes with all that comes before the message.
func (s *session) startAnew(ctx context.Context, m *message.Message) error {
	s.endTangle()
	if err := s.crossBreaks(m.Seq); err != nil {
		return err
	}
	if m.Kind.IsDDL() || s.pending.rows >= s.batchRows || s.pending.bytes >= batchBytes {
		return s.commit(ctx)
	}
	return s.conn.keepAlive()
}

func (s *session) carryOut(ctx context.Context, c *cursor, m *message.Message) error {
	switch {
	case s.isPassedOver(m):
		return nil
	case c.deadLetters && !s.settings.AcceptLostMessages:
		return fault.Permanentf("the change to table %q at binrelay.seq %d was too large, and has only a notice at %s; "+
			"copy its row by hand, and set apply.accept_lost_messages: true to go on", m.Table, m.Seq, c.origin())
	case c.deadLetters:
		s.log.Warn("the target lacks a change that was too large", "table", m.Table.String(), "notice", c.origin())
		return nil
	case m.Kind.IsDDL():
		return s.follow(c.Topic.Topic, m)
	default:
		return s.queue(ctx, c, m)
	}
}

// cursors is a heap, with the earliest message on top.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].window[0].seq < h[j].window[0].seq }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
