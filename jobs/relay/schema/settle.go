package schema

import (
	"slices"

	"binrelay/shared/change"
)

// Hindsight knows more about one statement than its event says: it sees the rest
// of the binlog, and the server as it is now. Each answer may cost a query.
type Hindsight interface {
	// Presence tells whether a table existed just after the statement.
	Presence(name change.TableName) Presence
	// Table and Database return what the server has now, or nil.
	Table(name change.TableName) *Table
	Database(name string) *Database
	// Unchanged tells whether such an answer also held just after the statement.
	// A name without a table is that of a database.
	Unchanged(name change.TableName) bool
	// Temporaries returns those that the binlog shows to exist before the statement.
	Temporaries() []Temporary
	// Wants tells whether a table's rows are wanted. Others are not worth a search that may be long.
	Wants(name change.TableName) bool
}

// Settle returns what a statement really did, where its text may say otherwise:
// it failed in part, made nothing, meant a temporary table, or took a default
// from its session. Most statements need no hindsight. The schema stays as it is.
func (s *Schema) Settle(st Statement, h Hindsight) Statement {
	st = s.draft(st).recall(st, h)
	st = s.draft(st).settle(st, h)
	// A table that is unknown can be read now, but no longer once further DDL follows its next row.
	names, _ := st.Reshapes()
	if len(names) == 0 {
		return st
	}
	after := s.draft(st)
	after.follow(st)
	for _, name := range names {
		if t := after.tables[name]; t != nil && t.Unknown != "" && h.Wants(name) {
			st.proofs.add(name, proveTable(name, t, h))
		}
	}
	return st
}

func (d *draft) settle(st Statement, h Hindsight) Statement {
	st.Writes = slices.DeleteFunc(slices.Clone(st.Writes), func(name change.TableName) bool {
		return st.Kind == 0 && st.threadSpecific && d.hides(name)
	})
	switch effect := st.effect.(type) {
	case shadowing:
		return st
	case removal:
		if st.failed {
			return d.settleRemoval(st, effect, h)
		}
	}
	switch {
	case d.isAboutTemporary(st):
		return st
	case st.failed:
		return d.giveUp(st)
	}
	switch effect := st.effect.(type) {
	case *creation:
		return d.settleCreation(st, effect, h)
	case *alteration:
		return d.settleAlteration(st, effect, h)
	case renaming:
		return d.settleRenaming(st, effect, h)
	case databaseChange:
		if effect.ifAbsent && d.database(effect.name) == nil {
			st.proofs.database = proveDatabase(effect.name, effect.result.Charset, h)
		}
	}
	return st
}

// proofs are what hindsight added to a statement.
type proofs struct {
	// temporaries replace the schema's before the statement.
	temporaries *Temporaries
	// database holds before the statement.
	database map[string]*Database
	// tables hold after the statement.
	tables map[change.TableName]*Table
}

// add takes a table's definition, unless that is nil.
func (p *proofs) add(name change.TableName, table *Table) {
	if table == nil {
		return
	}
	if p.tables == nil {
		p.tables = map[change.TableName]*Table{}
	}
	p.tables[name] = table
}

// recall looks once for the temporary tables that are older than the pipeline.
func (d *draft) recall(st Statement, h Hindsight) Statement {
	if !st.threadSpecific || d.temporaries.Recalled {
		return st
	}
	names := slices.Concat(st.Tables, st.Writes)
	switch effect := st.effect.(type) {
	case removal:
		return st
	case *creation:
		if effect.like == nil {
			return st
		}
		names = []change.TableName{*effect.like}
	}
	inQuestion := func(name change.TableName) bool {
		return !d.hides(name) && (d.table(name) != nil || len(st.Writes) > 0) && h.Wants(name)
	}
	if slices.ContainsFunc(names, inQuestion) {
		for _, table := range h.Temporaries() {
			d.setTemporary(table, true)
		}
		st.proofs.temporaries = &Temporaries{Tables: d.temporaries.Tables, Recalled: true}
	}
	return st
}

func (d *draft) settleCreation(st Statement, c *creation, h Hindsight) Statement {
	if c.ifAbsent && d.table(c.table) != nil || isSystem(c.table.Database) {
		return st
	}
	// MySQL logs IF NOT EXISTS also if the name is taken: by a view, or by a table that was never seen.
	mayBeIdle := c.ifAbsent && !st.mariaDB && !st.inTransaction
	if mayBeIdle {
		if presence := h.Presence(c.table); presence == Absent || presence == MaybeView {
			return Statement{}
		}
	}
	if c.like == nil && d.charsetOf(c.table.Database) == "" {
		st.proofs.database = proveDatabase(c.table.Database, "", h)
	}
	after := d.base.outcome(st, c.table)
	if mayBeIdle || c.copiesTemporary || len(after.DoubtfulLabels) > 0 && !c.printed && c.like == nil {
		st.proofs.add(c.table, proveTable(c.table, after, h))
	}
	return st
}

func (d *draft) settleAlteration(st Statement, a *alteration, h Hindsight) Statement {
	before, name := d.table(a.table), a.table
	if a.newName != nil {
		name = *a.newName
	}
	after := d.base.outcome(st, name)
	if before == nil || after == nil || isSystem(name.Database) {
		return st
	}
	if st.threadSpecific && name != a.table && d.stayed(Rename{From: a.table, To: name}, false, h) {
		return Statement{proofs: st.proofs}
	}
	newDoubt := slices.ContainsFunc(after.DoubtfulLabels, func(column string) bool { return !slices.Contains(before.DoubtfulLabels, column) })
	if !newDoubt && !a.convertsToSessionDefault() && (!st.threadSpecific || !a.changesDefinition()) {
		return st
	}
	proven := proveTable(name, after, h)
	if st.threadSpecific && name == a.table && proven != nil && alike(proven, before) {
		return Statement{proofs: st.proofs} // it altered a temporary table
	}
	st.proofs.add(name, proven)
	return st
}

// outcome returns what a statement would make of a table.
func (s *Schema) outcome(st Statement, name change.TableName) *Table {
	d := s.draft(st)
	d.follow(st)
	return d.table(name)
}

// proveTable returns the server's definition if it differs from the presumed one, and is proved.
func proveTable(name change.TableName, presumed *Table, h Hindsight) *Table {
	shown := h.Table(name)
	if shown == nil {
		return nil
	}
	proven := *shown
	proven.Columns, proven.DoubtfulLabels = slices.Clone(shown.Columns), nil
	// A label is exact in its author's DDL, and may not be in what the server prints.
	for _, doubtful := range shown.DoubtfulLabels {
		i, j := shown.Index(doubtful), presumed.Index(doubtful)
		if j >= 0 && !slices.Contains(presumed.DoubtfulLabels, doubtful) && sameColumn(shown.Columns[i], presumed.Columns[j]) {
			proven.Columns[i] = presumed.Columns[j]
		} else {
			proven.DoubtfulLabels = append(proven.DoubtfulLabels, doubtful)
		}
	}
	if alike(&proven, presumed) && slices.Equal(proven.DoubtfulLabels, presumed.DoubtfulLabels) || !h.Unchanged(name) {
		return nil
	}
	return &proven
}

func proveDatabase(name, presumed string, h Hindsight) map[string]*Database {
	shown := h.Database(name)
	if shown == nil || shown.Charset == presumed || !h.Unchanged(change.TableName{Database: name}) {
		return nil
	}
	return map[string]*Database{name: shown}
}

// alike compares what the server prints of two tables.
func alike(a, b *Table) bool {
	return a.Charset == b.Charset && slices.Equal(a.PrimaryKey, b.PrimaryKey) && slices.EqualFunc(a.Columns, b.Columns, sameColumn)
}

func sameColumn(a, b change.Column) bool {
	return a.Name == b.Name && a.FullType == b.FullType && a.Charset == b.Charset
}
