package foreign

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
)

func (m *Message) readCanal(kind string) error {
	data := m.envelope.get("data")
	switch isRows := kind == "INSERT" || kind == "UPDATE" || kind == "DELETE"; {
	case kind == "ERASE":
		m.Kind = Drop
		return nil
	case data.IsArray() && data.Get("0").Exists():
		return m.readCanalRows(data)
	case data.IsArray(), data.Type == gjson.Null && (m.envelope.get("sql").Str != "" || !isRows && m.envelope.get("isDdl").Exists()):
		m.Kind = Statement
		return nil
	}
	return errors.New("its type is spelled as Canal's, but it has neither an array of rows in data nor a statement in sql")
}

func (m *Message) readCanalRows(data gjson.Result) error {
	for _, name := range m.envelope.get("pkNames").Array() {
		m.PrimaryKey = append(m.PrimaryKey, name.String())
	}
	items, olds := data.Array(), m.envelope.get("old").Array()
	if len(olds) > 0 && len(olds) != len(items) {
		return errors.New("its data and old hold different numbers of rows")
	}
	rows := make([]row, len(items))
	for i, item := range items {
		if !item.IsObject() {
			return errors.New("its data holds something other than rows")
		}
		rows[i].data = membersOf(item)
		if len(olds) > 0 {
			rows[i].old = membersOf(olds[i])
		}
	}
	return m.takeRows(rows)
}

// canalValue writes the message with only the part's rows.
func (p Part) canalValue() []byte {
	var data, olds []string
	for _, r := range p.rows {
		data, olds = append(data, r.data.text), append(olds, cmp.Or(r.old.text, "null"))
	}
	changes := []member{set("data", array(data))}
	switch {
	case p.becomes == change.Delete:
		changes = append(changes, set("old", "null"), set("type", `"DELETE"`))
	case p.becomes == change.Insert:
		changes = append(changes, set("old", "null"), set("type", `"INSERT"`))
	case p.of.envelope.get("old").Get("0").Exists():
		changes = append(changes, set("old", array(olds)))
	}
	return []byte(p.of.envelope.with(changes...).text)
}
