package snapshot

import (
	"bytes"
	"encoding/binary"
	"slices"

	"binrelay/shared/change"
)

// keyColumns indexes the columns of a table's key. Comparing keys by their bytes is right under
// any collation, because the first change to a row after a read has the key exactly as it was read.
type keyColumns []int

// keyColumnsOf takes the primary key, or else the unique key. It returns nil if the definition has neither.
func keyColumnsOf(definition *change.Definition, unique []string) (key keyColumns) {
	names := definition.PrimaryKey
	if len(names) == 0 {
		names = unique
	}
	for _, name := range names {
		key = append(key, definition.Index(name))
	}
	if slices.Contains(key, -1) {
		return nil
	}
	return key
}

// isIn reports whether an image has all the key's columns.
func (k keyColumns) isIn(row change.Row) bool {
	return !slices.ContainsFunc(k, func(column int) bool {
		_, state := row.At(column)
		return state == change.Absent
	})
}

// keyCell returns a key column's value. A partial update has an unchanged column only in its before image.
func keyCell(row, before change.Row, column int) []byte {
	text, state := row.At(column)
	if state == change.Absent {
		text, _ = before.At(column)
	}
	return text
}

// join returns the row's key as one string, for use in a map.
func (k keyColumns) join(row, before change.Row) string {
	joined := make([]byte, 0, 64)
	for _, column := range k {
		text := keyCell(row, before, column)
		joined = append(binary.AppendUvarint(joined, uint64(len(text))), text...)
	}
	return string(joined)
}

// cut returns a copy of the key's cells.
func (k keyColumns) cut(row, before change.Row) [][]byte {
	cells := make([][]byte, len(k))
	for i, column := range k {
		cells[i] = bytes.Clone(keyCell(row, before, column))
	}
	return cells
}

// maxOwed and maxOwedBytes bound the keys to read again, since the catalog stores them.
const maxOwed, maxOwedBytes = 2000, 100 << 10

func fits(keys [][][]byte) bool {
	size := 0
	for _, key := range keys {
		for _, cell := range key {
			size += len(cell)
		}
	}
	return len(keys) <= maxOwed && size <= maxOwedBytes
}
