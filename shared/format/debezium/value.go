package debezium

import (
	"encoding/binary"
	"math"
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/floattext"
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
}

func newField(source change.Column, options Options) field {
	return field{Column: column.New(source), times: options.Times, format: formatterOf(source, options)}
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
	case spelling == change.Decimal:
		plain = appendUnscaled
	}
	return func(_ *field, dst, text []byte) []byte { return plain(dst, text) }
}

// Lossy reports whether some value of the column does not read back.
func (o Options) Lossy(c change.Column) bool {
	switch c.Type {
	case "date", "datetime", "timestamp":
		return true
	case "time":
		return o.Times == ConnectTimes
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
		dst = appendFloat(jsontext.AppendComma(dst, i), float64(math.Float32frombits(binary.LittleEndian.Uint32(raw[i:]))), 32)
	}
	return append(dst, ']')
}

func (c *field) appendGeometry(dst, raw []byte) []byte {
	const sridBytes, xAt, yAt, pointBytes = 4, 9, 17, 25
	if len(raw) < sridBytes {
		return append(dst, `{"wkb":"","srid":null}`...) // the implicit default of a NOT NULL column
	}
	dst = append(dst, '{')
	if c.Type == "point" && len(raw) == pointBytes {
		dst = appendFloat(append(dst, `"x":`...), math.Float64frombits(binary.LittleEndian.Uint64(raw[xAt:])), 64)
		dst = appendFloat(append(dst, `,"y":`...), math.Float64frombits(binary.LittleEndian.Uint64(raw[yAt:])), 64)
		dst = append(dst, ',')
	}
	dst = append(jsontext.AppendBase64(append(dst, `"wkb":`...), raw[sridBytes:]), `,"srid":`...)
	if srid := binary.LittleEndian.Uint32(raw); srid != 0 {
		return append(strconv.AppendUint(dst, uint64(srid), 10), '}')
	}
	return append(dst, "null}"...)
}

// appendFloat quotes what JSON has no number for.
func appendFloat(dst []byte, f float64, size int) []byte {
	if text, err := floattext.AppendJava(dst, f, size); err == nil {
		return text
	}
	return append(strconv.AppendFloat(append(dst, '"'), f, 'g', -1, size), '"')
}
