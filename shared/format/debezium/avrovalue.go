package debezium

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/format/avro"
	"binrelay/shared/format/column"
	"binrelay/shared/format/connect"
)

// cellWriter appends the Avro for a cell that is not NULL.
type cellWriter func(dst, text []byte) []byte

func writerOf(c *field, options Options) cellWriter {
	switch schema := options.schemaOf(c.Column.Column); {
	case schema.Name == connect.DecimalName:
		return writeDecimal
	case c.hasDate && schema.Type == connect.String:
		return c.writeISO
	case c.hasDate:
		return func(dst, text []byte) []byte { return avro.AppendLong(dst, c.momentOf(text)) }
	case schema.Name == microTimeName:
		return func(dst, text []byte) []byte { return avro.AppendLong(dst, timeMicros(text)) }
	case c.Type == "bit":
		return c.writeBits
	case c.Spelled == change.Enum:
		return c.writeLabel
	case c.Spelled == change.Set:
		return c.writeLabels
	case c.isSpatial:
		return c.writeGeometry
	default:
		return plainWriter(schema.Type)
	}
}

func plainWriter(kind connect.Type) cellWriter {
	switch kind {
	case connect.String, connect.Bytes:
		return avro.AppendBytes[[]byte]
	case connect.Float:
		return func(dst, text []byte) []byte {
			f, _ := strconv.ParseFloat(string(text), 32) // a cell is in range
			return avro.AppendFloat(dst, float32(f))
		}
	case connect.Double:
		return func(dst, text []byte) []byte {
			f, _ := strconv.ParseFloat(string(text), 64)
			return avro.AppendDouble(dst, f)
		}
	case connect.Array:
		return writeVector
	default:
		return writeInteger
	}
}

func writeInteger(dst, text []byte) []byte {
	if digits, negative := bytes.CutPrefix(text, []byte("-")); negative {
		return avro.AppendLong(dst, -int64(column.Unsigned(digits)))
	}
	return avro.AppendLong(dst, int64(column.Unsigned(text)))
}

func writeDecimal(dst, text []byte) []byte {
	var whole [unscaledBytes]byte
	return avro.AppendBytes(dst, unscaled(&whole, text))
}

// writeVector copies the cell, since MySQL stores floats as Avro does.
func writeVector(dst, raw []byte) []byte {
	if count := len(raw) / 4; count > 0 {
		dst = append(avro.AppendLong(dst, int64(count)), raw[:4*count]...)
	}
	return avro.AppendLong(dst, 0)
}

func (c *field) writeISO(dst, text []byte) []byte {
	var buffer [len(epoch) + 1]byte
	return avro.AppendBytes(dst, c.appendISO(buffer[:0], text))
}

func (c *field) writeBits(dst, text []byte) []byte {
	value := column.Unsigned(text)
	if c.Length <= 1 {
		return avro.AppendBool(dst, value != 0)
	}
	var raw [8]byte
	binary.LittleEndian.PutUint64(raw[:], value)
	return avro.AppendBytes(dst, raw[:min(len(raw), (c.Length+7)/8)])
}

func (c *field) writeLabel(dst, text []byte) []byte {
	if ordinal := column.Unsigned(text); ordinal > 0 && ordinal <= uint64(len(c.Labels)) {
		return avro.AppendBytes(dst, c.Labels[ordinal-1])
	}
	return avro.AppendBytes(dst, "")
}

func (c *field) writeLabels(dst, text []byte) []byte {
	var buffer [128]byte
	labels := buffer[:0]
	for mask := column.Unsigned(text); mask != 0 && bits.TrailingZeros64(mask) < len(c.Labels); mask &= mask - 1 {
		if len(labels) > 0 {
			labels = append(labels, ',')
		}
		labels = append(labels, c.Labels[bits.TrailingZeros64(mask)]...)
	}
	return avro.AppendBytes(dst, labels)
}

func (c *field) writeGeometry(dst, raw []byte) []byte {
	srid, wkb := splitGeometry(raw)
	if c.Type == "point" {
		x, y := coordinatesOf(raw)
		dst = append(avro.AppendDouble(avro.AppendDouble(dst, x), y), avro.NotNull)
	}
	dst = avro.AppendBytes(dst, wkb)
	if srid == 0 {
		dst = append(dst, avro.Null)
	} else {
		dst = appendOptionalLong(dst, int64(int32(srid)))
	}
	if c.Type == "point" {
		return dst
	}
	return append(dst, avro.Null) // extensions
}
