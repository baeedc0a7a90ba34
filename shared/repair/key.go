// Package repair is what verify, which finds the rows that differ, shares with the leader, which sends them again.
package repair

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"binrelay/shared/change"
	"binrelay/shared/control"
	"binrelay/shared/format"
)

// Cells gives a row's cell for a column.
type Cells func(column int) ([]byte, change.State)

// Losses has, for each column whose values the format alters, a function that alters them likewise.
type Losses []func([]byte) ([]byte, change.State)

// LossesOf takes the columns of a table's messages.
func LossesOf(messages *format.Reader, columns []change.Column) (losses Losses) {
	for _, column := range columns {
		losses = append(losses, messages.Lossy(column))
	}
	return losses
}

// ReadBack returns the row as it would be read back from a message.
func (l Losses) ReadBack(row Cells) Cells {
	return func(column int) ([]byte, change.State) {
		text, state := row(column)
		if alter := l[column]; alter != nil && state == change.Present {
			return alter(text)
		}
		return text, state
	}
}

// ShownColumns is how many cells of a row without a key are its first parts, so that people can find the row.
const ShownColumns = 4

const shownBytes, sumBytes = 32, 16

// AppendKey appends what tells a row from the others: a part for each column of the key. Without a key that
// is the beginnings of the first cells, and a hash of all cells. It fails if the row lacks one of those cells.
func AppendKey(dst []byte, key []int, columns int, row Cells) (_ []byte, complete bool) {
	if len(key) == 0 {
		return appendWhole(dst, columns, row)
	}
	for _, column := range key {
		text, state := row(column)
		if state == change.Absent {
			return dst, false
		}
		dst = AppendPart(dst, text)
	}
	return dst, true
}

func appendWhole(dst []byte, columns int, row Cells) ([]byte, bool) {
	all := make([]byte, 0, 512)
	for column := range columns {
		text, state := row(column)
		if state == change.Absent {
			return dst, false
		}
		all = AppendPart(append(all, byte(state)), text)
		if state == change.Null {
			text = []byte("NULL")
		}
		if column < ShownColumns {
			dst = AppendPart(dst, text[:min(len(text), shownBytes)])
		}
	}
	sum := sha256.Sum256(all)
	return AppendPart(dst, sum[:sumBytes]), true
}

// AppendPart appends one part of a key.
func AppendPart(key, text []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// Parts takes a key apart. It stops where the key is malformed.
func Parts(key []byte) (parts [][]byte) {
	for {
		size, skip := binary.Uvarint(key)
		if skip <= 0 || size > uint64(len(key)-skip) {
			return parts
		}
		parts, key = append(parts, key[skip:][:size]), key[skip+int(size):]
	}
}

// Clone copies a row's cells.
func Clone(columns int, row Cells) (cells []control.Cell, size int) {
	const perCell = 32
	cells = make([]control.Cell, columns)
	for i := range cells {
		text, state := row(i)
		cells[i], size = control.Cell{Text: bytes.Clone(text), State: state}, size+perCell+len(text)
	}
	return cells, size
}
