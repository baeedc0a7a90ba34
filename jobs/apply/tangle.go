package apply

import (
	"encoding/binary"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// tangle collects packed messages whose rows were interleaved at the source. A packed message has
// only its first row's sequence number, so the order of rows is known only within a partition.
// The tangle ends once its rows account for every number since its first, and only its net
// effect is written, in one transaction. The zero value is no tangle.
type tangle struct {
	table *table
	// end is the first sequence number that the rows do not account for, and last that of the last message.
	end, last uint64
	messages  int
	edits     []edit
	// from has the offset of each partition's first message in the tangle. No later offset may be stored until the tangle ends.
	from map[*cursor]int64
}

// edit is one write of a change. An update that changes the key has two.
type edit struct {
	write
	partition int32
	removes   bool
	// vacate, if it has a template, removes the row that an update writes, and so frees its old unique values.
	vacate write
}

func (t *tangle) isOpen() bool { return t.table != nil }

// spans reports whether the message's first row lies among the tangle's rows.
func (t *tangle) spans(m *message.Message) bool {
	return t.isOpen() && m.Seq < t.end && m.Table == t.table.source && !m.Kind.IsDDL()
}

// has finds a message that at-least-once delivery has sent twice.
func (t *tangle) has(m *message.Message) bool { return t.spans(m) && m.Seq <= t.last }

func (t *tangle) add(c *cursor, m *message.Message) {
	if _, met := t.from[c]; !met {
		t.from[c] = c.Offset()
	}
	t.end += uint64(max(1, len(m.Rows))) // a dead letter stands for one row
	t.last = m.Seq
	t.messages++
}

// endTangle moves the tangle, if there is one, into the batch.
func (s *session) endTangle() {
	t := s.tangle
	if !t.isOpen() {
		return
	}
	s.tangle = tangle{}
	switch {
	case t.messages == 1:
		s.pending.addEdits(t.table.name, t.edits)
	case len(t.table.key) == 0:
		s.pending.addEdits(t.table.name, netOfKeyless(t.edits))
	default:
		s.pending.addEdits(t.table.name, netOfKeyed(t.edits))
	}
	s.pending.reach(t.table.source, t.last)
}

// netOfKeyed first removes every row that is removed or may hold a unique value which another takes,
// and then writes each row's last state. A row that moves between partitions ends in at most one.
func netOfKeyed(edits []edit) []edit {
	type home struct {
		identity  string
		partition int32
	}
	var removals, puts []edit
	last := map[home]int{}
	for i, e := range edits {
		last[home{e.identity, e.partition}] = i
		if e.removes {
			removals = append(removals, e)
		} else if e.vacate.template != nil {
			removals = append(removals, edit{write: e.vacate})
		}
	}
	for i, e := range edits {
		if !e.removes && last[home{e.identity, e.partition}] == i {
			puts = append(puts, e)
		}
	}
	return append(removals, puts...)
}

// netOfKeyless lets a removal cancel an earlier write of an equal row, which has the same partition.
func netOfKeyless(edits []edit) []edit {
	var removals, puts []edit
	written := map[string][]int{}
	for _, e := range edits {
		switch equal := written[e.identity]; {
		case !e.removes:
			written[e.identity], puts = append(equal, len(puts)), append(puts, e)
		case len(equal) > 0:
			puts[equal[0]].removes, written[e.identity] = true, equal[1:]
		default:
			removals = append(removals, e)
		}
	}
	return append(removals, slices.DeleteFunc(puts, func(e edit) bool { return e.removes })...)
}

// identityOf encodes the values that tell the row from the table's other rows.
func (t *table) identityOf(row change.Row) string {
	columns := t.key
	if len(columns) == 0 {
		columns = t.written
	}
	var identity []byte
	for _, i := range columns {
		text, state := row.At(i)
		identity = append(binary.AppendUvarint(append(identity, byte(state)), uint64(len(text))), text...)
	}
	return string(identity)
}
