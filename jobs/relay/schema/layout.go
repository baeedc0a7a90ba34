package schema

import (
	"slices"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

// layout is the order of a table's columns after an ALTER.
type layout []slot

// slot is one column of a layout: an old one, a new one, or an old one redefined.
type slot struct {
	name   string
	old    *change.Column
	clause *columnClause
}

func (s slot) column(setting coltype.Setting) (change.Column, error) {
	if s.clause != nil && s.old != nil {
		return s.clause.typ.Redefine(*s.old, s.name, setting)
	}
	if s.clause != nil {
		return s.clause.typ.Column(s.name, setting)
	}
	column := *s.old
	column.Name = s.name
	if setting.Converting {
		return coltype.Convert(column, setting)
	}
	return column, nil
}

func (s slot) isDamaged(column change.Column, old *Table, syntax scan.Syntax) bool {
	if s.clause != nil {
		return s.clause.isDamaged(column, syntax)
	}
	return slices.Contains(old.VirtualJSON, s.old.Name)
}

func (l layout) index(name string) int {
	return slices.IndexFunc(l, func(s slot) bool { return sameName(s.name, name) })
}

// successor names the column that takes an old one's place in keys, or returns
// "". As in the server, a new column succeeds a dropped one of the same name.
func (l layout) successor(name string) string {
	for _, s := range l {
		if s.old != nil && sameName(s.old.Name, name) || s.old == nil && sameName(s.name, name) {
			return s.name
		}
	}
	return ""
}

// layOut works in the server's two passes. The first goes through the old
// columns, so DROP, CHANGE and RENAME use old names. The second places added
// and moved columns in clause order, so AFTER uses new names.
func (a *alteration) layOut(old *Table) (layout, error) {
	columns := old.Columns
	if old.Versioning != nil && old.Versioning.Implicit {
		columns = columns[:max(len(columns)-2, 0)] // they stay last, so they are added again
	}
	visible := &change.Definition{Columns: columns}
	for _, ref := range a.drops {
		if !ref.optional && visible.Index(ref.name) < 0 {
			return nil, errContradiction
		}
	}
	for _, rename := range a.renames {
		if !rename.optional && visible.Index(rename.name) < 0 {
			return nil, errContradiction
		}
	}
	clauses := a.effectiveClauses(visible)
	var slots layout
	for i := range columns {
		if s, kept := a.slotOf(&columns[i], clauses); kept {
			slots = append(slots, s)
		}
	}
	for _, c := range clauses {
		var err error
		if slots, err = slots.place(c, a.syntax.MariaDB); err != nil {
			return nil, err
		}
	}
	return slots, nil
}

// effectiveClauses leaves out those that IF [NOT] EXISTS turns off. MariaDB
// judges them by the old table, whatever the other clauses drop or rename.
func (a *alteration) effectiveClauses(old *change.Definition) []*columnClause {
	var clauses []*columnClause
	for i, c := range a.columns {
		declared := slices.ContainsFunc(a.columns[:i], func(earlier columnClause) bool { return sameName(earlier.name, c.name) })
		switch {
		case c.optional && c.replaces == "" && (declared || old.Index(c.name) >= 0):
		case c.optional && c.replaces != "" && old.Index(c.replaces) < 0:
		default:
			clauses = append(clauses, &a.columns[i])
		}
	}
	return clauses
}

func (a *alteration) slotOf(old *change.Column, clauses []*columnClause) (s slot, kept bool) {
	if slices.ContainsFunc(a.drops, func(ref columnRef) bool { return sameName(ref.name, old.Name) }) {
		return slot{}, false
	}
	for _, c := range clauses {
		if sameName(c.replaces, old.Name) {
			return slot{name: c.name, old: old, clause: c}, true
		}
	}
	for _, rename := range a.renames {
		if sameName(rename.name, old.Name) {
			return slot{name: rename.to, old: old}, true
		}
	}
	return slot{name: old.Name, old: old}, true
}

// place puts a clause's column where the clause says.
func (l layout) place(c *columnClause, mariaDB bool) (layout, error) {
	s := slot{name: c.name, clause: c}
	if c.replaces != "" {
		i := slices.IndexFunc(l, func(s slot) bool { return s.clause == c })
		switch added := l.index(c.name); {
		case i >= 0 && !c.first && c.after == "":
			return l, nil
		case i >= 0:
			s = l[i]
		case mariaDB && added >= 0 && l[added].old == nil:
			i = added // MariaDB lets a statement modify a column that it adds
		default:
			return nil, errContradiction
		}
		l = slices.Delete(l, i, i+1)
	}
	switch i := l.index(c.after); {
	case c.first:
		return slices.Insert(l, 0, s), nil
	case c.after == "":
		return append(l, s), nil
	case i >= 0:
		return slices.Insert(l, i+1, s), nil
	default:
		return nil, errContradiction
	}
}
