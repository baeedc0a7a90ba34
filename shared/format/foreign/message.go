// Package foreign reads the JSON messages that Canal and Maxwell write, and
// divides them among partitions. Values are copied as text, never decoded and
// encoded again, so none is rewritten.
package foreign

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
)

// Kind says what a message is about.
type Kind uint8

// The kinds of message.
const (
	Rows      Kind = iota + 1
	Statement      // DDL, or any other message without rows
	Drop           // the statement that ends a table
	Tombstone      // a key without a value
)

// Message is a Kafka message that was understood.
type Message struct {
	Kind Kind
	// Table has an empty part if the message is about no table.
	Table change.TableName
	// PrimaryKey is empty if the table has none, or the message does not tell.
	PrimaryKey []string

	key, value []byte
	maxwell    bool
	envelope   object
	rows       []row
	// keyed holds the primary key's values that Maxwell gives outside the row.
	keyed object
}

// row is a row's columns, and for an update the earlier values of those that changed.
type row struct{ data, old object }

// Parse tells the two formats apart by the field type, which Canal writes in
// upper case and Maxwell in lower. Its errors quote nothing of the message.
func Parse(key, value []byte) (*Message, error) {
	m := &Message{key: key, value: value}
	if value == nil {
		m.Kind = Tombstone
		m.Table, m.keyed = readMaxwellKey(key)
		// binrelay gives Canal's messages a key, which names the table in the same way.
		if columns := gjson.GetBytes(key, "key"); m.HasTable() && columns.IsObject() {
			m.keyed = membersOf(columns)
		}
		return m, nil
	}
	if !json.Valid(value) {
		return nil, errors.New("it is not JSON")
	}
	envelope := gjson.ParseBytes(value)
	if len(value) > mostItems/objectItems && countItems(envelope, 3, 0) > mostItems {
		return nil, fmt.Errorf("its rows and their columns count more than %d", mostItems)
	}
	m.envelope = membersOf(envelope)
	kind, database, table := m.envelope.get("type"), m.envelope.get("database"), m.envelope.get("table")
	if kind.Str == "" || !isName(database) || !isName(table) {
		return nil, errors.New("it is neither Canal's nor Maxwell's JSON, in which type, database and table are strings")
	}
	m.Table = change.TableName{Database: database.Str, Table: table.Str}
	if m.maxwell = kind.Str == strings.ToLower(kind.Str); m.maxwell {
		return m, m.readMaxwell(kind.Str)
	}
	return m, m.readCanal(kind.Str)
}

func isName(value gjson.Result) bool { return value.Type == gjson.String || value.Type == gjson.Null }

// HasTable reports whether the message is about a table.
func (m *Message) HasTable() bool { return m.Table.Database != "" && m.Table.Table != "" }

// Columns visits the names of the columns that the message's first row holds.
func (m *Message) Columns(visit func(name string)) {
	if len(m.rows) == 0 {
		return
	}
	for _, columns := range []object{m.rows[0].data, m.rows[0].old, m.keyed} {
		for _, column := range columns.members {
			visit(column.Name)
		}
	}
}

func (m *Message) takeRows(rows []row) error {
	if !m.HasTable() {
		return errors.New("it has rows, but names no database or no table")
	}
	m.Kind, m.rows = Rows, rows
	return nil
}
