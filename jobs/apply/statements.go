package apply

import (
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/database"
)

// prepare makes the table's statements. The partition key is that of the source table's pin.
func (t *table) prepare(packed bool, partitionKey []string) {
	var names, updates []string
	for _, i := range t.written {
		name := database.Quote(t.sent[i].Name)
		names, updates = append(names, name), append(updates, name+" = VALUES("+name+")")
	}
	into := " INTO " + database.QuoteTable(t.name) + " (" + strings.Join(names, ", ") + ") VALUES "
	row := "(?" + strings.Repeat(", ?", len(names)-1) + ")"
	t.upsert = &template{head: "INSERT" + into, row: row, separator: ", "}
	t.replace = t.upsert

	// Any unique key makes an upsert find a row, and by its collation. One with another primary key must not be overwritten.
	if t.hasUnique || slices.ContainsFunc(t.key, func(i int) bool { return t.sent[i].Charset != "" }) {
		const fail = "(SELECT NULL UNION ALL SELECT NULL)"
		updates = slices.Insert(updates, 0, names[0]+" = IF("+t.sameKey()+", "+names[0]+", "+fail+")")
		t.replace = &template{head: "REPLACE" + into, row: row, separator: ", "}
	}
	if len(t.key) > 0 {
		t.upsert.tail = " ON DUPLICATE KEY UPDATE " + strings.Join(updates, ", ")
	}
	t.prepareRemove(packed, partitionKey)
}

func (t *table) sameKey() string {
	tests := []string{"TRUE"}
	for _, i := range t.key {
		switch name := database.Quote(t.sent[i].Name); {
		case t.sent[i].generated:
		case t.sent[i].Charset != "":
			tests = append(tests, "CAST("+name+" AS BINARY) = CAST(VALUES("+name+") AS BINARY)")
		default:
			tests = append(tests, name+" = VALUES("+name+")")
		}
	}
	return strings.Join(tests, " AND ")
}

func (t *table) prepareRemove(packed bool, partitionKey []string) {
	columns := slices.Clone(t.key)
	if len(columns) == 0 {
		columns = t.written
	} else if packed {
		// Packs of different partitions have no order, so a row that has moved between them may be back already.
		for _, name := range partitionKey {
			if i := t.definition.Index(name); i >= 0 && !slices.Contains(columns, i) {
				columns = append(columns, i)
			}
		}
	}
	var tests []string
	for _, i := range columns {
		c := t.sent[i]
		name := database.Quote(c.Name)
		tests, t.matched = append(tests, equality(name, c)), append(t.matched, i)
		if c.Charset != "" && c.Spelling() == change.Text {
			// The first test can use an index. This one tells apart what the collation takes for equal.
			tests, t.matched = append(tests, "CAST(CONVERT("+name+" USING utf8mb4) AS BINARY) <=> CAST(? AS BINARY)"), append(t.matched, i)
		}
	}
	t.remove = &template{head: "DELETE FROM " + database.QuoteTable(t.name) + " WHERE ", row: "(" + strings.Join(tests, " AND ") + ")", separator: " OR "}
	if len(t.key) == 0 {
		t.remove.sought, t.remove.tail = &t.name, " LIMIT 1"
	}
}

func equality(name string, c *column) string {
	switch c.Type {
	case "json":
		return name + " <=> CAST(? AS JSON)"
	case "time":
		return name + " <=> CAST(CAST(? AS CHAR) AS TIME(6))" // without the inner cast MySQL 8.4 finds no 12:00:00
	case "set":
		return "CAST(" + name + " AS UNSIGNED) <=> ?" // its 64th member would count as a sign
	default:
		return name + " <=> ?"
	}
}
