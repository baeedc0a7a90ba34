// Package floattext writes floating-point numbers with their shortest digits.
package floattext

import (
	"errors"
	"math"
	"strconv"
)

// ErrRange reports a value that no server stores: an infinity, or not a number.
var ErrRange = errors.New("the value is out of its type's range")

// AppendJava writes the shortest digits that read back as f, a float of 32
// or 64 bits, laid out as Java does: 1.0, 0.001, 1.0E7, 1.0E-4.
func AppendJava(dst []byte, f float64, bits int) ([]byte, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, ErrRange
	}
	var buffer [32]byte
	dst, digits, exponent := shortest(dst, buffer[:0], f, bits)
	if -3 <= exponent && exponent < 7 {
		return appendPlain(dst, digits, exponent, ".0"), nil
	}
	dst = appendPlain(dst, digits, 0, ".0")
	return strconv.AppendInt(append(dst, 'E'), int64(exponent), 10), nil
}

// AppendJSON lays f out as MySQL does inside JSON: 0.0001, 1e15, 1.5e-20.
// A whole number without an exponent is followed by wholeSuffix.
func AppendJSON(dst []byte, f float64, wholeSuffix string) ([]byte, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, ErrRange
	}
	var buffer [32]byte
	dst, digits, exponent := shortest(dst, buffer[:0], f, 64)
	if -15 <= exponent && (exponent < 15 || exponent+1 < len(digits)) {
		return appendPlain(dst, digits, exponent, wholeSuffix), nil
	}
	dst = appendPlain(dst, digits, 0, "")
	return strconv.AppendInt(append(dst, 'e'), int64(exponent), 10), nil
}

// shortest appends f's sign to dst. It returns f's digits, kept in buffer,
// and the power of ten that the first of them stands for.
func shortest(dst, buffer []byte, f float64, bits int) (signed, digits []byte, exponent int) {
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	text := strconv.AppendFloat(buffer, f, 'e', -1, bits) // d[.ddd]e±dd[d]
	e := len(text) - 4
	if text[e] != 'e' {
		e--
	}
	for _, digit := range text[e+2:] {
		exponent = 10*exponent + int(digit-'0')
	}
	if text[e+1] == '-' {
		exponent = -exponent
	}
	if e == 1 {
		return dst, text[:1], exponent
	}
	text[1] = text[0]
	return dst, text[1:e], exponent
}

func appendPlain(dst, digits []byte, exponent int, wholeSuffix string) []byte {
	const zeros = "000000000000000"
	whole := exponent + 1
	switch {
	case whole <= 0:
		dst = append(append(dst, "0."...), zeros[:-whole]...)
		return append(dst, digits...)
	case whole < len(digits):
		dst = append(append(dst, digits[:whole]...), '.')
		return append(dst, digits[whole:]...)
	default:
		dst = append(append(dst, digits...), zeros[:whole-len(digits)]...)
		return append(dst, wholeSuffix...)
	}
}
