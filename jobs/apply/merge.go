package apply

import (
	"container/heap"
	"context"

	"binrelay/shared/fault"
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
		if err == nil && c.head != nil && c.head.Seq <= s.mark.Seq {
			heap.Push(&due, c)
		}
		return err
	}
	for _, c := range s.cursors {
		if err := enqueue(c); err != nil {
			return err
		}
	}
	for len(due) > 0 {
		c := heap.Pop(&due).(*cursor)
		if err := s.take(ctx, c); err != nil {
			return err
		}
		if err := enqueue(c); err != nil {
			return err
		}
	}
	return nil
}

// take moves the cursor past its head only if that is applied or waits in the batch.
func (s *session) take(ctx context.Context, c *cursor) error {
	m := c.head
	switch {
	case m.Seq <= s.applied(m.Table):
		s.pop(c)
		return nil
	case c.deadLetters && !s.settings.AcceptLostMessages:
		return fault.Permanentf("the change to table %q at binrelay.seq %d was too large, and has only a notice at %s; "+
			"copy its row by hand, and set apply.accept_lost_messages: true to go on", m.Table, m.Seq, c.origin())
	case c.deadLetters:
		s.log.Warn("the target lacks a change that was too large", "table", m.Table.String(), "notice", c.origin())
	case m.Kind.IsDDL():
		if err := s.commit(ctx); err != nil {
			return err
		}
		if err := s.follow(c.Topic.Topic, m); err != nil {
			return err
		}
	default:
		if err := s.queue(ctx, m, c.records[0].Value); err != nil {
			return err
		}
	}
	s.pending.reach(m.Table, m.Seq)
	s.pop(c)
	if m.Kind.IsDDL() || s.pending.rows >= s.settings.BatchRows || s.pending.bytes >= batchBytes {
		return s.commit(ctx)
	}
	return nil
}

// cursors is a heap, with the earliest head on top.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].head.Seq < h[j].head.Seq }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
