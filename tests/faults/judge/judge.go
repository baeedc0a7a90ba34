// Package judge compares what a consumer got with what MySQL committed. It
// shares no code with the product, and takes neither its values nor its
// sequence numbers on trust.
package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"binrelay/tests/faults/load"
	"binrelay/tests/rig"
)

// Offences counts what must not happen.
type Offences struct {
	// Lost counts the changes that were committed and never arrived, and the
	// rows that a finished snapshot or repair has left outdated.
	Lost int
	// Repeated counts the further copies of changes, and of the rows of a snapshot or a repair.
	Repeated int
	// Reordered changes are out of place for their key, their partition, their
	// writer or their table's DDL, by offset or by binrelay.seq.
	Reordered int
	// Wrong counts messages that MySQL did not commit, copies with another
	// binrelay.seq, partition or content, and rows that end up unlike MySQL's.
	Wrong int
}

// Verdict is the outcome of a comparison.
type Verdict struct {
	Offences
	// Changes is how many had to arrive, and Reads how many rows snapshots and repairs have sent.
	Changes, Reads int
	// Examples describes the first few offences of each kind.
	Examples []string
	// Copies are the records of the repeated changes.
	Copies []rig.Record
}

// Compare takes the records in the order of each partition.
func Compare(truth load.Truth, story Story, records []rig.Record) Verdict {
	t := &trial{story: story, byChange: map[load.Change]*message{}, misplaced: map[*message]bool{}}
	steps := story.Transforms.filter(truth.Journal)
	t.receive(records, steps, story.Transforms.legend(truth.Journal))
	merged := slices.SortedStableFunc(slices.Values(t.arrived), func(a, b *message) int { return cmp.Compare(a.seq, b.seq) })
	t.checkJournal(slices.Concat(steps, ddlSteps(truth.Revisions)))
	t.checkPartitions()
	t.checkSequence(merged)
	t.checkMoves(merged)
	t.checkHistories(steps, merged)
	t.checkRows(merged, truth.Rows)
	return t.Verdict
}

type trial struct {
	Verdict
	story Story
	// arrived holds the first copy of each change, and every row that was read. byChange lacks the latter.
	arrived   []*message
	byChange  map[load.Change]*message
	misplaced map[*message]bool
}

func (t *trial) charge(count *int, offence string) {
	const examples = 5
	if *count++; *count <= examples {
		t.Examples = append(t.Examples, offence)
	}
}

// misplace counts a message once, however many orders it breaks.
func (t *trial) misplace(m *message, order string) {
	if !t.misplaced[m] {
		t.misplaced[m] = true
		t.charge(&t.Reordered, fmt.Sprintf("%s is out of the order of its %s", m, order))
	}
}

func (t *trial) receive(records []rig.Record, steps []step, legend legend) {
	due, lengths := map[load.Change]int{}, map[load.Key]int{}
	for _, s := range steps {
		if s.isDue {
			due[s.Change] = lengths[s.Key]
		}
		lengths[s.Key]++
	}
	for _, record := range records {
		m, err := decode(record, legend)
		if err != nil {
			t.charge(&t.Wrong, fmt.Sprintf("unreadable: %s[%d]@%d: %v: %.300s", record.Topic, record.Partition, record.Offset, err, record.Value))
			continue
		}
		// A repair's updates and deletes have no flag, and are told by their absence from the binlog.
		var isDue bool
		m.step, isDue = due[m.Change]
		if m.isRead = m.isRead || !isDue && (m.Kind == load.Update || m.Kind == load.Delete) && t.story.repairs(m.Table); m.isRead {
			t.arrived = append(t.arrived, m)
			t.Reads++
			continue
		}
		first := t.byChange[m.Change]
		if first == nil {
			t.arrived, t.byChange[m.Change] = append(t.arrived, m), m
			continue
		}
		t.charge(&t.Repeated, fmt.Sprintf("repeated: %s, first at offset %d", m, first.offset))
		t.Copies = append(t.Copies, record)
		if m.seq != first.seq || m.partition != first.partition || m.content() != first.content() {
			t.charge(&t.Wrong, fmt.Sprintf("a repeat that differs: %s, first %s", m, first))
		}
	}
}

// checkJournal looks for each committed change, in the order that MySQL noted.
func (t *trial) checkJournal(steps []step) {
	unclaimed := maps.Clone(t.byChange)
	lastOfKey, lastOfWriter := map[load.Key]*message{}, map[int64]*message{}
	for _, s := range steps {
		m := t.byChange[s.Change]
		if !s.isDue || m == nil && t.mayLack(s.Entry, lastOfKey[s.Key] != nil) {
			continue
		}
		delete(unclaimed, s.Change)
		if t.Changes++; m == nil {
			t.charge(&t.Lost, fmt.Sprintf("lost: %+v", s.Entry))
			continue
		}
		if last := lastOfKey[m.Key]; last != nil && (last.seq > m.seq || last.partition == m.partition && last.offset > m.offset) {
			t.misplace(m, "key, against "+last.String())
		}
		if last := lastOfWriter[s.Writer]; last != nil && m.Kind != ddl && last.seq >= m.seq {
			t.misplace(m, "writer, against "+last.String())
		}
		lastOfKey[m.Key], lastOfWriter[s.Writer] = m, m
	}
	for _, m := range unclaimed {
		t.charge(&t.Wrong, fmt.Sprintf("never committed, or not to be sent: %s", m))
	}
}

// mayLack excuses a missing change. Once a key of an included table has had a message, it must have all.
func (t *trial) mayLack(entry load.Entry, keyHasBegun bool) bool {
	gone, deleted := t.story.Deletions[entry.Table]
	before, included := t.story.Inclusions[entry.Table]
	return deleted && entry.N <= gone || included && entry.N <= before && !keyHasBegun
}

// ddlSteps stands in for the journal, since DDL fires no trigger.
func ddlSteps(revisions map[string]int64) (steps []step) {
	for table, last := range revisions {
		for revision := range last + 1 {
			steps = append(steps, step{Entry: load.Entry{Change: ddlChange(table, revision)}, isDue: true})
		}
	}
	return steps
}

func (t *trial) checkPartitions() {
	lastOf := map[partition]*message{}
	for _, m := range t.arrived {
		if last := lastOf[m.partition]; last != nil && last.seq >= m.seq {
			t.misplace(last, "partition, against "+m.String())
		}
		lastOf[m.partition] = m
	}
}

// checkSequence takes all topics merged by binrelay.seq. No number may come twice, and
// each row must have the shape that the DDL before it gave its table.
func (t *trial) checkSequence(merged []*message) {
	lastDDL := map[string]*message{}
	for i, m := range merged {
		if i > 0 && merged[i-1].seq == m.seq {
			t.misplace(m, "number, against "+merged[i-1].String())
		}
		if last := lastDDL[m.Table]; m.Kind == ddl {
			lastDDL[m.Table] = m
		} else if last != nil && last.revision != m.revision {
			t.misplace(m, "table's DDL, against "+last.String())
		}
	}
}

// checkMoves lets a table's keys change their partitions once for each growth, and all at the same point.
func (t *trial) checkMoves(merged []*message) {
	lastOf, moves := map[string]map[int64]*message{}, map[string]int{}
	for _, m := range merged {
		last := lastOf[m.Table][m.ID]
		moved := last != nil && last.partition != m.partition
		if moved {
			if moves[m.Table]++; moves[m.Table] > t.story.Growths[m.Table] {
				t.misplace(m, "key, against "+last.String())
			}
		}
		if moved || lastOf[m.Table] == nil {
			lastOf[m.Table] = map[int64]*message{}
		}
		lastOf[m.Table][m.ID] = m
	}
}

// checkRows builds the tables as a consumer would, which needs no journal.
func (t *trial) checkRows(merged []*message, held map[load.Key]load.Row) {
	built := map[load.Key]load.Row{}
	for _, m := range merged {
		switch m.Kind {
		case load.Insert, load.Update:
			built[m.Key] = m.Row
		case load.Delete:
			delete(built, m.Key)
		}
	}
	t.compareRows("the topic", built, held)
}

func (t *trial) compareRows(where string, got, held map[load.Key]load.Row) {
	want := maps.Clone(held)
	maps.DeleteFunc(want, func(key load.Key, row load.Row) bool { return !t.story.Transforms.admits(key.Table, row) })
	either := maps.Clone(got)
	maps.Copy(either, want)
	for key := range either {
		if got[key] != want[key] {
			t.charge(&t.Wrong, fmt.Sprintf("row %+v ends in %s as %+v, and should be %+v", key, where, got[key], want[key]))
		}
	}
}
