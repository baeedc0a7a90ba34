package debezium

import (
	"context"

	"binrelay/shared/change"
	"binrelay/shared/format/connect"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// described is what the tables of both formats with schemas have in common.
type described struct {
	*Table
	// dates indexes the columns that can have a date which is on no calendar.
	dates []int
}

func newDescribed(t change.Table, options Options) (described, error) {
	table, err := NewTable(t.Name, t.Definition, t.Placement.Key, options)
	d := described{Table: table}
	for i, c := range t.Definition.Columns {
		if hasDate(c) {
			d.dates = append(d.dates, i)
		}
	}
	return d, err
}

func hasDate(c change.Column) bool {
	return c.Type == "date" || c.Type == "datetime" || c.Type == "timestamp"
}

// AppendPlainKey appends the key as JSON without a schema.
func (d described) AppendPlainKey(dst []byte, row *change.RowChange) []byte {
	return d.AppendKey(dst, row)
}

// AppendDates appends the stored text of each date that the message has as null, by image and column.
func (d described) AppendDates(dst []byte, kind change.Kind, row *change.RowChange) []byte {
	start := len(dst)
	switch kind {
	case change.Delete:
		dst = d.appendDatesOf(dst, start, `"before":`, row)
	case change.Update:
		dst = d.appendDatesOf(dst, start, `"before":`, &change.RowChange{Row: row.Before})
		fallthrough
	default:
		dst = d.appendDatesOf(dst, start, `"after":`, row)
	}
	if len(dst) == start {
		return dst
	}
	return append(dst, '}')
}

func (d described) appendDatesOf(dst []byte, start int, image string, row *change.RowChange) []byte {
	found := false
	for _, i := range d.dates {
		text, state := row.At(i)
		if state != change.Present || isOnCalendar(text) {
			continue
		}
		switch {
		case found:
		case len(dst) == start:
			dst = append(append(append(dst, '{'), image...), '{')
		default:
			dst = append(append(append(dst, ','), image...), '{')
		}
		dst, found = jsontext.AppendText(d.columns[i].AppendMember(dst, found), text), true
	}
	if found {
		return append(dst, '}')
	}
	return dst
}

// jsonTable writes Connect's JSON with schemas.
type jsonTable struct {
	described
	keyHead, valueHead []byte
}

func newJSONTable(t change.Table, options Options) (message.Table, error) {
	d, err := newDescribed(t, options)
	if err != nil {
		return nil, err
	}
	key, value := d.schemas(options.sourceName() + "." + t.Name.String())
	return &jsonTable{d, key.Head(), value.Head()}, nil
}

func (t *jsonTable) AppendKey(dst []byte, row *change.RowChange) []byte {
	if len(t.indexes) == 0 {
		return dst
	}
	return append(t.Table.AppendKey(append(dst, t.keyHead...), row), '}')
}

func (t *jsonTable) AppendRows(dst []byte, stamp *message.Stamp, rows []change.RowChange) []byte {
	return append(t.Table.AppendRows(append(dst, t.valueHead...), stamp, rows), '}')
}

func newJSONFrame(_ context.Context, _ string, _ bool, schema connect.Schema) (message.Frame, error) {
	head := schema.Head()
	return func(dst, payload []byte) []byte { return append(append(append(dst, head...), payload...), '}') }, nil
}
