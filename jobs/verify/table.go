package verify

import (
	"encoding/binary"
	"encoding/hex"
	"hash/maphash"
	"slices"
	"strings"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/repair"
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
	// Its first unique columns are the table's own key.
	key    []int
	unique int
	lossy  repair.Losses

	// strands begins with the table's present name, and goes back through its renames.
	strands []*strand
	// start is the last sequence number that was given out before the first scan that counts.
	start uint64
	// scans counts how often MySQL's rows were read since then, and outdated how often before the last repair.
	scans    uint8
	outdated uint32
	// rows and bytes are what the last scan found.
	rows, bytes int
	mending     mending
	// unread is the error of a scan that found the table gone or changed, or a value that cannot be read.
	unread error
	// deadLetters counts the changes that were too large for the topic.
	deadLetters int
	// snapshot is the table's last snapshot, or zero.
	snapshot catalog.Snapshot
	// transformed is how the relay has last transformed its rows, or zero.
	transformed treat.Record
}

// The seed is random, so two values whose digests collide in one run differ in the next.
var seed = maphash.MakeSeed()

// newTable takes the columns of the table's primary or unique key, if it has one.
func (v *Verifier) newTable(index int, inMySQL change.Table, sent *change.Definition, unique []string, pin change.Pin, topics []string) *table {
	t := &table{Table: change.Table{Name: inMySQL.Name, Definition: sent}, inMySQL: inMySQL, index: uint32(index)}
	t.strands, t.lossy = []*strand{newStrand(t, t.Name, topics)}, repair.LossesOf(v.messages, sent.Columns)
	t.addToKey(unique)
	t.unique = len(t.key)
	if t.unique > 0 && v.pipeline.Messages.Pack {
		// Packed rows have no order across partitions, so a row that moves to another partition counts as two rows.
		t.addToKey(pin.Key)
	}
	if t.unique > 0 && pin.Routing != nil {
		// A row that stays behind in the topic of its old value then counts as an extra row.
		t.addToKey([]string{pin.Routing.Column})
	}
	return t
}

func (t *table) addToKey(names []string) {
	for _, name := range names {
		if i := t.Definition.Index(name); i >= 0 && !slices.Contains(t.key, i) {
			t.key = append(t.key, i)
		}
	}
}

// describe fills in the entry's key and digests. It fails if the row lacks a column of the key.
func (t *table) describe(e *entry, row repair.Cells) (complete bool) {
	e.table, e.digests = t.index, e.digests[:0]
	e.key, complete = repair.AppendKey(e.key[:0], t.key, len(t.Definition.Columns), row)
	for column := 0; len(t.key) > 0 && column < len(t.Definition.Columns); column++ {
		e.digests = binary.BigEndian.AppendUint32(e.digests, digest(row(column)))
	}
	return complete
}

func digest(text []byte, state change.State) uint32 {
	const absent, null = 0, 1
	switch state {
	case change.Absent:
		return absent
	case change.Null:
		return null
	default:
		return max(uint32(maphash.Bytes(seed, text)), null+1)
	}
}

// shown returns the columns by which a finding names a row.
func (t *table) shown() []change.Column {
	columns := t.Definition.Columns
	if len(t.key) == 0 {
		return columns[:min(len(columns), repair.ShownColumns)]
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
	parts := repair.Parts(key)
	for i, column := range t.shown() {
		text := parts[i]
		values[column.Name] = strings.ToValidUTF8(string(text), "")
		if column.Spelling() == change.Bytes {
			values[column.Name] = "0x" + hex.EncodeToString(text)
		}
	}
	return values
}
