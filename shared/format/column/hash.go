package column

import (
	"unicode/utf16"
	"unicode/utf8"
)

// JavaHash is String.hashCode of UTF-8 text.
func JavaHash(text []byte) (hash int32) {
	for len(text) > 0 {
		unit, size := utf8.DecodeRune(text)
		if unit > 0xffff {
			var high rune
			high, unit = utf16.EncodeRune(unit)
			hash = 31*hash + high
		}
		hash, text = 31*hash+unit, text[size:]
	}
	return hash
}
