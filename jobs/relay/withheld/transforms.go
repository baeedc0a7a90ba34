package withheld

import (
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// findEntries returns the transforms that apply under the table's present or earlier names.
// An entry for the present name with `where: TRUE` ends the conditions of the earlier names.
func (t *table) findEntries() []rules.Entry {
	own := t.transforms.For(t.name)
	if len(t.Formerly) == 0 {
		return own
	}
	all := t.transforms.For(append(slices.Clip(t.Formerly), t.name)...)
	if slices.ContainsFunc(own, func(e rules.Entry) bool { return e.Where.IsTrue() }) {
		for i := range all {
			if !hasEntry(own, all[i]) {
				all[i].Where = rules.Transform{}.Where
			}
		}
	}
	return all
}

func hasEntry(entries []rules.Entry, entry rules.Entry) bool {
	return slices.ContainsFunc(entries, func(e rules.Entry) bool { return e.Index == entry.Index })
}

// gainsEntries reports whether a transform applies to the name, but not yet to the table.
func (t *table) gainsEntries(name change.TableName) bool {
	return slices.ContainsFunc(t.transforms.For(name), func(e rules.Entry) bool { return !hasEntry(t.entries, e) })
}

func mentions(entries []rules.Entry, column string) bool {
	return slices.ContainsFunc(entries, func(e rules.Entry) bool {
		return slices.ContainsFunc(e.Uses(), func(use rules.Use) bool { return strings.EqualFold(use.Column, column) })
	})
}

// mentionsOf lists the names, present or earlier, under which a transform names the column.
func (t *table) mentionsOf(c column) (mentioned []origin) {
	for _, o := range append(slices.Clip(c.Was), origin{t.name, c.Name}) {
		if mentions(t.entries, o.Column) {
			mentioned = append(mentioned, o)
		}
	}
	return mentioned
}

// transformDoubts lists the transformed columns that a column may be, unless the settings decide by its own names.
func (t *table) transformDoubts(c column) []origin {
	if len(c.MayBe) == 0 {
		return nil
	}
	if _, withheld := t.withholds(c); withheld || t.own.Lists(c.Name) || len(t.mentionsOf(c)) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.MayBe), func(o origin) bool {
		return containsFold(t.Absent, o.Column) || !mentions(t.entries, o.Column) && !mentions(t.transforms.For(o.TableName), o.Column)
	})
}

// mentioned lists the names in the transforms that stand for one of the table's columns.
func (t *table) mentioned() (names []string) {
	for _, c := range t.Columns {
		for _, o := range t.mentionsOf(c) {
			names = append(names, o.Column)
		}
	}
	return names
}

// noteAbsent adds names to Absent, and keeps there only those that stand for no column.
func (t *table) noteAbsent(names ...string) {
	var absent []string
	for _, name := range slices.Concat(t.Absent, names) {
		isCalled := func(c column) bool {
			return strings.EqualFold(c.Name, name) || slices.ContainsFunc(c.Was, func(o origin) bool { return strings.EqualFold(o.Column, name) })
		}
		if !containsFold(absent, name) && !slices.ContainsFunc(t.Columns, isCalled) {
			absent = append(absent, name)
		}
	}
	t.Absent = absent
}

// subject is the table as package treat needs it. Its error says why a column may have lost its transform.
func (t *table) subject(rule rules.Rule) (s treat.Subject, err error) {
	s = treat.Subject{Name: t.name, Rule: rule, Entries: t.entries, Absent: t.Absent, Earlier: map[string][]string{}}
	for _, c := range t.Columns {
		for _, was := range c.Was {
			s.Earlier[strings.ToLower(c.Name)] = append(s.Earlier[strings.ToLower(c.Name)], was.Column)
		}
		if doubts := t.transformDoubts(c); len(doubts) > 0 {
			err = fault.Permanentf("column %q of table %q may be the column %q of %q, which transforms names, since no logged DDL says what became of that; "+
				"name %[1]q in an entry of transforms for this table, or list it in the columns of a rule in topics.rules to send it as it is",
				c.Name, t.name, doubts[0].Column, doubts[0].TableName)
		}
	}
	return s, err
}

// NoteAbsent records that the table lacks a column only because DDL has yet to add it.
func (k *Tracker) NoteAbsent(name change.TableName, column string, changes change.Entries) {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.table(name)
	t.noteAbsent(column)
	k.save(t, changes)
}

// Subject returns what applies to a table as it was last seen. It needs no definition.
func (k *Tracker) Subject(name change.TableName) treat.Subject {
	k.mu.Lock()
	defer k.mu.Unlock()
	choice, _ := k.table(name).choice() // a doubt stops the table's rows
	return choice.Subject
}

// Unmatched returns the transforms that apply to none of the tables.
func (k *Tracker) Unmatched(tables []change.TableName) (unmatched []rules.Entry) {
	k.mu.Lock()
	defer k.mu.Unlock()
	names := slices.Clone(tables)
	for _, name := range tables {
		names = append(names, k.histories[name].Formerly...)
	}
	matched := k.transforms.For(names...)
	for i, transform := range k.transforms {
		if entry := (rules.Entry{Transform: transform, Index: i}); !hasEntry(matched, entry) {
			unmatched = append(unmatched, entry)
		}
	}
	return unmatched
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}
