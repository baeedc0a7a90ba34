// Package withheld keeps a column that the rules leave out, or that a transform hides or
// filters by, from losing that under another name. Settings name tables and columns, and DDL changes names.
package withheld

import (
	"slices"
	"strings"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// Section is the part of the catalog that has a history for each table that withholds a column, captured or not.
const Section = "withheld"

const stored catalog.Section[history] = Section

// history is what the rules cannot tell from a table's present names. It belongs
// to the name, so a table that takes the name is compared with the one before.
// Its JSON form is stored.
type history struct {
	// Columns are those that the table had when it was last seen.
	Columns []column `json:"columns,omitempty"`
	// Formerly lists earlier names of the table, and tables that it was copied from. Their rules still apply.
	Formerly []change.TableName `json:"formerly,omitempty"`
	// Gone is when the table was dropped or renamed, by the binlog's clock.
	Gone int64 `json:"gone,omitempty"`
	// Unseen says that the table appeared in a part of the binlog that was passed over.
	Unseen bool `json:"unseen,omitempty"`
	// Absent lists the names in transforms whose columns an ALTER has dropped, or has yet to add.
	Absent []string `json:"absent,omitempty"`
}

type column struct {
	Name string `json:"name"`
	// Was lists the withheld or transformed columns that DDL renamed to this one.
	Was []origin `json:"was,omitempty"`
	// MayBe lists the withheld or transformed columns that vanished as this one appeared, with no DDL to connect them.
	MayBe []origin `json:"may_be,omitempty"`
}

// origin names a column as a rule does. It counts for as long as a rule for that table, or for the present one, leaves the column's name out.
type origin struct {
	change.TableName
	Column string `json:"column"`
}

// index finds a column without regard to case, as MySQL does, or returns -1.
func (h history) index(name string) int {
	return slices.IndexFunc(h.Columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
}

func (h history) names() []string {
	names := make([]string, len(h.Columns))
	for i, c := range h.Columns {
		names[i] = c.Name
	}
	return names
}

// hasRenames says that the history knows more than the rules and the table's columns tell.
func (h history) hasRenames() bool {
	return len(h.Formerly)+len(h.Absent) > 0 || slices.ContainsFunc(h.Columns, func(c column) bool { return len(c.Was)+len(c.MayBe) > 0 })
}

func (h history) hasRenamedColumn() bool {
	return slices.ContainsFunc(h.Columns, func(c column) bool { return len(c.Was) > 0 })
}

// resembles reports whether a table with these columns shares most of them with the
// history. Half will do if the history's own table is gone.
func (h history) resembles(columns []string) bool {
	shared := 0
	for _, name := range columns {
		if h.index(name) >= 0 {
			shared++
		}
	}
	all := max(len(h.Columns), len(columns))
	return 2*shared > all || 2*shared == all && h.Gone != 0
}

func columnNames(definition *change.Definition) []string {
	names := make([]string, len(definition.Columns))
	for i, c := range definition.Columns {
		names[i] = c.Name
	}
	return names
}

// union never changes its arguments, which other histories may share.
func union(origins []origin, more ...origin) []origin {
	for _, o := range more {
		if !slices.Contains(origins, o) {
			origins = append(slices.Clip(origins), o)
		}
	}
	return origins
}
