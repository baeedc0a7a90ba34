package canal

import (
	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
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

// shorten cuts a long value down while a message is only measured.
func (c *field) shorten(text []byte, meter *message.Meter) []byte {
	if meter == nil {
		return text
	}
	return c.head(text, meter)
}

func (c *field) head(text []byte, meter *message.Meter) []byte {
	if c.Spelled == change.Bytes {
		return meter.Shorten(text, jsontext.Latin1Size)
	}
	return meter.Shorten(text, jsontext.TextSize)
}
