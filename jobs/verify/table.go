package verify

import (
	"encoding/binary"
	"encoding/hex"
	"hash/maphash"
	"slices"
	"strings"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/transform/treat"
)

// table is a table that is being compared.
type table struct {
	// Table has the definition of the messages, and inMySQL the definition before the transforms.
	change.Table
	inMySQL change.Table
	// index is the table's number in its check.
	index uint32
	// key indexes the columns that tell rows apart. Without any, the table is a multiset of rows.
	key []int
	// lossy has, for each column whose values the format alters, a function that alters them likewise.
	lossy []func([]byte) ([]byte, change.State)

	// strands begins with the table's present name, and goes back through its renames.
	strands []*strand
	// scans counts how often MySQL's rows were read. rows is how many the last scan found.
	scans uint8
	rows  int
	// unread is the error of a scan that found the table gone or changed, or a value that cannot be read.
	unread error
	// deadLetters counts the changes that were too large for the topic.
	deadLetters int
	// snapshot is the table's last snapshot, or zero.
	snapshot catalog.Snapshot
	// transformed is how the relay has last transformed its rows, or zero.
	transformed treat.Record
}

// cells gives a row's cell for a column.
type cells func(column int) ([]byte, change.State)

// The seeds are random, so two values whose digests collide in one run differ in the next.
var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// A row without a key is shown by the beginnings of its first cells.
const shownColumns, shownBytes = 4, 32

func (v *Verifier) newTable(index int, inMySQL change.Table, sent *change.Definition, pin change.Pin, topics []string) *table {
	t := &table{Table: change.Table{Name: inMySQL.Name, Definition: sent}, inMySQL: inMySQL, index: uint32(index)}
	t.strands = []*strand{newStrand(t, t.Name, topics)}
	names := sent.PrimaryKey
	if len(names) > 0 && v.pipeline.Messages.Pack {
		// Packed rows have no order across partitions, so a row that moves to another partition counts as two rows.
		names = slices.Concat(names, pin.Key)
	}
	if len(names) > 0 && pin.Routing != nil {
		// A row that stays behind in the topic of its old value then counts as an extra row.
		names = slices.Concat(names, []string{pin.Routing.Column})
	}
	for _, name := range names {
		if i := sent.Index(name); i >= 0 && !slices.Contains(t.key, i) {
			t.key = append(t.key, i)
		}
	}
	for _, column := range sent.Columns {
		t.lossy = append(t.lossy, v.messages.Lossy(column))
	}
	return t
}

// asSent formats one of MySQL's rows as it would be read back from a message.
func (t *table) asSent(row change.Row) cells {
	return func(column int) ([]byte, change.State) {
		text, state := row.At(column)
		if alter := t.lossy[column]; alter != nil && state == change.Present {
			return alter(text)
		}
		return text, state
	}
}

// describe fills in the entry's key and digests. It fails if the row lacks a column of the key.
func (t *table) describe(e *entry, row cells) bool {
	e.table, e.key, e.digests = t.index, e.key[:0], e.digests[:0]
	if len(t.key) == 0 {
		return t.describeWhole(e, row)
	}
	for _, column := range t.key {
		text, state := row(column)
		if state == change.Absent {
			return false
		}
		e.key = appendPart(e.key, text)
	}
	for column := range t.Definition.Columns {
		e.digests = binary.BigEndian.AppendUint32(e.digests, digest(row(column)))
	}
	return true
}

// describeWhole makes a key for a row that has none: the beginnings of its first cells, and a hash of all its cells.
func (t *table) describeWhole(e *entry, row cells) bool {
	var sums [len(seeds)]uint64
	for column := range t.Definition.Columns {
		text, state := row(column)
		if state == change.Absent {
			return false
		}
		for i, seed := range seeds {
			sums[i] = maphash.Comparable(seed, [3]uint64{sums[i], maphash.Bytes(seed, text), uint64(state)})
		}
		if state == change.Null {
			text = []byte("NULL")
		}
		if column < shownColumns {
			e.key = appendPart(e.key, text[:min(len(text), shownBytes)])
		}
	}
	for _, sum := range sums {
		e.key = binary.BigEndian.AppendUint64(e.key, sum)
	}
	return true
}

func digest(text []byte, state change.State) uint32 {
	const absent, null = 0, 1
	switch state {
	case change.Absent:
		return absent
	case change.Null:
		return null
	default:
		return max(uint32(maphash.Bytes(seeds[0], text)), null+1)
	}
}

func appendPart(key, text []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// shown returns the columns by which a finding names a row.
func (t *table) shown() []change.Column {
	columns := t.Definition.Columns
	if len(t.key) == 0 {
		return columns[:min(len(columns), shownColumns)]
	}
	shown := make([]change.Column, len(t.key))
	for i, column := range t.key {
		shown[i] = columns[column]
	}
	return shown
}

// formatKey decodes a key for a finding.
func (t *table) formatKey(key []byte) map[string]string {
	values := map[string]string{}
	for _, column := range t.shown() {
		size, skip := binary.Uvarint(key)
		text := key[skip:][:size]
		key = key[skip+len(text):]
		values[column.Name] = strings.ToValidUTF8(string(text), "")
		if column.Spelling() == change.Bytes {
			values[column.Name] = "0x" + hex.EncodeToString(text)
		}
	}
	return values
}
