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
	// Lost changes were committed and never arrived.
	Lost int
	// Repeated counts the further copies of changes.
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
	// Changes is how many had to arrive.
	Changes int
	// Examples describes the first few offences of each kind.
	Examples []string
	// Copies are the records that Repeated counts.
	Copies []rig.Record
}

// Deletions gives, for each table whose topic was deleted, the N of the last
// change that may have gone with it.
type Deletions map[string]int64

// Compare takes the records in the order of each partition.
func Compare(truth load.Truth, deletions Deletions, records []rig.Record) Verdict {
	t := &trial{deletions: deletions, byChange: map[load.Change]*message{}, misplaced: map[*message]bool{}}
	t.receive(records)
	t.checkJournal(truth)
	t.checkPartitions()
	t.checkSequence()
	t.checkRows(truth.Rows)
	return t.Verdict
}

type trial struct {
	Verdict
	deletions Deletions
	// arrived holds the first copy of each change.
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
func (t *trial) misplace(m, earlier *message, order string) {
	if !t.misplaced[m] {
		t.misplaced[m] = true
		t.charge(&t.Reordered, fmt.Sprintf("out of the order of its %s: %s, against %s", order, m, earlier))
	}
}

func (t *trial) receive(records []rig.Record) {
	for _, record := range records {
		m, err := decode(record)
		if err != nil {
			t.charge(&t.Wrong, fmt.Sprintf("unreadable: %s[%d]@%d: %v: %.300s", record.Topic, record.Partition, record.Offset, err, record.Value))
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
func (t *trial) checkJournal(truth load.Truth) {
	unclaimed := maps.Clone(t.byChange)
	lastOfKey, lastOfWriter := map[load.Key]*message{}, map[int64]*message{}
	for _, entry := range slices.Concat(truth.Journal, ddlEntries(truth.Revisions)) {
		m := t.byChange[entry.Change]
		delete(unclaimed, entry.Change)
		if last, deleted := t.deletions[entry.Table]; deleted && entry.N <= last && m == nil {
			continue
		}
		if t.Changes++; m == nil {
			t.charge(&t.Lost, fmt.Sprintf("lost: %+v", entry))
			continue
		}
		if last := lastOfKey[m.Key]; last != nil && (last.partition != m.partition || last.offset > m.offset) {
			t.misplace(m, last, "key")
		}
		if last := lastOfWriter[entry.Writer]; last != nil && m.Kind != ddl && last.seq >= m.seq {
			t.misplace(m, last, "writer")
		}
		lastOfKey[m.Key], lastOfWriter[entry.Writer] = m, m
	}
	for _, m := range unclaimed {
		t.charge(&t.Wrong, fmt.Sprintf("never committed: %s", m))
	}
}

// ddlEntries stands in for the journal, since DDL fires no trigger.
func ddlEntries(revisions map[string]int64) (entries []load.Entry) {
	for table, last := range revisions {
		for revision := range last + 1 {
			entries = append(entries, load.Entry{Change: ddlChange(table, revision)})
		}
	}
	return entries
}

func (t *trial) checkPartitions() {
	lastOf := map[partition]*message{}
	for _, m := range t.arrived {
		if last := lastOf[m.partition]; last != nil && last.seq >= m.seq {
			t.misplace(last, m, "partition")
		}
		lastOf[m.partition] = m
	}
}

// checkSequence merges all topics by binrelay.seq. No number may come twice, and
// each row must have the shape that the DDL before it gave its table.
func (t *trial) checkSequence() {
	merged := slices.SortedFunc(slices.Values(t.arrived), func(a, b *message) int { return cmp.Compare(a.seq, b.seq) })
	lastDDL := map[string]*message{}
	for i, m := range merged {
		if i > 0 && merged[i-1].seq == m.seq {
			t.misplace(m, merged[i-1], "number")
		}
		if last := lastDDL[m.Table]; m.Kind == ddl {
			lastDDL[m.Table] = m
		} else if last != nil && last.revision != m.revision {
			t.misplace(m, last, "table's DDL")
		}
	}
}

// checkRows builds the tables as a consumer would, which needs no journal.
func (t *trial) checkRows(held map[load.Key]load.Row) {
	built := map[load.Key]load.Row{}
	for _, m := range t.arrived {
		switch m.Kind {
		case load.Insert, load.Update:
			built[m.Key] = m.Row
		case load.Delete:
			delete(built, m.Key)
		}
	}
	either := maps.Clone(built)
	maps.Copy(either, held)
	for key := range either {
		if built[key] != held[key] {
			t.charge(&t.Wrong, fmt.Sprintf("row %+v ends as %+v, and in MySQL as %+v", key, built[key], held[key]))
		}
	}
}
