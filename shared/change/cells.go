package change

import "bytes"

// State tells a value from the two ways of having none.
type State uint8

// The states of a cell.
const (
	Present State = iota
	Null
	Absent // left out of a partial row image: unknown, which is not NULL
)

// Cells holds the values of many rows in one buffer. A writer appends a
// value's text to Text and then calls Close.
type Cells struct {
	Text []byte
	ends []cellEnd
}

type cellEnd struct {
	offset uint32
	state  State
}

// Close ends a cell with the text appended since the previous one.
func (c *Cells) Close(state State) {
	c.ends = append(c.ends, cellEnd{uint32(len(c.Text)), state})
}

// Len counts the closed cells.
func (c *Cells) Len() int { return len(c.ends) }

// At returns cell i. The text is valid until the cells are truncated.
func (c *Cells) At(i int) ([]byte, State) {
	end := c.ends[i]
	return c.Text[c.start(i):end.offset], end.state
}

// Truncate keeps the first n cells.
func (c *Cells) Truncate(n int) {
	c.Text, c.ends = c.Text[:c.start(n)], c.ends[:n]
}

func (c *Cells) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return c.ends[i-1].offset
}

// Row is one image of a row: a run of cells, one for each column.
type Row struct {
	cells *Cells
	first int
}

// Row returns the image that begins at cell first.
func (c *Cells) Row(first int) Row { return Row{c, first} }

// Bytes counts the text of a row with so many columns. The zero row has none.
func (r Row) Bytes(columns int) int {
	if r.cells == nil {
		return 0
	}
	return int(r.cells.start(r.first+columns) - r.cells.start(r.first))
}

// At returns the row's cell for a column.
func (r Row) At(column int) ([]byte, State) { return r.cells.At(r.first + column) }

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

// AppendCells copies a row's cells for the columns from first up to, but not including, end.
// The row must belong to other cells.
func (c *Cells) AppendCells(row Row, first, end int) {
	from, to := row.cells.start(row.first+first), row.cells.start(row.first+end)
	shift := uint32(len(c.Text)) - from
	c.Text = append(c.Text, row.cells.Text[from:to]...)
	for _, cell := range row.cells.ends[row.first+first : row.first+end] {
		c.ends = append(c.ends, cellEnd{cell.offset + shift, cell.state})
	}
}
