// Package jsontext appends JSON strings without reflection or allocation.
package jsontext

import (
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"strconv"

	"binrelay/shared/floattext"
)

// escapes holds, for each byte that needs one, its escape.
var escapes = func() (table [256]string) {
	const hex = "0123456789abcdef"
	for c := range 0x20 {
		table[c] = `\u00` + string(hex[c>>4]) + string(hex[c&15])
	}
	table['"'], table['\\'] = `\"`, `\\`
	table['\b'], table['\t'], table['\n'], table['\f'], table['\r'] = `\b`, `\t`, `\n`, `\f`, `\r`
	return table
}()

// AppendText appends UTF-8 text as a JSON string.
func AppendText(dst, text []byte) []byte {
	return append(AppendEscaped(append(dst, '"'), text), '"')
}

// AppendString is AppendText for a string.
func AppendString(dst []byte, text string) []byte { return AppendText(dst, []byte(text)) }

// AppendEscaped appends UTF-8 text as the inside of a JSON string.
func AppendEscaped(dst, text []byte) []byte {
	for {
		n := plainLength(text)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return dst
		}
		dst, text = append(dst, escapes[text[n]]...), text[n+1:]
	}
}

// AppendLatin1 appends bytes as a JSON string, each as the character of its value.
func AppendLatin1(dst, raw []byte) []byte {
	dst = append(dst, '"')
	for _, c := range raw {
		switch {
		case c >= 0x80:
			dst = append(dst, 0xc0|c>>6, 0x80|c&0x3f)
		case escapes[c] != "":
			dst = append(dst, escapes[c]...)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// plainLength counts the leading bytes that need no escape, a word at a time.
func plainLength(text []byte) int {
	rest := text
	for len(rest) >= 32 && specials(rest)|specials(rest[8:])|specials(rest[16:])|specials(rest[24:]) == 0 {
		rest = rest[32:]
	}
	for len(text) >= 8 && len(rest) > 0 {
		if len(rest) < 8 {
			rest = text[len(text)-8:] // overlaps bytes that are known to be plain
		}
		if found := specials(rest); found != 0 {
			return len(text) - len(rest) + bits.TrailingZeros64(found)/8
		}
		rest = rest[8:]
	}
	for len(rest) > 0 && escapes[rest[0]] == "" {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// specials looks at eight bytes. The lowest bit of its result lies in the first that needs an escape.
func specials(text []byte) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	word := binary.LittleEndian.Uint64(text)
	// Flipping bit 1 makes a quote 0x20, so one subtraction finds it and the control characters.
	return (((word ^ ones*2) - ones*0x21) | ((word ^ ones*'\\') - ones)) &^ word & highs
}

// AppendStringOrNull writes null for the empty string.
func AppendStringOrNull(dst []byte, text string) []byte {
	if text == "" {
		return append(dst, "null"...)
	}
	return AppendString(dst, text)
}

// AppendBase64 appends bytes as a JSON string in base64.
func AppendBase64(dst, raw []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"')
}

// AppendFloat appends a float of so many bits in Java's layout, and quotes what JSON has no number for.
func AppendFloat(dst []byte, f float64, size int) []byte {
	if text, err := floattext.AppendJava(dst, f, size); err == nil {
		return text
	}
	return append(strconv.AppendFloat(append(dst, '"'), f, 'g', -1, size), '"')
}

// AppendComma appends the comma that goes before every item of a list but the first.
func AppendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

// TextSize counts what AppendText writes between the quotes.
func TextSize(text []byte) int {
	size := len(text)
	for _, c := range text {
		size += max(0, len(escapes[c])-1)
	}
	return size
}

// Latin1Size counts what AppendLatin1 writes between the quotes.
func Latin1Size(raw []byte) int {
	size := 0
	for _, c := range raw {
		size += max(1+int(c>>7), len(escapes[c]))
	}
	return size
}

// Base64Size counts what AppendBase64 writes between the quotes.
func Base64Size(raw []byte) int { return base64.StdEncoding.EncodedLen(len(raw)) }
