package debezium

import (
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/format/connect"
)

// evolution says in words how a schema differs from the one before.
type evolution struct {
	changes []string
	// misread are those of the changes that registries accept, although the same bytes now mean another value.
	misread []string
}

func (e evolution) String() string {
	const shown = 10
	switch {
	case len(e.changes) == 0:
		return "no column has another type than in the latest version"
	case len(e.changes) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(e.changes[:shown], ", "), len(e.changes)-shown)
	}
	return strings.Join(e.changes, ", ")
}

// columnsOf returns the row of an envelope, and a key as it is.
func columnsOf(record connect.Schema) connect.Schema {
	if strings.HasSuffix(record.Name, ".Envelope") {
		return record.Member("after")
	}
	return record
}

func compare(earlier, now connect.Schema) (e evolution) {
	earlier, now = columnsOf(earlier), columnsOf(now)
	for _, field := range now.Fields {
		old := earlier.Member(field.Name)
		switch {
		case old.Type == "":
			e.changes = append(e.changes, fmt.Sprintf("column %q is new", field.Name))
		case typeOf(old) != typeOf(field.Schema):
			words := fmt.Sprintf("column %q changes from %s to %s", field.Name, typeOf(old), typeOf(field.Schema))
			e.changes = append(e.changes, words)
			if unitOf(old) != unitOf(field.Schema) && isText(old) == isText(field.Schema) {
				e.misread = append(e.misread, words)
			}
		}
	}
	for _, field := range earlier.Fields {
		if now.Member(field.Name).Type == "" {
			e.changes = append(e.changes, fmt.Sprintf("column %q is gone", field.Name))
		}
	}
	return e
}

// lacking returns those of the columns that the record does not have.
func lacking(record connect.Schema, columns []connect.Field) []connect.Field {
	row := columnsOf(record)
	return slices.DeleteFunc(slices.Clone(columns), func(column connect.Field) bool { return row.Member(column.Name).Type != "" })
}

// isText tells strings and bytes, which Avro reads as each other, from numbers. A reader fails between the two groups.
func isText(s connect.Schema) bool { return s.Type == connect.String || s.Type == connect.Bytes }

func typeOf(s connect.Schema) string { return strings.TrimSpace(string(s.Type) + " " + unitOf(s)) }

// unitOf says what a value counts, where its type does not.
func unitOf(s connect.Schema) string {
	switch s.Name {
	case connect.DecimalName:
		return "(a decimal of scale " + s.Parameter(connect.Scale) + ")"
	case dateName, connect.DateName:
		return "(days)"
	case millisName, connect.TimestampName:
		return "(milliseconds)"
	case microsName:
		return "(microseconds)"
	case microTimeName:
		return "(microseconds of a TIME)"
	case bitsName:
		return "(bits)"
	}
	return ""
}
