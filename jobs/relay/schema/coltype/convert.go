package coltype

import (
	"errors"
	"strings"

	"binrelay/shared/change"
)

// Convert returns what CONVERT TO CHARACTER SET makes of an existing column.
func Convert(c change.Column, in Setting) (change.Column, error) {
	if c.Charset == "" || c.Charset == binary || c.Charset == in.Charset {
		return c, nil
	}
	if c.Labels != nil {
		return convertLabelled(c, in)
	}
	t := Type{name: c.Type, sizes: []int{c.Length}, compressed: strings.HasSuffix(c.FullType, compressedMark)}
	if isText(c.Type) {
		return t.asLongAs(c, c.Name, in)
	}
	return t.textColumn(c.Name, in)
}

// Redefine is Column for CHANGE and MODIFY. Together with CONVERT TO, MySQL 8
// sizes a text type by the old column and ignores what is declared.
func (t Type) Redefine(old change.Column, name string, in Setting) (change.Column, error) {
	switch {
	case !in.Converting || !isText(t.name) || !isMySQL8(in.Syntax):
		return t.Column(name, in)
	case isText(old.Type) && t.sizes == nil && t.charset != binary:
		return t.asLongAs(old, name, in)
	default:
		return old, errors.New("CONVERT TO came with a change to a text type, which the server may resize")
	}
}

func isText(typeName string) bool { return strings.HasSuffix(typeName, "text") }

// asLongAs picks the text type that holds as many characters as old did.
func (t Type) asLongAs(old change.Column, name string, in Setting) (change.Column, error) {
	width, err := maxBytes(old.Charset)
	if err != nil {
		return old, err
	}
	t.name = old.Type
	if capacity, ok := capacities[old.Type]; ok {
		t.name, t.sizes = "text", []int{capacity / width}
	}
	return t.textColumn(name, in)
}

// convertLabelled vouches for the labels only where their bytes mean the same
// in both character sets: the server keeps the bytes, and so garbles the rest.
func convertLabelled(c change.Column, in Setting) (change.Column, error) {
	sameBytes := isASCII(strings.Join(c.Labels, "")) && !isWide(c.Charset) && !isWide(in.Charset) ||
		c.Charset == "utf8mb3" && in.Charset == "utf8mb4"
	if in.Charset == "" {
		return c, errNoCharset
	}
	c.Charset = in.Charset
	if !sameBytes {
		return c, ErrDoubtfulLabels
	}
	return c, nil
}
