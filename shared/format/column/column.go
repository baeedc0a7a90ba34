// Package column holds what the formats share in spelling cells.
package column

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/jsontext"
)

// Column is one that is ready to be written as JSON.
type Column struct {
	change.Column
	Spelled change.Spelling
	// member is the column's name as JSON, with its colon.
	member []byte
	// escaped are the labels, without their quotes.
	escaped [][]byte
}

// New prepares a column.
func New(source change.Column) Column {
	c := Column{Column: source, Spelled: source.Spelling(), member: append(jsontext.AppendString(nil, source.Name), ':')}
	for _, label := range source.Labels {
		c.escaped = append(c.escaped, jsontext.AppendEscaped(nil, []byte(label)))
	}
	return c
}

// Indexes finds columns by name, in the order of the names.
func Indexes(definition *change.Definition, names []string) ([]int, error) {
	var found []int
	for _, name := range names {
		i := definition.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("no key column %q", name)
		}
		if !slices.Contains(found, i) {
			found = append(found, i)
		}
	}
	return found, nil
}

// IsSpatial tells the types whose cells are a 4-byte SRID and WKB.
func IsSpatial(c change.Column) bool {
	return c.Spelling() == change.Bytes && c.Type != "vector" && !strings.HasSuffix(c.Type, "binary") && !strings.HasSuffix(c.Type, "blob")
}

// AppendMember appends the column's name and a colon.
func (c *Column) AppendMember(dst []byte, comma bool) []byte {
	if comma {
		dst = append(dst, ',')
	}
	return append(dst, c.member...)
}

// AppendLabel appends an ENUM's label as a JSON string. The invalid value, number 0, is empty, as MySQL shows it.
func (c *Column) AppendLabel(dst []byte, ordinal uint64) []byte {
	dst = append(dst, '"')
	if ordinal > 0 && ordinal <= uint64(len(c.escaped)) {
		dst = append(dst, c.escaped[ordinal-1]...)
	}
	return append(dst, '"')
}

// AppendLabels appends a SET's labels as one JSON string.
func (c *Column) AppendLabels(dst []byte, mask uint64) []byte {
	dst = append(dst, '"')
	start := len(dst)
	for ; mask != 0 && bits.TrailingZeros64(mask) < len(c.escaped); mask &= mask - 1 {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(dst, c.escaped[bits.TrailingZeros64(mask)]...)
	}
	return append(dst, '"')
}

// ErrLabel says that a definition is not the one that a value was written with.
var ErrLabel = errors.New("holds a label that its definition lacks")

// FromLabels appends the cell of an ENUM or SET that MySQL shows as the text.
func FromLabels(dst []byte, c *change.Column, text string) ([]byte, error) {
	switch ordinal := slices.Index(c.Labels, text) + 1; {
	case c.Type == "enum" && ordinal > 0:
		return strconv.AppendInt(dst, int64(ordinal), 10), nil
	case text == "":
		return append(dst, '0'), nil
	case c.Type == "enum":
		return dst, ErrLabel
	}
	return FromMembers(dst, c, strings.Split(text, ","))
}

// FromMembers appends the cell of a SET that has these members.
func FromMembers(dst []byte, c *change.Column, members []string) ([]byte, error) {
	var mask uint64
	for _, member := range members {
		i := slices.Index(c.Labels, member)
		if i < 0 {
			return dst, ErrLabel
		}
		mask |= 1 << i
	}
	return strconv.AppendUint(dst, mask, 10), nil
}

// HasEmptyLabel reports whether two of the column's values can show as the same text.
func HasEmptyLabel(c change.Column) bool { return slices.Contains(c.Labels, "") }
