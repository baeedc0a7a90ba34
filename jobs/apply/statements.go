package apply

import (
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/database"
)

// fail is an expression that ends its statement with ER_SUBQUERY_NO_1_ROW.
const fail = "(SELECT NULL UNION ALL SELECT NULL)"

// prepare makes the table's statements.
func (t *table) prepare() {
	var names, updates []string
	for _, i := range t.written {
		name := database.Quote(t.sent[i].Name)
		names, updates = append(names, name), append(updates, name+" = VALUES("+name+")")
	}
	into := " INTO " + database.QuoteTable(t.name) + " (" + strings.Join(names, ", ") + ") VALUES "
	row := "(?" + strings.Repeat(", ?", len(names)-1) + ")"
	guard := func(columns []int) string {
		return names[0] + " = IF(" + t.sameValues(columns) + ", " + names[0] + ", " + fail + ")"
	}
	t.upsert = &template{head: "INSERT" + into, row: row, separator: ", "}
	t.insert = &template{head: "INSERT" + into, row: row, separator: ", ", tail: " ON DUPLICATE KEY UPDATE " + guard(t.written)}
	t.replace = t.upsert

	// Any unique key makes an upsert find a row, and by its collation. One with another primary key must not be overwritten.
	if t.hasUnique || slices.ContainsFunc(t.key, func(i int) bool { return t.sent[i].Charset != "" }) {
		updates = slices.Insert(updates, 0, guard(t.key))
		t.replace = &template{head: "REPLACE" + into, row: row, separator: ", ", replaces: true}
	}
	if len(t.key) > 0 {
		t.upsert.tail = " ON DUPLICATE KEY UPDATE " + strings.Join(updates, ", ")
	}
	t.prepareSearches()
}

// sameValues compares the columns of the row that an INSERT has met with those that it was to write.
func (t *table) sameValues(columns []int) string {
	tests := []string{"TRUE"}
	for _, i := range columns {
		switch name := database.Quote(t.sent[i].Name); {
		case t.sent[i].generated:
		case t.sent[i].Charset != "" || t.sent[i].Type == "vector":
			tests = append(tests, "CAST("+name+" AS BINARY) <=> CAST(VALUES("+name+") AS BINARY)")
		default:
			tests = append(tests, name+" <=> VALUES("+name+")")
		}
	}
	return strings.Join(tests, " AND ")
}

func (t *table) prepareSearches() {
	from := " FROM " + database.QuoteTable(t.name) + " WHERE "
	whole, matched := t.search(t.written)
	t.count = &template{head: "SELECT COUNT(*)" + from, row: whole, separator: " OR "}
	for _, i := range matched {
		t.compared = append(t.compared, slices.Index(t.written, i))
	}
	t.remove = &template{head: "DELETE" + from, separator: " OR "}
	if len(t.key) > 0 {
		t.remove.row, t.matched = t.search(t.key)
	} else {
		t.remove.row, t.remove.tail, t.remove.sought, t.matched = whole, " LIMIT 1", &t.name, matched
	}
}

// search returns a condition for a row with the same values in the columns, and the column of each of its arguments.
func (t *table) search(columns []int) (condition string, arguments []int) {
	var tests []string
	for _, i := range columns {
		c := t.sent[i]
		name := database.Quote(c.Name)
		tests, arguments = append(tests, equality(name, c)), append(arguments, i)
		if c.Charset != "" && c.Spelling() == change.Text {
			// The first test can use an index. This one tells apart what the collation takes for equal.
			tests, arguments = append(tests, "CAST(CONVERT("+name+" USING utf8mb4) AS BINARY) <=> CAST(? AS BINARY)"), append(arguments, i)
		}
	}
	return "(" + strings.Join(tests, " AND ") + ")", arguments
}

func equality(name string, c *column) string {
	switch c.Type {
	case "json":
		return name + " <=> CAST(? AS JSON)"
	case "time":
		return name + " <=> CAST(CAST(? AS CHAR) AS TIME(6))" // without the inner cast MySQL 8.4 finds no 12:00:00
	case "set":
		return "CAST(" + name + " AS UNSIGNED) <=> ?" // its 64th member would count as a sign
	case "vector":
		return "CAST(" + name + " AS BINARY) <=> CAST(? AS BINARY)" // MySQL compares no vectors
	default:
		return name + " <=> ?"
	}
}
