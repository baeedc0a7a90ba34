package charset

import (
	"encoding/binary"
	"unicode/utf8"
)

// A table is a tree over the bytes of a character set's codes.
type table struct {
	nodes      []node // the first is the root
	keepsASCII bool   // false for swe7, which has letters in place of brackets
	ranges     []fourByteRange
}

// A node says what each value of a code's next byte leads to.
type node [256]entry

// An entry is one of the constants below, a character plus one, or minus the
// index of the node for the next byte.
type entry int32

const (
	noCode   entry = 0                // no code goes on with this byte
	unmapped entry = utf8.MaxRune + 2 // a whole code without a character
)

func (t *table) decode(dst, src []byte) ([]byte, bool) {
	exact := true
	for len(src) > 0 {
		if src[0] < utf8.RuneSelf && t.keepsASCII {
			n := asciiPrefix(src)
			dst, src = append(dst, src[:n]...), src[n:]
			continue
		}
		r, size := t.read(src)
		if r == malformed {
			r, exact = substitute, false
		}
		dst, src = utf8.AppendRune(dst, r), src[size:]
	}
	return dst, exact
}

func (t *table) read(src []byte) (rune, int) {
	at := &t.nodes[0]
	for i, b := range src {
		switch e := at[b]; {
		case e == unmapped:
			return malformed, i + 1
		case e > 0:
			return rune(e - 1), i + 1
		case e == noCode:
			return readFourBytes(t.ranges, src)
		default:
			at = &t.nodes[-e]
		}
	}
	return malformed, 1
}

// add maps code to r.
func (t *table) add(code []byte, r rune) {
	at, last := 0, len(code)-1
	for _, b := range code[:last] {
		if t.nodes[at][b] == noCode {
			t.nodes[at][b] = entry(-len(t.nodes))
			t.nodes = append(t.nodes, node{})
		}
		at = int(-t.nodes[at][b])
	}
	leaf := entry(r + 1)
	if r == substitute && code[0] != substitute {
		leaf = unmapped
	}
	t.nodes[at][code[last]] = leaf
	if code[0] < utf8.RuneSelf && rune(code[0]) != r {
		t.keepsASCII = false
	}
}

// asciiPrefix counts the ASCII bytes at the start of src, eight at a time.
func asciiPrefix(src []byte) int {
	const highBits = 0x8080808080808080
	n := 0
	for n+8 <= len(src) && binary.LittleEndian.Uint64(src[n:])&highBits == 0 {
		n += 8
	}
	for n < len(src) && src[n] < utf8.RuneSelf {
		n++
	}
	return n
}
