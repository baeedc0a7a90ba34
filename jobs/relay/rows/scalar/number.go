// Package scalar writes MySQL's stored numbers, times and addresses as text.
// Every function appends to dst and allocates nothing else. Unless it says
// otherwise, it trusts its caller to pass a value of the right size.
package scalar

import (
	"encoding/binary"

	"binrelay/shared/floattext"
)

// ErrRange reports bytes that no server stores for the type.
var ErrRange = floattext.ErrRange

// LittleEndian reads an unsigned integer of up to eight bytes.
func LittleEndian(raw []byte) uint64 {
	switch len(raw) {
	case 4:
		return uint64(binary.LittleEndian.Uint32(raw))
	case 8:
		return binary.LittleEndian.Uint64(raw)
	}
	var n uint64
	for i, b := range raw {
		n |= uint64(b) << (8 * i & 63)
	}
	return n
}

// BigEndian reads an unsigned integer of up to eight bytes.
func BigEndian(raw []byte) uint64 {
	var n uint64
	for _, b := range raw {
		n = n<<8 | uint64(b)
	}
	return n
}

// Signed reads a little-endian two's complement integer of one to eight bytes.
func Signed(raw []byte) int64 {
	unused := uint(64 - 8*len(raw))
	return int64(LittleEndian(raw)<<unused) >> unused
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// appendPadded writes the last width digits of n, at most nine.
func appendPadded(dst []byte, n uint32, width int) []byte {
	var digits [9]byte
	for i := width - 1; i >= 0; i-- {
		digits[i] = '0' + byte(n%10)
		n /= 10
	}
	return append(dst, digits[:width]...)
}

// AppendFloat writes a FLOAT or DOUBLE, of 32 or 64 bits, as a cell has it.
func AppendFloat(dst []byte, f float64, bits int) ([]byte, error) {
	return floattext.AppendJava(dst, f, bits)
}

// AppendJSONDouble writes a double inside JSON. A whole one is followed by wholeSuffix.
func AppendJSONDouble(dst []byte, f float64, wholeSuffix string) ([]byte, error) {
	return floattext.AppendJSON(dst, f, wholeSuffix)
}
