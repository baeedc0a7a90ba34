package apply

import (
	"context"

	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
)

// merge applies the partitions' messages in the order of their sequence numbers, up to the
// mark. So DDL is a barrier across partitions, and a unique value is free before it is taken.
func (s *session) merge(ctx context.Context) error {
	err := s.takeInOrder(ctx)
	if err != nil && (!fault.IsPermanent(err) || s.failed != nil) {
		return err
	}
	// What precedes a permanent fault is still applied.
	if commitErr := s.commit(ctx); commitErr != nil {
		return commitErr
	}
	return err
}

func (s *session) takeInOrder(ctx context.Context) error {
	if err := s.feed.Merge(ctx, s.mark.Seq, func(c *feed.Cursor) error { return s.take(ctx, s.cursorOf(c)) }); err != nil {
		return err
	}
	if err := s.followJournal(ctx, s.mark.Seq+1); err != nil {
		return err
	}
	s.endTangle()
	return s.crossBreaks(feed.All)
}

// take applies the cursor's message, or adds it to the batch or the tangle. After an error the cursor stays at the message.
func (s *session) take(ctx context.Context, c *cursor) error {
	m, err := s.decode(c.Cursor)
	c.met = c.Head().Seq
	if m == nil || !m.Kind.IsDDL() && !s.maps(m.Table) {
		return err
	}
	if err := s.followJournal(ctx, m.Seq); err != nil {
		return err
	}
	isNew := m.Seq > s.applied(m.Table)
	if isNew && m.Seq < c.seq && s.pipeline.ExactlyOnce() {
		return fault.Permanentf("the message at %s is out of order, so another pipeline writes table %q there too; give each its own topics", c.Origin(), m.Table)
	}
	c.seq, s.pending.sent = m.Seq, c.Head().Time
	if !isNew || s.tangle.has(m) {
		return nil
	}
	if !s.tangle.spans(m) {
		if err := s.finishEarlier(ctx, m); err != nil {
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
	if m.Kind.IsDDL() {
		c.Advance() // so that the stored offset is past the DDL
		return s.commit(ctx)
	}
	return nil
}

// finishEarlier ends the tangle and passes the breaks that precede the message, and commits if the batch is full or DDL is next.
func (s *session) finishEarlier(ctx context.Context, m *message.Message) error {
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
	case c.HasDeadLetters() && !s.settings.AcceptLostMessages:
		return fault.Permanentf("the change to table %q at binrelay.seq %d was too large, and has only a notice at %s; "+
			"copy its row by hand, and set apply.accept_lost_messages: true to go on", m.Table, m.Seq, c.Origin())
	case c.HasDeadLetters():
		s.log.Warn("the target lacks a change that was too large", "table", m.Table.String(), "notice", c.Origin())
		return nil
	case m.Kind.IsDDL():
		return s.follow(c.Topic.Name, m)
	default:
		return s.addRows(ctx, c, m)
	}
}
