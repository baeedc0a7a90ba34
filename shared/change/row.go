package change

import "bytes"

// RowChange is a row, and for an update the row as it was before.
type RowChange struct {
	Row, Before Row
}

// At returns a cell of the row. A column that a partial image leaves out did not change.
func (r *RowChange) At(column int) ([]byte, State) {
	text, state := r.Row.At(column)
	if state == Absent && r.Before != (Row{}) {
		return r.Before.At(column)
	}
	return text, state
}

// Changed reports whether an update is known to have changed the column.
func (r *RowChange) Changed(column int) bool {
	old, oldState := r.Before.At(column)
	now, state := r.At(column)
	return oldState != Absent && (oldState != state || !bytes.Equal(old, now))
}
