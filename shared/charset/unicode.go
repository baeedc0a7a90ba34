package charset

import (
	"unicode/utf16"
	"unicode/utf8"
)

// A reader returns the first code point of src, which may be a surrogate, and
// its length in bytes. For malformed input it returns the bytes to skip.
type reader func(src []byte) (r rune, size int)

const malformed rune = -1

func decodeUTF8(dst, src []byte) ([]byte, bool) {
	if utf8.Valid(src) {
		return append(dst, src...), true
	}
	return decodeUnicode(dst, src, readUTF8)
}

func decodeUTF16BE(dst, src []byte) ([]byte, bool) { return decodeUnicode(dst, src, readUTF16BE) }
func decodeUTF16LE(dst, src []byte) ([]byte, bool) { return decodeUnicode(dst, src, readUTF16LE) }
func decodeUTF32(dst, src []byte) ([]byte, bool)   { return decodeUnicode(dst, src, readUTF32) }

// decodeUnicode joins surrogate pairs in every encoding, not only in UTF-16.
// The servers store them in ucs2, utf8mb3 and others too, and hand them back as
// invalid UTF-8; the character that the pair stands for is what was meant.
func decodeUnicode(dst, src []byte, read reader) ([]byte, bool) {
	exact := true
	for len(src) > 0 {
		r, size := read(src)
		src = src[size:]
		if utf16.IsSurrogate(r) && len(src) > 0 {
			low, size := read(src)
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, src = pair, src[size:]
			}
		}
		if !utf8.ValidRune(r) {
			r, exact = substitute, false
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, exact
}

func readUTF8(src []byte) (rune, int) {
	if r, size := utf8.DecodeRune(src); r != utf8.RuneError || size > 1 {
		return r, size
	}
	// Go refuses surrogates, which are ED A0 80 to ED BF BF.
	if len(src) >= 3 && src[0] == 0xED && src[1]&0xE0 == 0xA0 && src[2]&0xC0 == 0x80 {
		return 0xD000 | rune(src[1]&0x3F)<<6 | rune(src[2]&0x3F), 3
	}
	return malformed, 1
}

func readUTF16BE(src []byte) (rune, int) {
	if len(src) < 2 {
		return malformed, len(src)
	}
	return rune(src[0])<<8 | rune(src[1]), 2
}

func readUTF16LE(src []byte) (rune, int) {
	if len(src) < 2 {
		return malformed, len(src)
	}
	return rune(src[1])<<8 | rune(src[0]), 2
}

func readUTF32(src []byte) (rune, int) {
	if len(src) < 4 {
		return malformed, len(src)
	}
	return rune(src[0])<<24 | rune(src[1])<<16 | rune(src[2])<<8 | rune(src[3]), 4
}
