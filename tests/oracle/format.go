package oracle

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"
)

// Format is how a layout of messages is held against the server.
type Format struct {
	// selector reads a column from the server, and cell spells what that gave.
	selector func(column) string
	cell     func(column, *string) (string, error)
	changes  func(value []byte) ([]change, error)
}

// The formats, each with its default options. The last two name no types in their
// messages, so the server's values are turned into the JSON that they must be.
var (
	Canal    = Format{column.selector, cell, changesOf}
	Maxwell  = Format{maxwellSelector, expecting(maxwellValue), maxwellChanges}
	Debezium = Format{labelSelector, expecting(debeziumValue), debeziumChanges}
)

func labelSelector(c column) string {
	if c.kind == "enum" || c.kind == "set" {
		c.kind = "varchar"
	}
	return c.selector()
}

func maxwellSelector(c column) string {
	if c.kind == "enum" {
		return "IF(" + quote(c.name) + " + 0 = 0, NULL, " + labelSelector(c) + ")"
	}
	return labelSelector(c)
}

func expecting(value func(column, string) (string, error)) func(column, *string) (string, error) {
	return func(c column, text *string) (string, error) {
		if text == nil {
			return jsonCell(c.name, "null"), nil
		}
		document, err := value(c, *text)
		if err != nil || !json.Valid([]byte(document)) {
			return "", errors.Join(err, fmt.Errorf("column %s: %.80q is no %s", c.name, *text, c.kind))
		}
		return jsonCell(c.name, document), nil
	}
}

func jsonCell(name, document string) string {
	return fmt.Sprintf("%q=%s", name, canonicalJSON(json.RawMessage(strings.TrimSpace(document))))
}

type jsonRow map[string]json.RawMessage

// jsonChanges lists the images that a row had and got. Either may be nil.
func jsonChanges(database, table string, before, after jsonRow) (changes []change) {
	for i, row := range []jsonRow{before, after} {
		var cells []string
		for name, value := range row {
			cells = append(cells, jsonCell(name, string(value)))
		}
		if row != nil {
			changes = append(changes, change{newImage(qualify(database, table), cells), i == 1})
		}
	}
	return changes
}

func decode[T any](value []byte) (m T, err error) {
	if !utf8.Valid(value) {
		return m, errors.New("not UTF-8")
	}
	err = json.Unmarshal(value, &m)
	return m, err
}

func maxwellChanges(value []byte) ([]change, error) {
	m, err := decode[struct {
		Database, Table, Type, SQL string
		Data, Old                  jsonRow
	}](value)
	switch {
	case err != nil || m.SQL != "":
		return nil, err
	case m.Data == nil || (m.Old != nil) != (m.Type == "update"):
	case m.Type == "insert":
		return jsonChanges(m.Database, m.Table, nil, m.Data), nil
	case m.Type == "delete":
		return jsonChanges(m.Database, m.Table, m.Data, nil), nil
	case m.Type == "update":
		before := maps.Clone(m.Data)
		maps.Copy(before, m.Old)
		return jsonChanges(m.Database, m.Table, before, m.Data), nil
	}
	return nil, fmt.Errorf("a message of type %q with %d columns and %d old ones", m.Type, len(m.Data), len(m.Old))
}

func debeziumChanges(value []byte) ([]change, error) {
	if value == nil {
		return nil, nil
	}
	m, err := decode[struct {
		Before, After jsonRow
		Source        struct{ DB, Table string }
		Op            string
	}](value)
	if has := [2]bool{m.Before != nil, m.After != nil}; err == nil &&
		map[[2]bool]string{{false, true}: "c", {true, true}: "u", {true, false}: "d", {}: "none"}[has] != m.Op {
		err = fmt.Errorf("a message of op %q with the images %v", m.Op, has)
	}
	return jsonChanges(m.Source.DB, m.Source.Table, m.Before, m.After), err
}
