package scalar

import "strconv"

// A DECIMAL is stored in big-endian groups of nine digits, counted outwards
// from the point. The first bit is set unless the number is negative, in which
// case every other bit is inverted too.
const groupDigits = 9

var groupBytes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

// DecimalSize gives the bytes that a DECIMAL takes. It returns 0 for a
// precision and scale that make no sense.
func DecimalSize(precision, scale int) int {
	if scale < 0 || precision < scale {
		return 0
	}
	return digitsSize(precision-scale) + digitsSize(scale)
}

func digitsSize(digits int) int {
	return digits/groupDigits*4 + groupBytes[digits%groupDigits]
}

// AppendDecimal writes a DECIMAL with exactly scale digits after the point.
func AppendDecimal(dst, raw []byte, precision, scale int) ([]byte, error) {
	groups := decimalGroups{rest: raw, signBit: 0x80}
	if raw[0]&0x80 == 0 {
		dst, groups.invert = append(dst, '-'), 0xff
	}
	start := len(dst)
	for left := precision - scale; left > 0; {
		digits := (left-1)%groupDigits + 1
		left -= digits
		n := groups.next(digits)
		if len(dst) > start {
			dst = appendPadded(dst, n, digits)
		} else if n != 0 {
			dst = strconv.AppendUint(dst, uint64(n), 10)
		}
	}
	if len(dst) == start {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for left := scale; left > 0; left -= groupDigits {
		digits := min(left, groupDigits)
		dst = appendPadded(dst, groups.next(digits), digits)
	}
	if groups.overflowed {
		return dst, ErrRange
	}
	return dst, nil
}

type decimalGroups struct {
	rest       []byte
	invert     byte
	signBit    byte // cleared once the first byte is read
	overflowed bool
}

func (g *decimalGroups) next(digits int) uint32 {
	size := groupBytes[digits]
	var n uint32
	for _, b := range g.rest[:size] {
		n = n<<8 | uint32(b^g.invert^g.signBit)
		g.signBit = 0
	}
	g.rest = g.rest[size:]
	if uint64(n) >= powersOfTen[digits] {
		g.overflowed = true
	}
	return n
}
