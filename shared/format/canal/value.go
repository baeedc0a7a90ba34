package canal

import (
	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
)

func (c *field) appendValue(dst, text []byte, state change.State) []byte {
	switch {
	case state != change.Present:
		return append(dst, "null"...)
	case !c.typed || c.Spelled == change.Text || c.Spelled == change.Bytes:
		return c.appendString(dst, text)
	case c.Spelled == change.Enum:
		return c.AppendLabel(dst, column.Unsigned(text))
	case c.Spelled == change.Set:
		return c.AppendLabels(dst, column.Unsigned(text))
	}
	return column.AppendNumber(dst, text)
}

func (c *field) appendString(dst, text []byte) []byte {
	if c.Spelled == change.Bytes {
		return jsontext.AppendLatin1(dst, text)
	}
	return jsontext.AppendText(dst, text)
}
