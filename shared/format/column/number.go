package column

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"binrelay/shared/change"
)

// ErrSpelling says that a value is not written as its column's type demands.
var ErrSpelling = errors.New("holds a value that does not suit its type")

// Unsigned reads decimal digits.
func Unsigned(digits []byte) (n uint64) {
	for _, digit := range digits {
		n = n*10 + uint64(digit-'0')
	}
	return n
}

// AppendNumber appends a numeric cell as a JSON number, which only the zero YEAR is not as it stands.
func AppendNumber(dst, text []byte) []byte {
	if string(text) == "0000" {
		return append(dst, '0')
	}
	return append(dst, text...)
}

// AppendFloat appends a finite float of 32 or 64 bits in Java's layout: 1.0, 0.001, 1.0E7.
func AppendFloat(dst []byte, f float64, size int) []byte {
	var buffer [32]byte
	layout := byte('E')
	if f == 0 || math.Abs(f) >= 1e-3 && math.Abs(f) < 1e7 {
		layout = 'f'
	}
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, layout, -1, size), []byte("E"))
	if dst = append(dst, digits...); bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if len(exponent) == 0 {
		return dst
	}
	if dst = append(dst, 'E'); exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}

// FromNumber appends the cell of a numeric column for a number in any layout.
func FromNumber(dst []byte, c *change.Column, text string) ([]byte, error) {
	switch {
	case c.Type == "float" || c.Type == "double":
		size := 64
		if c.Type == "float" {
			size = 32
		}
		f, err := strconv.ParseFloat(text, size)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return dst, ErrSpelling
		}
		return AppendFloat(dst, f, size), nil
	case c.Type == "decimal":
		return fromDecimal(dst, text, c.Scale)
	case c.Type == "year" && text != "" && strings.Trim(text, "0") == "":
		return append(dst, "0000"...), nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.AppendInt(dst, n, 10), nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return strconv.AppendUint(dst, n, 10), nil
	}
	return dst, ErrSpelling
}

func fromDecimal(dst []byte, text string, scale int) ([]byte, error) {
	// As a float first, which bounds the exponent.
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return dst, ErrSpelling
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return dst, ErrSpelling
	}
	return append(dst, exact.FloatString(scale)...), nil
}
