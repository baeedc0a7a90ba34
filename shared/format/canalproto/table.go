package canalproto

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"binrelay/shared/change"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/message"
)

// Table encodes the rows of one table under one definition. It is safe for concurrent use.
type Table struct {
	flat    *canal.Table
	name    change.TableName
	columns []field
}

type field struct {
	sqlType canal.SQLType
	binary  bool
	// The fields that are the same in every row, as they lie around the others.
	index, name, mysqlType []byte
}

// NewTable prepares a table.
func NewTable(name change.TableName, definition *change.Definition) (*Table, error) {
	flat, err := canal.NewTable(name, definition, nil, false)
	if err != nil {
		return nil, err
	}
	t := &Table{flat: flat, name: name}
	for i, source := range definition.Columns {
		c := field{
			sqlType: canal.SQLTypeOf(source), binary: source.Spelling() == change.Bytes,
			name: appendString(nil, columnName, source.Name), mysqlType: appendString(nil, columnMySQLType, source.FullType),
		}
		if i > 0 {
			c.index = appendNumber(nil, columnIndex, uint64(i))
		}
		if slices.Contains(definition.PrimaryKey, source.Name) {
			c.name = appendNumber(c.name, columnIsKey, 1)
		}
		t.columns = append(t.columns, c)
	}
	return t, nil
}

// AppendKey appends the Kafka key that a flat message has.
func (t *Table) AppendKey(dst []byte, row *change.RowChange) []byte {
	return t.flat.AppendKey(dst, row)
}

// AppendRows appends a packet with one entry, for one or more rows of the same kind.
func (t *Table) AppendRows(dst []byte, stamp *message.Stamp, rows []change.RowChange) []byte {
	dst, starts := beginPacket(dst, stamp, t.name, len(rows))
	for i := range rows {
		row := &rows[i]
		var start int
		dst, start = begin(dst, changeRows)
		switch stamp.Kind {
		case change.Delete:
			dst = t.appendImage(dst, rowBefore, stamp.Kind, row, stamp.Meter)
		case change.Update:
			dst = t.appendImage(dst, rowBefore, change.Delete, &change.RowChange{Row: row.Before}, stamp.Meter)
			fallthrough
		default:
			dst = t.appendImage(dst, rowAfter, stamp.Kind, row, stamp.Meter)
		}
		dst = end(dst, start)
	}
	return endPacket(dst, starts)
}

func (t *Table) appendImage(dst []byte, side protowire.Number, kind change.Kind, row *change.RowChange, meter *message.Meter) []byte {
	for i := range t.columns {
		text, state := row.At(i)
		if state == change.Absent {
			continue
		}
		c := &t.columns[i]
		code, _ := strconv.Atoi(c.sqlType.Of(text, state)) // the codes are constants
		var start int
		dst, start = begin(dst, side)
		dst = append(appendNumber(append(dst, c.index...), columnSQLType, uint64(code)), c.name...)
		if kind == change.Insert || kind == change.Update && isUpdated(row, i) {
			dst = appendNumber(dst, columnUpdated, 1)
		}
		dst = appendNumber(dst, columnIsNull, protowire.EncodeBool(state == change.Null))
		if meter != nil { // the lengths around the value then count a few bytes short
			text = meter.Shorten(text, c.size)
		}
		dst = end(append(c.appendValue(dst, text), c.mysqlType...), start)
	}
	return dst
}

// isUpdated counts a column that only the after image holds, since a partial one has it for that reason.
func isUpdated(row *change.RowChange, i int) bool {
	_, before := row.Before.At(i)
	return before == change.Absent || row.Changed(i)
}

func (c *field) appendValue(dst, text []byte) []byte {
	switch {
	case len(text) == 0:
		return dst
	case !c.binary:
		return protowire.AppendBytes(protowire.AppendTag(dst, columnValue, protowire.BytesType), text)
	}
	dst, start := begin(dst, columnValue)
	for _, b := range text {
		dst = utf8.AppendRune(dst, rune(b))
	}
	return end(dst, start)
}

// size counts a value's bytes in UTF-8.
func (c *field) size(text []byte) int {
	size := len(text)
	if c.binary {
		for _, b := range text {
			size += int(b >> 7)
		}
	}
	return size
}
