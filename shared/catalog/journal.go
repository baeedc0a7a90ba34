package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"binrelay/shared/change"
)

// Statements is the section with the latest DDL, in a format whose topics have none. An entry's name
// has no table, and in place of the database a slot, which a later statement takes over.
const Statements Section[Statement] = "statement"

const (
	// JournalLength is how many statements a catalog keeps.
	JournalLength = 1000
	// MostStatementBytes is the longest text that a statement keeps.
	MostStatementBytes = 32 << 10
)

// Statement is DDL that has a sequence number, but no message. Its JSON form is stored.
type Statement struct {
	// Number counts the pipeline's statements from 1.
	Number uint64 `json:"number"`
	// Seq is its sequence number, and Previous that of the statement before, or 0.
	Seq      uint64           `json:"seq"`
	Previous uint64           `json:"previous,omitempty"`
	Kind     change.Kind      `json:"kind"`
	Subject  change.TableName `json:"subject"`
	// SQL is empty if it is longer than MostStatementBytes.
	SQL string `json:"sql,omitempty"`
}

// Journal is the statements that a catalog keeps, oldest first.
type Journal []Statement

// JournalOf decodes the section of a whole catalog.
func JournalOf(entries change.Entries) (Journal, error) {
	slots, err := Statements.All(entries)
	return slices.SortedFunc(maps.Values(slots), func(a, b Statement) int { return cmp.Compare(a.Number, b.Number) }), err
}

// Forgotten is the sequence number of the last statement that is no longer kept, or 0.
func (j Journal) Forgotten() uint64 {
	if len(j) == 0 {
		return 0
	}
	return j[0].Previous
}

// Last is zero if there is none.
func (j Journal) Last() Statement {
	if len(j) == 0 {
		return Statement{}
	}
	return j[len(j)-1]
}

// Then records the statement after s in a set of changes, and returns it.
func (s Statement) Then(changes change.Entries, seq uint64, kind change.Kind, next change.Statement) Statement {
	entry := Statement{Number: s.Number + 1, Seq: seq, Previous: s.Seq, Kind: kind, Subject: next.Subject}
	if len(next.SQL) <= MostStatementBytes {
		entry.SQL = next.SQL
	}
	Statements.Put(changes, change.TableName{Database: strconv.FormatUint(entry.Number%JournalLength, 10)}, &entry)
	return entry
}
