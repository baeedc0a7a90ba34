package rules

import (
	"slices"
	"strings"

	"binrelay/shared/change"
)

// Project returns the definition of the columns that the rule sends, and for
// each of the table's columns whether it is one of them. A table that loses
// part of its primary key has no key, since the rest would not tell rows apart,
// unless the rule asks for that rest.
func (r Rule) Project(table *change.Definition) (sent *change.Definition, keep []bool) {
	keep = make([]bool, len(table.Columns))
	sent = &change.Definition{}
	for i, column := range table.Columns {
		if keep[i] = r.Keeps(column.Name); keep[i] {
			sent.Columns = append(sent.Columns, column)
		}
	}
	if len(sent.Columns) == len(table.Columns) {
		return table, keep
	}
	if r.PartialKey || len(missing(sent, table.PrimaryKey)) == 0 {
		sent.PrimaryKey = slices.DeleteFunc(slices.Clone(table.PrimaryKey), func(column string) bool { return sent.Index(column) < 0 })
	}
	return sent, keep
}

// StrayColumns lists the columns that the rule keeps or drops, but the table lacks.
func (r Rule) StrayColumns(table *change.Definition) []string {
	return missing(table, slices.Concat(r.Columns, r.DropColumns))
}

// Selects reports whether the rule has columns or drop_columns.
func (r Rule) Selects() bool { return len(r.Columns)+len(r.DropColumns) > 0 }

// SelectsLike reports whether two rules have the same columns and drop_columns.
func (r Rule) SelectsLike(other Rule) bool {
	return slices.Equal(r.Columns, other.Columns) && slices.Equal(r.DropColumns, other.DropColumns)
}

// Lists reports whether the rule asks for a column by name.
func (r Rule) Lists(column string) bool { return containsFold(r.Columns, column) }

// Keeps reports whether the rule sends a column of this name.
func (r Rule) Keeps(column string) bool {
	return (len(r.Columns) == 0 || r.Lists(column)) && !containsFold(r.DropColumns, column)
}

func missing(table *change.Definition, columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return table.Index(column) >= 0 })
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}
