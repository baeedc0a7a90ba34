package maxwell

import (
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/message"
)

// Read takes a message's members. Only primary_key_columns tells its primary key.
func Read(envelope []message.Field) (*message.Message, error) {
	get := func(name string) gjson.Result { return message.Find(envelope, name, 0) }
	kind := get("type").Str
	m := &message.Message{
		Table: change.TableName{Database: get("database").Str, Table: get("table").Str},
		Time:  get("ts").Int(), Snapshot: kind == snapshotType || get("snapshot").Bool(), Unspell: unspell,
	}
	if i := slices.Index(statementTypes[:], kind); i > 0 {
		m.Kind, m.Time, m.SQL = change.Kind(i), m.Time/1000, get("sql").Str
		after := change.TableName{Database: get("def").Get("database").Str, Table: get("def").Get("table").Str}
		if after.Table != "" && after != m.Table {
			m.Kind, m.Table = change.RenameTable, after
		}
		return m, nil
	}
	m.Kind = change.Kind(max(0, slices.Index(rowTypes[:], kind)))
	if m.Snapshot {
		m.Kind = change.Insert
	}
	if m.Kind == 0 || !get("data").IsObject() {
		return nil, errors.New("it is spelled as Maxwell's, but holds neither a row nor DDL")
	}
	for _, name := range get("primary_key_columns").Array() {
		m.PrimaryKey = append(m.PrimaryKey, name.Str)
	}
	m.Rows = []message.Row{{Data: message.Fields(get("data")), Old: message.Fields(get("old"))}}
	return m, nil
}

func unspell(dst []byte, c *change.Column, value gjson.Result) ([]byte, error) {
	switch c.Spelling() {
	case change.Text:
		if c.Type == "json" || value.Type != gjson.String {
			return append(dst, value.Raw...), nil
		}
		return append(dst, value.Str...), nil
	case change.Bytes:
		if column.IsSpatial(*c) {
			return fromGeometry(dst, value.Str)
		}
		return fromBase64(dst, value.Str)
	case change.Enum:
		return column.FromLabels(dst, c, value.Str)
	case change.Set:
		var members []string
		for _, member := range value.Array() {
			members = append(members, member.Str)
		}
		return column.FromMembers(dst, c, members)
	default:
		return column.FromNumber(dst, c, value.Raw)
	}
}

// ReadKey returns the delete that a tombstone with this key stands for, or nil if the key is not a row's of this format.
func ReadKey(key []byte) *message.Message {
	parsed := gjson.ParseBytes(key)
	name := change.TableName{Database: parsed.Get("database").Str, Table: parsed.Get("table").Str}
	var columns []message.Field
	for _, field := range message.Fields(parsed) {
		if bare, isColumn := strings.CutPrefix(field.Name, "pk."); isColumn {
			columns = append(columns, message.Field{Name: bare, Value: field.Value})
		}
	}
	if parsed.IsArray() {
		name = change.TableName{Database: parsed.Get("0").Str, Table: parsed.Get("1").Str}
		for _, item := range parsed.Get("2").Array() {
			columns = append(columns, message.Fields(item)...)
		}
	}
	if name.Table == "" {
		return nil
	}
	return message.Erasing(name, columns, unspell)
}
