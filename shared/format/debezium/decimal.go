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
	return jsontext.AppendFloat(dst, f, 64)
}

func appendUnscaled(dst, text []byte) []byte {
	var whole [unscaledBytes]byte
	return jsontext.AppendBase64(dst, unscaled(&whole, text))
}

// unscaledBytes is room for 65 digits, which take 216 bits.
const unscaledBytes = 32

// unscaled gives the digits as Java's BigInteger.toByteArray does, at the end of whole.
func unscaled(whole *[unscaledBytes]byte, text []byte) []byte {
	var words [unscaledBytes / 8]uint64 // least first
	used := min(len(words), len(text)/19+1)
	for _, digit := range text {
		if digit < '0' || digit > '9' {
			continue
		}
		carry := uint64(digit - '0')
		if used == 1 {
			words[0] = words[0]*10 + carry
			continue
		}
		for i := range used {
			high, low := bits.Mul64(words[i], 10)
			words[i], carry = bits.Add64(low, carry, 0)
			carry += high
		}
	}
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
	return raw
}

func fromUnscaled(dst, raw []byte, scale int) []byte {
	digits := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return append(dst, new(big.Rat).SetFrac(digits, unit).FloatString(scale)...)
}
