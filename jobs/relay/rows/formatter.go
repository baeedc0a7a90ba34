package rows

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"binrelay/jobs/relay/rows/binjson"
	"binrelay/jobs/relay/rows/scalar"
	"binrelay/shared/change"
	"binrelay/shared/charset"
)

// formatter appends the text of one stored value, which comes without its
// length. After an error other than charset.ErrUnmapped, the result is useless.
type formatter func(dst, raw []byte) ([]byte, error)

var errTooLong = errors.New("the value is longer than its column")

// newFormatter settles everything that does not depend on the value.
func newFormatter(c *column, def change.Column, zone *scalar.Zone, style binjson.Style) (formatter, error) {
	switch {
	case c.isCompressed():
		format, err := stringFormatter(def)
		return decompressing(format), err
	case c.isString():
		return stringFormatter(def)
	case c.isInteger() && !def.Unsigned:
		return formatSigned, nil
	case c.isInteger(), c.isLabelled():
		return formatUnsigned, nil
	}
	switch c.storage {
	case float:
		return formatFloat, nil
	case double:
		return formatDouble, nil
	case decimal:
		return func(dst, raw []byte) ([]byte, error) { return scalar.AppendDecimal(dst, raw, c.length, c.scale) }, nil
	case bit:
		return formatBits, nil
	case year:
		return formatYear, nil
	case jsonDocument:
		return func(dst, raw []byte) ([]byte, error) { return appendJSON(dst, raw, nil, style) }, nil
	case geometry, vector:
		return formatBytes, nil
	default:
		return remembering(temporalFormatter(c.storage, def.Scale, zone)), nil
	}
}

func formatSigned(dst, raw []byte) ([]byte, error) {
	return strconv.AppendInt(dst, scalar.Signed(raw), 10), nil
}

func formatUnsigned(dst, raw []byte) ([]byte, error) {
	return strconv.AppendUint(dst, scalar.LittleEndian(raw), 10), nil
}

func formatBits(dst, raw []byte) ([]byte, error) {
	return strconv.AppendUint(dst, scalar.BigEndian(raw), 10), nil
}

func formatFloat(dst, raw []byte) ([]byte, error) {
	return scalar.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))), 32)
}

func formatDouble(dst, raw []byte) ([]byte, error) {
	return scalar.AppendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(raw)), 64)
}

func formatYear(dst, raw []byte) ([]byte, error) { return scalar.AppendYear(dst, raw[0]), nil }

func formatBytes(dst, raw []byte) ([]byte, error) { return append(dst, raw...), nil }

func appendJSON(dst, document []byte, diffs []binjson.Diff, style binjson.Style) ([]byte, error) {
	text, err := binjson.Append(dst, document, diffs, style)
	if err != nil || utf8.Valid(text[len(dst):]) {
		return text, err
	}
	// The server lets half a surrogate pair into a string.
	encoding, err := charset.Lookup("utf8mb4")
	if err != nil {
		return dst, err
	}
	return encoding.AppendUTF8(dst, bytes.Clone(text[len(dst):]))
}

func temporalFormatter(s storage, scale int, zone *scalar.Zone) formatter {
	return func(dst, raw []byte) ([]byte, error) {
		var m scalar.Moment
		switch s {
		case date:
			m = scalar.Date(raw)
			return m.AppendDate(dst)
		case timeSpan:
			m = scalar.Time(raw)
			return m.AppendTime(dst, scale)
		case oldTime:
			m = scalar.OldTime(raw, scale)
			return m.AppendTime(dst, scale)
		case dateTime:
			m = scalar.DateTime(raw)
		case oldDateTime:
			m = scalar.OldDateTime(raw, scale)
		case oldTimestamp:
			m = zone.Local(scalar.OldTimestamp(raw, scale))
		default:
			m = zone.Local(scalar.Timestamp(raw))
		}
		return m.AppendDateTime(dst, scale)
	}
}

// remembering keeps the text of the last value, since neighbouring rows mostly have the same times. A value has at most 8 bytes.
func remembering(format formatter) formatter {
	var last uint64
	var text []byte
	return func(dst, raw []byte) (_ []byte, err error) {
		if value := scalar.LittleEndian(raw); value != last || len(text) == 0 {
			if text, err = format(text[:0], raw); err != nil {
				text = nil
				return dst, err
			}
			last = value
		}
		return append(dst, text...), nil
	}
}

func stringFormatter(def change.Column) (formatter, error) {
	switch def.Type {
	case "uuid":
		return bounded(16, scalar.AppendUUID), nil
	case "inet6":
		return bounded(16, scalar.AppendInet6), nil
	case "inet4":
		return bounded(4, scalar.AppendInet4), nil
	case "binary":
		// The binlog leaves out the zero bytes that pad the value.
		padding := make([]byte, def.Length)
		return bounded(def.Length, func(dst, raw []byte) []byte {
			return append(append(dst, raw...), padding[len(raw):]...)
		}), nil
	}
	if def.Spelling() == change.Bytes {
		return formatBytes, nil
	}
	encoding, err := charset.Lookup(def.Charset)
	if err != nil {
		return nil, err
	}
	if def.Type != "char" {
		return encoding.AppendUTF8, nil
	}
	// The server strips the padding too, but not under PAD_CHAR_TO_FULL_LENGTH.
	return func(dst, raw []byte) ([]byte, error) {
		text, err := encoding.AppendUTF8(dst, raw)
		for len(text) > len(dst) && text[len(text)-1] == ' ' {
			text = text[:len(text)-1]
		}
		return text, err
	}, nil
}

func bounded(size int, write func(dst, raw []byte) []byte) formatter {
	return func(dst, raw []byte) ([]byte, error) {
		if len(raw) > size {
			return dst, errTooLong
		}
		return write(dst, raw), nil
	}
}

// decompressing reads a value of a COMPRESSED column, which is empty, or a
// zero byte and the value as it is, or compressed.
func decompressing(format formatter) formatter {
	const maxKept = 1 << 16
	var kept []byte
	return func(dst, raw []byte) ([]byte, error) {
		if len(raw) == 0 {
			return dst, nil
		}
		if raw[0] == 0 {
			return format(dst, raw[1:])
		}
		plain, err := appendInflated(kept[:0], raw)
		if err != nil {
			return dst, err
		}
		if cap(plain) <= maxKept {
			kept = plain
		}
		return format(dst, plain)
	}
}
