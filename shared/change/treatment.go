package change

import (
	"math/bits"
	"strconv"
)

// Treatment is what must be done to a table's rows before they leave the relay's process.
// Package transform/treat implements it.
type Treatment interface {
	// Sent is the definition of the rows afterwards.
	Sent() *Definition
	// Admits reports whether the table's filter lets a whole row through.
	Admits(Row) bool
	// Distinguishes reports whether a column is sent, with different values still different.
	Distinguishes(column string) bool
}

// Sent returns the definition that messages have. The definition may be nil.
func (d *Definition) Sent() *Definition {
	if d == nil || d.Treatment == nil {
		return d
	}
	return d.Treatment.Sent()
}

// AppendLabels appends the cell of an ENUM or SET as SELECT shows it.
func (c *Column) AppendLabels(dst, cell []byte) []byte {
	number, _ := strconv.ParseUint(string(cell), 10, 64) // as an invalid value, 0 has no label
	if c.Type == "enum" {
		if number > 0 && number <= uint64(len(c.Labels)) {
			dst = append(dst, c.Labels[number-1]...)
		}
		return dst
	}
	for start := len(dst); number != 0 && bits.TrailingZeros64(number) < len(c.Labels); number &= number - 1 {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(dst, c.Labels[bits.TrailingZeros64(number)]...)
	}
	return dst
}
