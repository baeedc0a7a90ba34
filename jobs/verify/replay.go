package verify

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
	"binrelay/shared/lineage"
	"binrelay/shared/queue"
	"binrelay/shared/repair"
	"binrelay/shared/routing"
)

// replay reads one topic for some strands. Each call of toEnd goes on from where the last one stopped.
type replay struct {
	*check
	feed    *feed.Feed
	topic   string
	strands map[change.TableName]*strand
	// next has, by partition, the offset at which to go on.
	next map[int32]int64
	// journaled has the former names whose journals were taken.
	journaled map[string]bool
	// only is the topic's table, or zero if it has several.
	only change.TableName
	// slotted says that a tombstone's key may not tell its row, so that [orphans] must.
	slotted bool
}

func (c *check) newReplay(topic string, strands ...*strand) *replay {
	r := &replay{c, feed.New(c.pipeline.Name, c.pipeline.Messages), topic, map[change.TableName]*strand{}, map[int32]int64{}, map[string]bool{}, onlyTable(c.pins, topic), false}
	hasTombstones := c.pipeline.Messages.Tombstones || c.pipeline.Messages.Traits().Tombstones
	r.slotted = hasTombstones && (r.only == change.TableName{} || c.pins[r.only].Routing != nil)
	r.feed.Admit = r.admit
	for _, s := range strands {
		r.strands[s.name] = s
	}
	r.takeJournal(c.journal)
	return r
}

func (r *replay) takeJournal(journal catalog.Journal) {
	for _, st := range journal {
		r.takeStatement(&message.Message{Kind: st.Kind, Table: st.Subject, Seq: st.Seq, SQL: st.SQL})
	}
}

// replays reads several topics for the same strands.
type replays []*replay

func (c *check) newReplays(topics []string, strands ...*strand) (all replays) {
	for _, topic := range topics {
		all = append(all, c.newReplay(topic, strands...))
	}
	return all
}

func (all replays) toEnd(ctx context.Context) error {
	for _, r := range all {
		if err := r.toEnd(ctx); err != nil {
			return err
		}
	}
	return nil
}

// belongs reports whether a row is in the topic of its branch.
func (r *replay) belongs(s *strand, row *change.RowChange) bool {
	routed := r.pins[s.name].Routing
	if routed == nil {
		return true
	}
	i := s.table.Definition.Index(routed.Column)
	if i < 0 || s.table.lossy[i] != nil {
		return true
	}
	text, state := row.At(i)
	if state == change.Absent {
		return true
	}
	pin, pinned := r.pins[s.name.On(routing.Branch(&s.table.Definition.Columns[i], text, state))]
	if !pinned || pin.Retired {
		pin = r.pins[s.name.On(change.OnlyBranch)]
	}
	return pin.Topic == r.topic
}

func (r *replay) toEnd(ctx context.Context) error {
	partitions, err := r.queue.Partitions(ctx, catalog.Whole, r.topic)
	if err != nil {
		return err
	}
	if len(partitions) == 0 {
		r.lost(r.start + 1)
	}
	// The sorter orders the entries, so the partitions need not be merged.
	for _, p := range partitions[r.topic] {
		if err := r.readPartition(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) readPartition(ctx context.Context, p queue.Partition) error {
	trimmed := p.Start > r.next[p.Number]
	var previous uint64
	err := r.feed.ReadOn(ctx, []queue.Partition{p}, r.next, func(c *feed.Cursor) error {
		r.throttle.Pass(ctx)
		m, err := c.Message()
		if errors.Is(err, message.ErrNoSchema) && c.Head().Seq > 0 {
			return fmt.Errorf("the message at %s cannot be read: %w", c.Origin(), err)
		}
		if err != nil || m.Seq == 0 {
			for _, s := range r.strands {
				s.foreign++
			}
			return nil // other programs may write here, and the report counts their messages
		}
		if trimmed {
			trimmed = false
			r.lost(m.Seq)
		}
		r.entry.slot = 0
		if r.slotted {
			r.entry.slot = slotOf(c)
		}
		if m.Tombstone && m.Seq != previous+1 {
			if m = r.erasedBy(m); m.Tombstone && r.slotted {
				r.orphans.noteTombstone(r.entry.slot, m.Seq)
			}
		}
		previous = m.Seq
		return r.take(m)
	})
	if trimmed {
		r.lost(r.start + 1)
	}
	return err
}

// erasedBy returns the delete that compaction has removed before a tombstone, perhaps after the row
// was read. It returns the tombstone itself if the key does not tell the table and the row.
func (r *replay) erasedBy(tombstone *message.Message) *message.Message {
	if tombstone.Erased == nil {
		return tombstone
	}
	erased := *tombstone.Erased
	erased.Seq, erased.Tombstone = tombstone.Seq, false
	if erased.Table == (change.TableName{}) { // Debezium's keys name no table
		erased.Table = r.only
	}
	s := r.strands[erased.Table]
	if s == nil || len(s.table.key) == 0 {
		return tombstone
	}
	rows, misfit := erased.Images(s.table.Definition)
	if misfit != nil || !s.table.describe(&r.entry, rows[0].At) {
		return tombstone
	}
	return &erased
}

// onlyTable returns the zero name if tables share the topic.
func onlyTable(pins change.Pins, topic string) (only change.TableName) {
	for name, pin := range pins {
		switch {
		case pin.Topic != topic || name.Whole() == only:
		case only != change.TableName{}:
			return change.TableName{}
		default:
			only = name.Whole()
		}
	}
	return only
}

// lost records that messages before seq may be gone.
func (r *replay) lost(seq uint64) {
	for _, s := range r.strands {
		s.horizon = max(s.horizon, seq)
	}
}

// admit skips another pipeline's message, unless that pipeline is a former name of this one.
func (r *replay) admit(ctx context.Context, c *feed.Cursor) (bool, error) {
	if !c.IsOtherPipelines() {
		return true, nil
	}
	m, err := c.Message()
	if err != nil {
		return false, nil //nolint:nilerr // another pipeline's message need not be readable
	}
	writer := c.Head().Writer
	kin, met := r.kin[writer]
	s := r.strands[m.Table]
	if !met && (s != nil || m.Kind.IsDDL()) {
		finder := lineage.Finder{Pipeline: r.pipeline, Queue: r.queue, Bridge: r.options.Bridge}
		if kin, err = finder.Find(ctx, writer); err != nil {
			return false, err
		}
		r.kin[writer] = kin
	}
	if s != nil && kin.Relation != lineage.Former {
		s.others[writer] = other{kin, max(m.Seq, s.others[writer].last)}
	}
	if kin.Relation == lineage.Former && !r.journaled[writer] {
		r.journaled[writer] = true
		r.takeJournal(kin.Journal)
	}
	return kin.Relation == lineage.Former, nil
}

func (r *replay) take(m *message.Message) error {
	if isVoid(r.voided, m.Seq) {
		return nil
	}
	if m.Kind.IsDDL() {
		r.takeStatement(m)
	} else if s := r.strands[m.Table]; s != nil && !m.Tombstone && m.Seq < s.ended.seq {
		return r.takeRows(s, m)
	}
	return nil
}

func (r *replay) takeStatement(m *message.Message) {
	st := statement{r.read.Message(m, r.pins), m.Kind, m.Seq, m.SQL}
	for name, s := range r.strands {
		if name == m.Table || st.Origin(name) != name || m.Kind == change.DropDatabase && name.Database == m.Table.Database {
			s.note(st)
		}
	}
}

func (r *replay) takeRows(s *strand, m *message.Message) error {
	s.firstRow = min(s.firstRow, m.Seq)
	if m.Snapshot {
		s.firstRead = min(s.firstRead, m.Seq)
	}
	if r.slotted {
		r.orphans.noteRow(r.entry.slot)
	}
	r.entry.order = 0
	readable := true
	fits, err := s.table.eachFact(m, func(what fact, whole *change.RowChange, row repair.Cells) error {
		if !s.table.describe(&r.entry, row) {
			readable = false
			return nil
		}
		if !r.belongs(s, whole) { // it matches none of MySQL's rows, so it is extra unless this topic also has its delete
			r.entry.key = repair.AppendPart(r.entry.key, []byte(r.topic))
		}
		r.entry.order++
		s.table.mending.overtake(r.entry.key)
		return r.store(what, m.Seq, s.number)
	})
	if !fits || !readable {
		s.unreadable = max(s.unreadable, m.Seq)
	}
	return err
}

// eachFact visits what a message says of each key. fits is false if its values do not suit the table's columns.
func (t *table) eachFact(m *message.Message, visit func(fact, *change.RowChange, repair.Cells) error) (fits bool, err error) {
	rows, misfit := m.Images(t.Definition)
	for i := 0; i < len(rows) && err == nil; i++ {
		row, what := &rows[i], inserted
		switch {
		case m.Kind == change.Delete:
			what = deleted
		case m.Kind == change.Update && len(t.key) > 0 && !slices.ContainsFunc(t.key, row.Changed):
			what = updated
		case m.Kind == change.Update:
			err = visit(deleted, row, row.Before.At)
		}
		if err == nil {
			err = visit(what, row, row.At)
		}
	}
	return misfit == nil, err
}

// followRenames adds a strand for each earlier name of the table, and reads that name's topic.
func (c *check) followRenames(ctx context.Context, t *table) error {
	for len(t.strands) < math.MaxUint8 {
		rename, from := t.strands[len(t.strands)-1].beginning()
		topics := c.pins.TopicsOf(from)
		if len(topics) == 0 {
			break
		}
		earlier := newStrand(t, from, topics)
		earlier.ended, t.strands = rename, append(t.strands, earlier)
		if err := c.newReplays(topics, earlier).toEnd(ctx); err != nil {
			return err
		}
	}
	return nil
}

// countDeadLetters counts, by table, the notices of changes that were too large to send.
func (v *Verifier) countDeadLetters(ctx context.Context) (map[change.TableName]int, error) {
	counts, topic := map[change.TableName]int{}, v.pipeline.Messages.DeadLetterTopic
	if topic == "" {
		return counts, nil
	}
	partitions, err := v.queue.Partitions(ctx, catalog.Whole, topic)
	if err != nil {
		return nil, err
	}
	return counts, feed.New(v.pipeline.Name, v.pipeline.Messages).ReadOn(ctx, partitions[topic], map[int32]int64{}, func(c *feed.Cursor) error {
		if notice, err := c.Message(); err == nil {
			counts[notice.Table]++
		}
		return nil
	})
}
