package maxwell

import (
	"math/bits"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

type field struct {
	column.Column
	document, spatial bool
}

func newField(source change.Column) field {
	return field{column.New(source), source.Type == "json", column.IsSpatial(source)}
}

func (c *field) appendValue(dst, text []byte, state change.State) []byte {
	switch {
	case state != change.Present, len(text) == 0 && (c.document || c.spatial), c.Spelled == change.Enum && string(text) == "0":
		return append(dst, "null"...)
	case c.document && gjson.ValidBytes(text): // anything else could reach outside its value
		return append(dst, text...)
	case c.spatial:
		return appendGeometry(dst, text)
	}
	switch c.Spelled {
	case change.Text:
		return jsontext.AppendText(dst, text)
	case change.Decimal:
		return appendBigDecimal(dst, text, c.Scale)
	case change.Bytes:
		return jsontext.AppendBase64(dst, text)
	case change.Enum:
		return c.AppendLabel(dst, column.Unsigned(text))
	case change.Set:
		dst = append(dst, '[')
		for n, mask := 0, column.Unsigned(text); mask != 0; n, mask = n+1, mask&(mask-1) {
			dst = c.AppendLabel(jsontext.AppendComma(dst, n), uint64(bits.TrailingZeros64(mask))+1)
		}
		return append(dst, ']')
	default:
		return column.AppendNumber(dst, text)
	}
}

// head cuts a long value down while a message is only measured. A part of a document
// or a geometry would be written otherwise, so an empty one stands in, which is written as null.
func (c *field) head(text []byte, meter *message.Meter) []byte {
	switch {
	case len(text) <= message.HeadBytes:
		return text
	case c.spatial:
		meter.Omitted += geometrySize(text) - len("null")
		return nil
	case c.document && gjson.ValidBytes(text):
		meter.Omitted += len(text) - len("null")
		return nil
	case c.Spelled == change.Bytes:
		return meter.Shorten(text, jsontext.Base64Size)
	}
	return meter.Shorten(text, jsontext.TextSize)
}

// Lossy reports whether some value of the column does not read back: the invalid
// ENUM and the JSON null become NULL, and a geometry loses its SRID.
func Lossy(c change.Column) bool { return c.Type == "enum" || c.Type == "json" || column.IsSpatial(c) }
