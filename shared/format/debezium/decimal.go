package debezium

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"

	"binrelay/shared/format/jsontext"
)

func appendDouble(dst, text []byte) []byte {
	f, _ := strconv.ParseFloat(string(text), 64) // a cell of at most 65 digits is in range
	return appendFloat(dst, f, 64)
}

// appendUnscaled writes the digits as Java's BigInteger.toByteArray does, in base64.
func appendUnscaled(dst, text []byte) []byte {
	var words [4]uint64 // least first; 65 digits take 216 bits
	used := min(len(words), len(text)/19+1)
	for _, digit := range text {
		if digit < '0' || digit > '9' {
			continue
		}
		carry := uint64(digit - '0')
		for i := range used {
			high, low := bits.Mul64(words[i], 10)
			words[i], carry = bits.Add64(low, carry, 0)
			carry += high
		}
	}
	var whole [8 * len(words)]byte
	negative, borrow := len(text) > 0 && text[0] == '-', uint64(0)
	for i, word := range words[:used] {
		if negative {
			word, borrow = bits.Sub64(0, word, borrow)
		}
		binary.BigEndian.PutUint64(whole[len(whole)-8*(i+1):], word)
	}
	raw := whole[len(whole)-8*used:]
	for len(raw) > 1 && raw[0] == byte(int8(raw[1])>>7) { // it only repeats the sign
		raw = raw[1:]
	}
	return jsontext.AppendBase64(dst, raw)
}

func fromUnscaled(dst, raw []byte, scale int) []byte {
	unscaled := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return append(dst, new(big.Rat).SetFrac(unscaled, unit).FloatString(scale)...)
}
