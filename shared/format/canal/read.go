package canal

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/message"
)

// Read takes a message's members. With typed, ENUM and SET are labels.
func Read(envelope []message.Field, typed bool) (*message.Message, error) {
	get := func(name string) gjson.Result { return message.Find(envelope, name, 0) }
	m := &message.Message{
		Kind:  change.Kind(max(0, slices.Index(typeNames[:], get("type").Str))),
		Table: change.TableName{Database: get("database").Str, Table: get("table").Str},
		Time:  get("es").Int() / 1000, Snapshot: get("snapshot").Bool(), SQL: get("sql").Str, Types: get("mysqlType"), Unspell: Unspell,
	}
	if typed {
		m.Unspell = unspellTyped
	}
	for _, name := range get("pkNames").Array() {
		m.PrimaryKey = append(m.PrimaryKey, name.Str)
	}
	olds := get("old").Array()
	for i, data := range get("data").Array() {
		if !data.IsObject() {
			return nil, errors.New("its data holds something other than rows")
		}
		row := message.Row{Data: message.Fields(data)}
		if i < len(olds) {
			row = message.Updated(message.Fields(olds[i]), row.Data)
		}
		m.Rows = append(m.Rows, row)
	}
	if m.Kind == 0 || !m.Kind.IsDDL() && len(m.Rows) == 0 {
		return nil, errors.New("it is spelled as Canal's, but holds neither rows nor DDL")
	}
	return m, nil
}

// Unspell appends the cell for a value that is written as a string.
func Unspell(dst []byte, c *change.Column, value gjson.Result) ([]byte, error) {
	switch spelling := c.Spelling(); {
	case value.Type == gjson.Number && spelling != change.Text && spelling != change.Bytes:
		return column.FromNumber(dst, c, value.Raw)
	case value.Type != gjson.String:
		return append(dst, value.Raw...), nil
	case spelling != change.Bytes:
		return append(dst, value.Str...), nil
	}
	for _, character := range value.Str {
		if character > 0xff {
			return dst, column.ErrSpelling
		}
		dst = append(dst, byte(character))
	}
	return dst, nil
}

func unspellTyped(dst []byte, c *change.Column, value gjson.Result) ([]byte, error) {
	if c.Type == "enum" || c.Type == "set" {
		return column.FromLabels(dst, c, value.Str)
	}
	return Unspell(dst, c, value)
}
