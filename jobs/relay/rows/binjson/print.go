package binjson

import (
	"math"
	"strconv"

	"binrelay/jobs/relay/rows/scalar"
)

// Style is a server's way of printing JSON.
type Style uint8

// The styles. They differ in a whole double, which is 3.0 from MySQL 8 on and 3 before.
const (
	MySQL8 Style = iota
	MySQL57
)

const (
	maxDepth = 128 // the server stops at 100
	// No byte prints longer than a control character does. Text that outgrows
	// this comes from offsets that overlap, which could multiply it without end.
	maxGrowth = len(`\u0000`)
)

// Append writes as text what a document becomes when the diffs, if any, are
// applied in order. Strings are copied without checking that they are UTF-8.
func Append(dst, document []byte, diffs []Diff, style Style) ([]byte, error) {
	size := len(document)
	for _, diff := range diffs {
		size += len(diff.Path) + len(diff.Value)
	}
	t := tree{top: node{value: root(document)}, allowance: size}
	for _, diff := range diffs {
		if err := t.apply(diff); err != nil {
			return dst, err
		}
	}
	p := printer{text: dst, limit: len(dst) + maxGrowth*(size+len("null")), style: style}
	err := p.node(&t.top, 0)
	return p.text, err
}

type printer struct {
	text  []byte
	limit int
	style Style
}

func (p *printer) value(v value, depth int) error {
	if depth > maxDepth || len(p.text) > p.limit {
		return errDamaged
	}
	switch v.kind {
	case smallObject, largeObject, smallArray, largeArray:
		return p.container(v, depth)
	case literal:
		return p.literal(v.data)
	case int16Type, uint16Type, int32Type, uint32Type, int64Type, uint64Type, doubleType:
		return p.number(v)
	case stringType:
		text, err := counted(v.data)
		p.quoted(text)
		return err
	case opaqueType:
		return p.opaque(v.data)
	default:
		return errDamaged
	}
}

func (p *printer) container(v value, depth int) error {
	c, err := v.container()
	if err != nil {
		return err
	}
	p.text = append(p.text, brackets(v.kind)[0])
	for i := range c.count {
		var key []byte
		if v.kind.isObject() {
			if key, err = c.key(i); err != nil {
				return err
			}
		}
		p.introduce(v.kind, i, key)
		element, err := c.value(i)
		if err != nil {
			return err
		}
		if err := p.value(element, depth+1); err != nil {
			return err
		}
	}
	p.text = append(p.text, brackets(v.kind)[1])
	return nil
}

func brackets(kind valueType) string {
	if kind.isObject() {
		return "{}"
	}
	return "[]"
}

// introduce writes what comes before a container's value number i.
func (p *printer) introduce(parent valueType, i int, key []byte) {
	if i > 0 {
		p.text = append(p.text, ", "...)
	}
	if parent.isObject() {
		p.quoted(key)
		p.text = append(p.text, ": "...)
	}
}

func (p *printer) literal(data []byte) error {
	words := [...]string{"null", "true", "false"}
	if len(data) == 0 || int(data[0]) >= len(words) {
		return errDamaged
	}
	p.text = append(p.text, words[data[0]]...)
	return nil
}

var numberSize = [...]int{int16Type: 2, uint16Type: 2, int32Type: 4, uint32Type: 4, int64Type: 8, uint64Type: 8, doubleType: 8}

func (p *printer) number(v value) (err error) {
	if len(v.data) < numberSize[v.kind] {
		return errDamaged
	}
	raw := v.data[:numberSize[v.kind]]
	switch v.kind {
	case int16Type, int32Type, int64Type:
		p.text = strconv.AppendInt(p.text, scalar.Signed(raw), 10)
	case doubleType:
		wholeSuffix := ".0"
		if p.style == MySQL57 {
			wholeSuffix = ""
		}
		p.text, err = scalar.AppendJSONDouble(p.text, math.Float64frombits(scalar.LittleEndian(raw)), wholeSuffix)
	default:
		p.text = strconv.AppendUint(p.text, scalar.LittleEndian(raw), 10)
	}
	return err
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func (p *printer) quoted(s []byte) {
	const hexDigits = "0123456789abcdef"
	text, written := p.text, 0
	text = append(text, '"')
	for i, b := range s {
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		text, written = append(text, s[written:i]...), i+1
		if letter := shortEscapes[b]; letter != 0 {
			text = append(text, '\\', letter)
		} else {
			text = append(text, '\\', 'u', '0', '0', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	p.text = append(append(text, s[written:]...), '"')
}
