// Package treat ties the setting transforms to a table's definition. The resulting Plan says
// which columns are read, which rows are sent, and what is sent in place of a hidden value.
package treat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
)

// Subject is a table, and what applies to it at one position in the binlog.
type Subject struct {
	Name change.TableName
	// Rule chooses the columns that may be sent at all.
	Rule    rules.Rule
	Entries []rules.Entry
	// Earlier has the former names of the renamed columns, oldest first, by the present name in lower case.
	Earlier map[string][]string
	// Absent are the named columns that the table is known to lack, since DDL has dropped them or has yet to add them.
	Absent []string
}

// namesOf returns a column's former names, and last its present one.
func (s Subject) namesOf(column string) []string {
	return append(slices.Clip(s.Earlier[strings.ToLower(column)]), column)
}

// Hiding is what is done to one column.
type Hiding struct {
	rules.Use
	Entry rules.Entry
}

// HidingOf returns the strictest of the transforms that name the column, now or under a former name.
// Its action is rules.Filter if none hides the column.
func (s Subject) HidingOf(column string) (strictest Hiding) {
	names := s.namesOf(column)
	for _, entry := range s.Entries {
		for _, use := range entry.Uses() {
			stricter := cmp.Or(cmp.Compare(use.Action, strictest.Action), cmp.Compare(strictest.Count, use.Count)) > 0
			if stricter && containsFold(names, use.Column) {
				strictest = Hiding{use, entry}
			}
		}
	}
	return strictest
}

// find returns the index of the column that has the name, or else of one that had it, or -1.
func (s Subject) find(table *change.Definition, name string) int {
	if i := table.Index(name); i >= 0 {
		return i
	}
	return slices.IndexFunc(table.Columns, func(c change.Column) bool { return containsFold(s.namesOf(c.Name), name) })
}

// Missing lists the columns that a transform hides, that the table lacks, and that are not known to be absent.
func (s Subject) Missing(table *change.Definition) (missing []Hiding) {
	for _, entry := range s.Entries {
		for _, use := range entry.Uses() {
			if use.Action != rules.Filter && s.find(table, use.Column) < 0 && !containsFold(s.Absent, use.Column) {
				missing = append(missing, Hiding{use, entry})
			}
		}
	}
	return missing
}

// Project returns the definition of the columns to read, and for each of the table's columns whether it is
// one of them. If any transform applies, the definition's Treatment is a Plan. After an error, which
// is permanent, that plan still describes the columns, but lets no row through.
func (s Subject) Project(table *change.Definition) (read *change.Definition, keep []bool, err error) {
	allowed, keep := s.Rule.Project(table)
	if len(s.Entries) == 0 {
		return allowed, keep, nil
	}
	p := &Plan{Subject: s, sent: &change.Definition{PrimaryKey: allowed.PrimaryKey}}
	read = &change.Definition{PrimaryKey: allowed.PrimaryKey, Treatment: p}
	filtered := s.filteredBy(table)
	for i, column := range table.Columns {
		hiding := s.HidingOf(column.Name)
		if !keep[i] {
			hiding = Hiding{Use: rules.Use{Action: rules.Drop}}
		}
		p.refuse(s.check(column, hiding, allowed.PrimaryKey))
		if hiding.Action != rules.Drop {
			p.sent.Columns = append(p.sent.Columns, hiding.TypeOf(column))
		}
		if keep[i] = hiding.Action != rules.Drop || slices.Contains(filtered, i); !keep[i] {
			continue
		}
		if hiding.Action != rules.Filter {
			p.Hidden = append(p.Hidden, Hidden{hiding, len(read.Columns)})
		}
		read.Columns = append(read.Columns, column)
	}
	p.read = read
	for _, missing := range s.Missing(table) {
		p.refuse(s.unknown(missing.Entry, missing.Use))
	}
	if len(p.sent.Columns) == 0 {
		p.refuse(fault.Permanentf("%s leaves no column of table %q; exclude the table, or keep a column", s.Entries[0].Setting("tables"), s.Name))
	}
	p.compileFilter()
	return read, keep, p.Err
}

// filteredBy returns the indexes of the columns that the conditions read.
func (s Subject) filteredBy(table *change.Definition) (columns []int) {
	for _, entry := range s.Entries {
		for _, name := range entry.Where.Columns() {
			columns = append(columns, s.find(table, name))
		}
	}
	return columns
}

func (s Subject) check(column change.Column, h Hiding, primaryKey []string) error {
	isKey := containsFold(primaryKey, column.Name) || containsFold(s.Rule.Key, column.Name)
	switch {
	case h.Column == "": // no transform hides it
	case containsFold(s.namesOf(column.Name), s.Rule.RoutingColumn()):
		return s.RoutingError(h, column.Name)
	case isKey && h.Action != rules.Hash:
		return s.KeyError(h, column.Name)
	case h.Action == rules.KeepLast && column.Spelling() == change.Bytes:
		return fault.Permanentf("%s: column %q of table %q is %s, which has no characters to keep; use mask or hash",
			h.Entry.SettingOf(h.Use), column.Name, s.Name, column.Type)
	}
	return nil
}

// RoutingError refuses to hide a routing column. Even its hash would not do, since a new hashing.key would move rows between topics.
func (s Subject) RoutingError(h Hiding, column string) error {
	return fault.Permanentf("%s: column %q of table %q chooses its topics, so its values would show in the names of topics; route by another column, or do not hide it",
		h.Entry.SettingOf(h.Use), column, s.Name)
}

// KeyError refuses to hide a column of the table's key by anything but a hash.
func (s Subject) KeyError(h Hiding, column string) error {
	return fault.Permanentf("%s: column %q is part of the key of table %q, and %s would make different rows look like one; use hash",
		h.Entry.SettingOf(h.Use), column, s.Name, h.Action)
}

func (s Subject) unknown(entry rules.Entry, use rules.Use) error {
	cause, remedy := "", "correct the name, or the entry's tables"
	if !entry.Matches(s.Name) {
		cause = " (the entry applies to an earlier name of the table, or to the table that it was copied from)"
		remedy = "exclude the table, or take the name out of the entry"
		if use.Action == rules.Filter {
			remedy = "exclude the table, or give it an entry of its own with `where: TRUE`"
		}
	}
	return fault.Permanentf("%s: table %q has no column %q%s; %s", entry.SettingOf(use), s.Name, use.Column, cause, remedy)
}

// The characters of a hash, and the most that a number, a time or an address has as text.
const hashLength, scalarLength = 64, 80

// TypeOf returns a column as it is sent.
func (h Hiding) TypeOf(column change.Column) change.Column {
	text := func(length int) change.Column {
		return change.Column{Name: column.Name, Type: "varchar", FullType: fmt.Sprintf("varchar(%d)", length), Length: length, Charset: "utf8mb4"}
	}
	switch {
	case h.Action == rules.Hash:
		return text(hashLength)
	case h.Action == rules.Mask:
		return text(max(1, len([]rune(h.Text))))
	case h.Action != rules.KeepLast, column.Charset != "" && len(column.Labels) == 0:
		return column
	case column.Type == "json" || len(column.Labels) > 0:
		return change.Column{Name: column.Name, Type: "longtext", FullType: "longtext", Charset: "utf8mb4"}
	default:
		return text(scalarLength)
	}
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}
