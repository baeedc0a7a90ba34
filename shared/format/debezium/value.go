package debezium

import (
	"encoding/binary"
	"math"
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

type field struct {
	column.Column
	times Times
	// required says that a date which is on no calendar becomes the epoch, not null.
	required bool
	format   func(c *field, dst, text []byte) []byte

	hasDate, isSpatial, hasSchema bool
}

func newField(source change.Column, options Options) field {
	c := field{
		Column: column.New(source), times: options.Times, format: formatterOf(source, options),
		hasDate: hasDate(source), isSpatial: column.IsSpatial(source), hasSchema: options.Schemas,
	}
	if options.Schemas && source.Type == "time" && c.times == ConnectTimes {
		c.times = AdaptiveTimes // Connect's Time has no room for one that is negative, or longer than a day
	}
	return c
}

func (c *field) appendValue(dst, text []byte, state change.State) []byte {
	if state != change.Present {
		return append(dst, "null"...)
	}
	return c.format(c, dst, text)
}

// head cuts a long value down while a message is only measured.
func (c *field) head(text []byte, meter *message.Meter) []byte {
	switch {
	case c.Spelled == change.Text:
		return meter.Shorten(text, jsontext.TextSize)
	case c.Spelled == change.Bytes && c.Type != "vector": // which has at most 64 KiB
		return meter.Shorten(text, jsontext.Base64Size)
	}
	return text
}

func formatterOf(c change.Column, options Options) func(c *field, dst, text []byte) []byte {
	switch c.Type {
	case "bit":
		return (*field).appendBits
	case "date", "datetime", "timestamp":
		return (*field).appendMoment
	case "time":
		return (*field).appendTime
	case "vector":
		return (*field).appendVector
	case "enum":
		return func(c *field, dst, text []byte) []byte { return c.AppendLabel(dst, column.Unsigned(text)) }
	case "set":
		return func(c *field, dst, text []byte) []byte { return c.AppendLabels(dst, column.Unsigned(text)) }
	}
	plain := column.AppendNumber
	switch spelling := c.Spelling(); {
	case column.IsSpatial(c):
		return (*field).appendGeometry
	case spelling == change.Bytes:
		plain = jsontext.AppendBase64
	case spelling == change.Text, spelling == change.Decimal && options.Decimals == StringDecimals:
		plain = jsontext.AppendText
	case spelling == change.Decimal && options.Decimals == DoubleDecimals:
		plain = appendDouble
	case spelling == change.Decimal, options.Schemas && isUnsignedBigint(c):
		plain = appendUnscaled
	}
	return func(_ *field, dst, text []byte) []byte { return plain(dst, text) }
}

// Lossy reports whether some value of the column does not read back.
func (o Options) Lossy(c change.Column) bool {
	switch c.Type {
	case "date", "datetime", "timestamp":
		// With schemas, a header has the dates that are on no calendar.
		return !o.Schemas || c.Type == "datetime" && c.Scale > 3 && o.Times == ConnectTimes
	case "time":
		return o.Times == ConnectTimes && !o.Schemas
	case "decimal":
		return o.Decimals == DoubleDecimals
	}
	return column.HasEmptyLabel(c)
}

func (c *field) appendBits(dst, text []byte) []byte {
	value := column.Unsigned(text)
	if c.Length <= 1 {
		return strconv.AppendBool(dst, value != 0)
	}
	var raw [8]byte
	binary.LittleEndian.PutUint64(raw[:], value)
	return jsontext.AppendBase64(dst, raw[:min(len(raw), (c.Length+7)/8)])
}

func (*field) appendVector(dst, raw []byte) []byte {
	dst = append(dst, '[')
	for i := 0; i+4 <= len(raw); i += 4 {
		dst = jsontext.AppendFloat(jsontext.AppendComma(dst, i), float64(math.Float32frombits(binary.LittleEndian.Uint32(raw[i:]))), 32)
	}
	return append(dst, ']')
}

// sridBytes is the length of what precedes the WKB in a spatial cell.
const sridBytes = 4

// splitGeometry gives no WKB for the implicit default of a NOT NULL column, which is empty.
func splitGeometry(raw []byte) (srid uint32, wkb []byte) {
	if len(raw) < sridBytes {
		return 0, nil
	}
	return binary.LittleEndian.Uint32(raw), raw[sridBytes:]
}

const pointBytes = 25

// coordinatesOf gives zeros for a cell that is no point.
func coordinatesOf(raw []byte) (x, y float64) {
	const xAt, yAt = 9, 17
	if len(raw) != pointBytes {
		return 0, 0
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(raw[xAt:])), math.Float64frombits(binary.LittleEndian.Uint64(raw[yAt:]))
}

func (c *field) appendGeometry(dst, raw []byte) []byte {
	dst = append(dst, '{')
	if c.Type == "point" && (len(raw) == pointBytes || c.hasSchema) {
		x, y := coordinatesOf(raw)
		dst = append(jsontext.AppendFloat(append(jsontext.AppendFloat(append(dst, `"x":`...), x, 64), `,"y":`...), y, 64), ',')
	}
	srid, wkb := splitGeometry(raw)
	dst = append(jsontext.AppendBase64(append(dst, `"wkb":`...), wkb), `,"srid":`...)
	switch {
	case srid == 0:
		dst = append(dst, "null"...)
	case c.hasSchema:
		dst = strconv.AppendInt(dst, int64(int32(srid)), 10)
	default:
		dst = strconv.AppendUint(dst, uint64(srid), 10)
	}
	if c.hasSchema && c.Type != "point" {
		dst = append(dst, `,"extensions":null`...)
	}
	return append(dst, '}')
}
