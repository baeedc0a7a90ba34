package foreign

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
)

// keyPrefix goes before a column's name in Maxwell's usual Kafka key.
const keyPrefix = "pk."

func (m *Message) readMaxwell(kind string) error {
	switch kind {
	case "insert", "update", "delete", "bootstrap-insert":
		return m.readMaxwellRow()
	case "table-drop":
		m.Kind = Drop
	case "table-create", "table-alter", "database-create", "database-alter", "database-drop",
		"bootstrap-start", "bootstrap-complete", "heartbeat":
		m.Kind = Statement
	default:
		return errors.New("its type is none that Canal or Maxwell writes")
	}
	return nil
}

func (m *Message) readMaxwellRow() error {
	data := m.envelope.get("data")
	if !data.IsObject() {
		return errors.New("its type is spelled as Maxwell's, but it has no row in data")
	}
	_, m.keyed = readMaxwellKey(m.key)
	if names := m.envelope.get("primary_key_columns").Array(); len(names) > 0 {
		m.keyed = object{}
		values := m.envelope.get("primary_key").Array()
		for i, name := range names {
			column := member{Name: name.String()}
			if len(values) == len(names) {
				column.Value = values[i]
			}
			m.keyed.members = append(m.keyed.members, column)
		}
	}
	for _, column := range m.keyed.members {
		m.PrimaryKey = append(m.PrimaryKey, column.Name)
	}
	return m.takeRows([]row{{membersOf(data), membersOf(m.envelope.get("old"))}})
}

// readMaxwellKey reads {"database":"d","table":"t","pk.id":1} and ["d","t",[{"id":1}]].
// Any other key tells nothing.
func readMaxwellKey(key []byte) (table change.TableName, columns object) {
	if !json.Valid(key) {
		return table, columns
	}
	parsed := gjson.ParseBytes(key)
	if parsed.IsArray() {
		for _, item := range parsed.Get("2").Array() {
			columns.members = append(columns.members, membersOf(item).members...)
		}
		return change.TableName{Database: parsed.Get("0").Str, Table: parsed.Get("1").Str}, columns
	}
	fields := membersOf(parsed)
	for _, field := range fields.members {
		if name, isColumn := strings.CutPrefix(field.Name, keyPrefix); isColumn {
			columns.members = append(columns.members, member{Name: name, Value: field.Value})
		}
	}
	return change.TableName{Database: fields.get("database").Str, Table: fields.get("table").Str}, columns
}

// maxwellMessage writes one half of an update that moved its row.
func (p Part) maxwellMessage() (key, value []byte) {
	m := p.of
	if p.becomes == change.Insert {
		return m.key, []byte(m.envelope.with(set("type", `"insert"`), set("old", "")).text)
	}
	old := m.rows[0].old
	changes := []member{set("type", `"delete"`), set("data", p.rows[0].data.text), set("old", "")}
	if values := m.envelope.get("primary_key").Array(); len(values) > 0 && len(values) == len(m.PrimaryKey) {
		var earlier []string
		for i, name := range m.PrimaryKey {
			earlier = append(earlier, cmp.Or(old.get(name).Raw, values[i].Raw))
		}
		changes = append(changes, set("primary_key", array(earlier)))
	}
	return earlierMaxwellKey(m.key, old), []byte(m.envelope.with(changes...).text)
}

// earlierMaxwellKey gives the Kafka key that a row had before an update.
func earlierMaxwellKey(key []byte, old object) []byte {
	_, columns := readMaxwellKey(key)
	if len(columns.members) == 0 {
		return key
	}
	var fields []member
	var items []string
	for _, column := range columns.members {
		earlier := cmp.Or(old.get(column.Name).Raw, column.Value.Raw)
		fields = append(fields, set(keyPrefix+column.Name, earlier))
		items = append(items, object{}.with(set(column.Name, earlier)).text)
	}
	parsed := gjson.ParseBytes(key)
	if parsed.IsArray() {
		return []byte(array([]string{parsed.Get("0").Raw, parsed.Get("1").Raw, array(items)}))
	}
	return []byte(membersOf(parsed).with(fields...).text)
}
