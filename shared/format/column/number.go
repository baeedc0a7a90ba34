package column

import (
	"errors"
	"math/big"
	"strconv"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/floattext"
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

// FromNumber appends the cell of a numeric column for a number in any layout.
func FromNumber(dst []byte, c *change.Column, text string) ([]byte, error) {
	switch {
	case c.Type == "float" || c.Type == "double":
		size := 64
		if c.Type == "float" {
			size = 32
		}
		f, err := strconv.ParseFloat(text, size)
		if err != nil {
			return dst, ErrSpelling
		}
		return floattext.AppendJava(dst, f, size)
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
