package jsontext

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// AsJackson rewrites the JSON from start on as Java's Jackson writes it: a character
// beyond U+FFFF as two escapes, and every escape in upper case. Kafka compares and
// hashes a key's bytes, so there the spelling matters.
func AsJackson(dst []byte, start int) []byte {
	const fourByteLead = 0xf0
	for i := start; i < len(dst); i++ {
		switch {
		case dst[i] == '\\' && bytes.HasPrefix(dst[i+1:], []byte("u00")) && i+5 < len(dst) && dst[i+5] >= 'a':
			dst[i+5] -= 'a' - 'A'
		case dst[i] == '\\':
			i++
		case dst[i] >= fourByteLead:
			if character, size := utf8.DecodeRune(dst[i:]); size == utf8.UTFMax {
				high, low := utf16.EncodeRune(character)
				dst = slices.Replace(dst, i, i+size, fmt.Appendf(nil, `\u%X\u%X`, high, low)...)
			}
		}
	}
	return dst
}
