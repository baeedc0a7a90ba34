package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
	"binrelay/shared/queue"
)

// uncountable is the error for a table without a key whose topic does not show which rows its consumers have.
func uncountable(cause string) error {
	return fault.Permanentf("it has no key, and %s, so a snapshot could double rows; "+
		"`binrelay snapshot --replace` sends a delete for each row first, which is safe", cause)
}

// tally counts the rows that a table's topics have up to a round's anchor.
type tally struct {
	*passes
	round *round
	view  catalog.View
	// partitions are those of all the table's topics.
	partitions []queue.Partition
	// cleared is nil unless this snapshot has sent its deletes. What came before them is then no cause for doubt.
	cleared *catalog.Clearing
	// floor is the last sequence number that does not count, and last the latest that each partition has had.
	floor uint64
	last  map[*feed.Cursor]uint64
	// doubt says why the count may be wrong, unless the table is emptied later. stranger says so for good.
	doubt, stranger string
}

// survey finds the table's topics. They have every message that is committed by now.
func (p *passes) survey(ctx context.Context) (*tally, error) {
	t, state := &tally{passes: p, cleared: p.progress().Cleared, last: map[*feed.Cursor]uint64{}}, p.queue.State(p.stream.pipeline.Name)
	var committed uint64
	p.stream.locked(func() { committed = p.window.seq })
	mark, err := state.LastMark(ctx, catalog.Whole)
	if err == nil && (mark.ID == "" || mark.Seq < committed) {
		err = errors.New("the relay must read the table's topic, but its queue lacks the pipeline's last mark; give it the queue that the route function writes to")
	}
	if err == nil {
		t.view, err = state.Follow().View(ctx, mark)
	}
	if err != nil {
		return nil, err
	}
	if routing := t.view.Pins[p.name].Routing; routing != nil && routing.Outbox != nil {
		return nil, fault.Permanentf("it is an outbox without a key, whose events cannot be matched with its rows; %s", giveKey)
	}
	topics := t.view.Pins.TopicsOf(p.name)
	if len(topics) == 0 {
		return t, nil
	}
	found, err := p.queue.Partitions(ctx, catalog.Whole, topics...)
	for _, topic := range topics {
		if len(found[topic]) == 0 && err == nil {
			err = fmt.Errorf("its topic %s is missing", topic)
		}
		t.partitions = append(t.partitions, found[topic]...)
	}
	return t, err
}

func (t *tally) expired() (offsets int64) {
	for _, p := range t.partitions {
		offsets += p.Start
	}
	return offsets
}

// count tells the round of each row. It fails if consumers may have rows that the topics do not show.
func (t *tally) count(ctx context.Context, r *round) error {
	t.round = r
	if t.cleared != nil {
		t.floor = t.cleared.Seq
	} else if err := t.checkHistory(ctx); err != nil {
		return err
	}
	for _, st := range t.view.Journal {
		if st.Seq <= r.anchor && t.isEmptiedBy(st.Kind, st.Subject) {
			t.floor = max(t.floor, st.Seq)
		}
	}
	messages := feed.New(t.stream.pipeline.Name, t.stream.pipeline.Messages)
	messages.Admit = t.admit
	cursors := make([]*feed.Cursor, len(t.partitions))
	for i, p := range t.partitions {
		cursors[i] = messages.Cursor(p, p.Start)
	}
	messages.Use(cursors...)
	if err := t.checkKept(ctx, messages, cursors); err != nil {
		return err
	}
	if err := messages.Merge(ctx, r.anchor, t.visit); err != nil {
		return err
	}
	for _, cause := range []string{t.stranger, t.doubt} {
		if cause != "" {
			return uncountable(cause)
		}
	}
	return nil
}

// checkHistory finds what has taken the table's rows to consumers by other messages than its topics now have.
func (t *tally) checkHistory(ctx context.Context) error {
	if t.expired() > 0 {
		return uncountable("retention has deleted messages of its topic")
	}
	for name, pin := range t.view.Pins {
		switch {
		case pin.Gone != nil && pin.Gone.RenamedTo == t.name:
			return uncountable("its earlier rows were sent under the name " + name.String())
		case name.Whole() != t.name:
		case pin.Retired || t.view.Renewed[name] || t.view.Replaced[pin.TopicID]:
			return uncountable("an earlier topic of it was deleted")
		}
	}
	topics := t.view.Pins.TopicsOf(t.name)
	if len(topics) == 0 {
		return nil
	}
	settings, err := t.queue.Settings(ctx, topics, "cleanup.policy")
	for _, topic := range settings {
		if strings.Contains(topic["cleanup.policy"], "compact") {
			return uncountable("its topic is compacted")
		}
	}
	return err
}

// checkKept fails if retention may have reached the messages that follow the snapshot's own deletes.
func (t *tally) checkKept(ctx context.Context, messages *feed.Feed, cursors []*feed.Cursor) error {
	if t.cleared == nil || t.expired() == t.cleared.Expired {
		return nil
	}
	for _, c := range cursors {
		head, err := messages.Peek(ctx, c)
		if err != nil {
			return err
		}
		if c.Start > 0 && (head == nil || head.Seq > t.cleared.Seq) {
			return uncountable("retention has deleted messages of its topic while the snapshot ran")
		}
	}
	return nil
}

// admit skips the messages of other programs and pipelines, and notes if they have rows of the table.
func (t *tally) admit(_ context.Context, c *feed.Cursor) (bool, error) {
	head := c.Head()
	if head.Seq > 0 && !c.IsOtherPipelines() {
		return true, nil
	}
	if t.cleared == nil && !slices.Contains(t.stream.pipeline.Apply.ForeignPipelines, head.Writer) && t.hasRowsOfTable(c) {
		t.stranger = "another program or pipeline has sent rows of it to its topic"
	}
	return false, nil
}

func (t *tally) hasRowsOfTable(c *feed.Cursor) bool {
	m, err := c.Message()
	return err == nil && m.Table == t.name && len(m.Rows) > 0
}

func (t *tally) isEmptiedBy(kind change.Kind, subject change.TableName) bool {
	return subject == t.name && (kind == change.TruncateTable || kind == change.DropTable) ||
		subject.Database == t.name.Database && kind == change.DropDatabase
}

// isVoid finds what a leader has sent but never committed.
func (t *tally) isVoid(seq uint64) bool {
	for _, b := range t.view.Breaks {
		if b.Voids(seq) {
			return true
		}
	}
	return false
}

// counts is false for a repeat.
func (t *tally) counts(c *feed.Cursor) bool {
	seq := c.Head().Seq
	isNew := seq > max(t.floor, t.last[c])
	t.last[c] = max(t.last[c], seq)
	return isNew
}

func (t *tally) visit(c *feed.Cursor) error {
	// apply passes over a void message, and other consumers cannot, so no count is right for both.
	if seq := c.Head().Seq; t.isVoid(seq) {
		if seq > t.floor && t.hasRowsOfTable(c) {
			t.doubt = "a crash or a rolled-back Redis has left rows of it in its topic that only some consumers have taken"
		}
		return nil
	}
	if !t.counts(c) {
		return nil
	}
	m, err := c.Message()
	switch {
	case err != nil:
		t.doubt = fmt.Sprintf("the message at %s cannot be read", c.Origin())
	case t.isEmptiedBy(m.Kind, m.Table):
		t.doubt = ""
		t.stream.locked(t.round.forgetTold)
	case m.Table != t.name || m.Tombstone:
	case m.Kind == change.RenameTable:
		t.doubt = "its earlier rows were sent under another name"
	case !m.Kind.IsDDL() && !t.tellRows(m):
		t.doubt = fmt.Sprintf("the message with binrelay.seq %d does not fit its present columns", m.Seq)
	}
	return t.checkAwake()
}

func (t *tally) tellRows(m *message.Message) bool {
	rows, err := m.Images(t.definition.Sent())
	fits := err == nil
	tell := func(row change.Row, copies int32) {
		f, whole := t.printer.ofMessage(row)
		fits = fits && whole
		t.stream.locked(func() { t.round.tell(f, copies) })
	}
	for _, row := range rows {
		if m.Kind == change.Update {
			tell(row.Before, -1)
		}
		if m.Kind == change.Delete {
			tell(row.Row, -1)
		} else {
			tell(row.Row, 1)
		}
	}
	return fits
}
