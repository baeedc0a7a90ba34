package withheld

import (
	"cmp"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
)

// table is a history under today's rules.
type table struct {
	history
	name   change.TableName
	topics rules.Topics
	own    rules.Rule
	// transforms are all of the pipeline's, and entries those that apply.
	transforms rules.Transforms
	entries    []rules.Entry
	// former has the rule of each name in Formerly.
	former []rules.Rule
}

func (k *Tracker) newTable(name change.TableName, h history) *table {
	t := &table{history: h, name: name, topics: k.topics, own: k.topics.For(name), transforms: k.transforms}
	t.Columns, t.Formerly = slices.Clone(h.Columns), slices.Clip(h.Formerly)
	for _, former := range h.Formerly {
		t.former = append(t.former, k.topics.For(former))
	}
	t.entries = t.findEntries()
	return t
}

// byName finds the rule that leaves out a column's present name.
func (t *table) byName(name string) (origin, bool) {
	if !t.own.Keeps(name) {
		return origin{t.name, name}, true
	}
	i := slices.IndexFunc(t.former, func(rule rules.Rule) bool { return !rule.Keeps(name) })
	if i < 0 || t.own.Lists(name) {
		return origin{}, false
	}
	return origin{t.Formerly[i], name}, true
}

// byRename finds the rule that leaves out one of a column's earlier names.
func (t *table) byRename(c column) (origin, bool) {
	for _, was := range t.inForce(c.Was) {
		if was.TableName == t.name || !t.own.Lists(c.Name) {
			return was, true
		}
	}
	return origin{}, false
}

func (t *table) withholds(c column) (origin, bool) {
	if by, withheld := t.byName(c.Name); withheld {
		return by, true
	}
	return t.byRename(c)
}

// doubts lists the withheld columns that a column may be, unless a rule decides by its present name.
func (t *table) doubts(c column) []origin {
	if _, withheld := t.byName(c.Name); withheld || t.own.Lists(c.Name) {
		return nil
	}
	return t.inForce(c.MayBe)
}

// secrets lists the withheld or transformed columns that a column is, or may be.
func (t *table) secrets(c column) []origin {
	transformed := union(t.mentionsOf(c), t.transformDoubts(c)...)
	if by, withheld := t.withholds(c); withheld {
		return union(transformed, by)
	}
	return union(transformed, t.doubts(c)...)
}

func (t *table) inForce(origins []origin) (kept []origin) {
	for _, o := range origins {
		drops := func(rule rules.Rule) bool { return !rule.Keeps(o.Column) }
		if drops(t.own) || slices.ContainsFunc(t.former, drops) || drops(t.topics.For(o.TableName)) {
			kept = append(kept, o)
		}
	}
	return kept
}

// see takes in the columns that the table has now. Unless an ALTER accounts for the
// difference, any new column may be a withheld one that is missing.
func (t *table) see(names []string, altered bool) {
	var vanished []origin
	for _, c := range t.Columns {
		if !altered && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
			vanished = union(vanished, t.secrets(c)...)
		}
	}
	columns := make([]column, len(names))
	for i, name := range names {
		c := column{MayBe: vanished}
		if known := t.index(name); known >= 0 {
			c = t.Columns[known]
		}
		c.Name = name
		c.MayBe = union(t.doubts(c), t.transformDoubts(c)...)
		columns[i] = c
	}
	t.Columns, t.Gone, t.Unseen = columns, 0, false
	t.noteAbsent()
}

// recreate forgets the earlier names of a dropped table if a new one of its name is clearly another.
func (t *table) recreate(names []string) {
	hasWithheld := slices.ContainsFunc(names, func(name string) bool {
		i := t.index(name)
		return i >= 0 && len(t.secrets(t.Columns[i])) > 0
	})
	if t.Gone != 0 && !hasWithheld && !t.resembles(names) {
		t.Formerly, t.former = nil, nil
		t.entries = t.findEntries()
	}
}

// renameColumns also serves a table whose columns are not known. A column
// whose name is taken over was dropped, or is renamed too.
func (t *table) renameColumns(renamed map[string]string) {
	var after history
	replaced := map[int]bool{}
	for from, to := range renamed {
		c, i := column{}, t.index(from)
		by, withheld := t.byName(from)
		if !withheld && mentions(t.entries, from) {
			by, withheld = origin{t.name, from}, true
		}
		if i >= 0 {
			c = t.Columns[i]
		} else if !withheld || t.index(to) >= 0 {
			continue // IF EXISTS
		}
		if withheld {
			c.Was = union(c.Was, by)
		}
		c.Name = to
		after.Columns, replaced[i] = append(after.Columns, c), true
	}
	for i, c := range t.Columns {
		if !replaced[i] && after.index(c.Name) < 0 {
			after.Columns = append(after.Columns, c)
		}
	}
	t.Columns = after.Columns
}

// inherit takes over what another table withholds in the columns that both have.
func (t *table) inherit(from *table) {
	for _, name := range append(from.Formerly, from.name) {
		rule := t.topics.For(name)
		selectsOthers := rule.Selects() && !rule.SelectsLike(t.own) && !slices.ContainsFunc(t.former, rule.SelectsLike)
		// A working table matches the rules of its database only by accident.
		if (selectsOthers || t.gainsEntries(name)) && !rules.IsWorking(name) {
			t.Formerly, t.former = append(t.Formerly, name), append(t.former, rule)
			t.entries = t.findEntries()
		}
	}
	// The working copy of an online schema change has had its ALTER in the binlog. If it
	// was made without a transformed column, that column is missing, which stops the relay.
	swappedIn := slices.Contains(rules.Originals(from.name), t.name)
	for _, c := range from.Columns {
		if i := t.index(c.Name); i >= 0 {
			if swappedIn {
				t.Columns[i].MayBe = t.inForce(t.Columns[i].MayBe)
			}
			t.Columns[i].Was = union(t.Columns[i].Was, c.Was...)
			t.Columns[i].MayBe = union(t.Columns[i].MayBe, c.MayBe...)
		}
	}
	t.noteAbsent(from.Absent...)
}

// suspect notes that the table may be another one, renamed where the binlog does not show it.
func (t *table) suspect(other *table) {
	var vanished []origin
	for _, c := range other.Columns {
		if i := t.index(c.Name); i >= 0 {
			t.Columns[i].MayBe = union(t.Columns[i].MayBe, other.secrets(c)...)
		} else {
			vanished = union(vanished, other.secrets(c)...)
		}
	}
	for i, c := range t.Columns {
		if other.index(c.Name) < 0 {
			t.Columns[i].MayBe = union(c.MayBe, vanished...)
		}
	}
}

// matters says that the history is worth storing.
func (t *table) matters() bool {
	return len(t.Formerly)+len(t.Absent)+len(t.entries) > 0 || t.Unseen || slices.ContainsFunc(t.Columns, func(c column) bool {
		return len(c.Was) > 0 || len(t.secrets(c)) > 0
	})
}

// choice also says why it cannot be proved that the rest may be sent.
func (t *table) choice() (choice Choice, err error) {
	choice.Rule = t.own
	for _, c := range t.Columns {
		by, withheld := t.withholds(c)
		if withheld && t.own.Keeps(c.Name) {
			choice.Rule.DropColumns = append(slices.Clip(choice.Rule.DropColumns), c.Name)
			choice.Followed = append(choice.Followed, Followed{c.Name, by.TableName, by.Column})
		}
		if doubts := t.doubts(c); len(doubts) > 0 {
			err = fault.Permanentf("column %q of table %q may be the withheld column %q of %q, since no logged DDL says what became of that; "+
				"give the table a rule in topics.rules with %[1]q in drop_columns to withhold it, or in columns to send it",
				c.Name, t.name, doubts[0].Column, doubts[0].TableName)
		} else if withheld && t.own.Keeps(c.Name) && t.topics.For(by.TableName).Lists(c.Name) {
			err = fault.Permanentf("column %q of table %q is listed in columns, but it was renamed from %q, which is withheld; "+
				"in topics.rules, list %[3]q too to send it, or remove %[1]q to withhold it", c.Name, t.name, by.Column)
		}
	}
	subject, doubt := t.subject(choice.Rule)
	choice.Subject = subject
	return choice, cmp.Or(err, doubt)
}
