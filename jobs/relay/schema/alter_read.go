package schema

import (
	"cmp"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/shared/change"
)

func (r *reader) alterTable() Statement {
	a := &alteration{ifExists: r.Accept("IF", "EXISTS"), table: r.tableName()}
	if r.Failure() != "" {
		return r.unreadable()
	}
	r.skipLockWait()
	for !r.Done() {
		a.kind = cmp.Or(a.kind, r.alterClause(a))
		if !r.atClauseEnd() || r.Is(")") {
			r.expectEnd()
		}
		r.Accept(",")
	}
	if r.Failure() != "" {
		a.problem = r.reason()
	}
	return r.altering(a)
}

func (r *reader) altering(a *alteration) Statement {
	a.syntax, a.status, a.defaultDatabase = r.Syntax(), r.status, r.database
	st := Statement{Kind: cmp.Or(a.kind, change.AlterTable), Tables: []change.TableName{a.table}, effect: a}
	if a.partner != nil {
		st.Tables = append(st.Tables, *a.partner)
	}
	if a.newName != nil && *a.newName != a.table {
		st.Renames = []Rename{{From: a.table, To: *a.newName}}
	}
	return st
}

// alterClause reads one clause and returns the kind that it has when first.
func (r *reader) alterClause(a *alteration) change.Kind {
	switch {
	case r.partitionClause(a):
	case r.Accept("ADD"):
		return r.addClause(a)
	case r.Accept("DROP"):
		return r.dropClause(a)
	case r.Accept("RENAME"):
		return r.renameClause(a)
	case r.Is("CHANGE", "MODIFY"):
		r.changeClause(a)
	case r.Accept("CONVERT", "TO"):
		a.convertTo, _ = coltype.ReadCharset(&r.Scanner)
		name, _ := coltype.ReadCharset(&r.Scanner)
		if a.convertTo == coltype.DefaultCharset {
			a.convertTo = cmp.Or(name, a.convertTo)
		}
	case r.Accept("ORDER", "BY"):
		r.SkipTo("PARTITION")
	case r.Accept("ALTER"):
		r.Accept("COLUMN")
		a.altersRowID = sameName(r.columnName(), generatedKeyName) || a.altersRowID
		r.skipClause()
	case r.AcceptAny("ALGORITHM", "LOCK", "FORCE", "ENABLE", "DISABLE", "DISCARD", "IMPORT", "SECONDARY_LOAD", "SECONDARY_UNLOAD"),
		r.Accept("WITH", "VALIDATION"), r.Accept("WITHOUT", "VALIDATION"):
		r.skipClause()
	default:
		for r.tableOption(&a.options); !r.atClauseEnd(); {
			r.tableOption(&a.options)
		}
	}
	return change.AlterTable
}

// partitionClause reads a clause about partitions, which is always the last.
func (r *reader) partitionClause(a *alteration) bool {
	switch {
	case r.Accept("EXCHANGE", "PARTITION"):
		r.Name()
		r.Expect("WITH", "TABLE")
		a.partner = new(r.tableName())
	case r.Accept("CONVERT", "PARTITION"):
		r.Name()
		r.Expect("TO", "TABLE")
		a.partner, a.createsPartner = new(r.tableName()), true
	case r.Accept("CONVERT", "TABLE"):
		a.partner, a.dropsPartner = new(r.tableName()), true
	default:
		ahead := r.Scanner
		ahead.AcceptAny("ADD", "DROP", "DISCARD", "IMPORT", "TRUNCATE", "COALESCE", "REORGANIZE", "ANALYZE", "CHECK",
			"OPTIMIZE", "REBUILD", "REPAIR")
		if !ahead.Is("PARTITION") && !r.At("REMOVE", "PARTITIONING") && !r.At("UPGRADE", "PARTITIONING") {
			return false
		}
	}
	r.SkipTo()
	return true
}

func (r *reader) addClause(a *alteration) change.Kind {
	if r.Accept("SYSTEM", "VERSIONING") {
		a.options.versioned = true
		return change.AlterTable
	}
	if r.atConstraint() {
		if r.addConstraint(a).isIndex {
			return change.CreateIndex
		}
		return change.AlterTable
	}
	r.Accept("COLUMN")
	ifAbsent := r.Accept("IF", "NOT", "EXISTS")
	isList := r.Accept("(")
	for more := true; more; more = isList && r.Accept(",") {
		if r.atConstraint() {
			r.addConstraint(a)
		} else {
			a.columns = append(a.columns, columnClause{columnSpec: r.columnSpec(), optional: ifAbsent})
		}
	}
	if isList {
		r.Expect(")")
	}
	return change.AlterTable
}

func (r *reader) addConstraint(a *alteration) constraint {
	c := r.constraint()
	if c.primaryKey != nil || c.period != nil {
		a.constraints = append(a.constraints, c)
	}
	return c
}

func (r *reader) dropClause(a *alteration) change.Kind {
	switch {
	case r.Accept("PRIMARY", "KEY"):
		a.dropsKey = true
	case r.AcceptAny("INDEX", "KEY", "CONSTRAINT"):
		r.Accept("IF", "EXISTS")
		a.dropsKey = sameName(r.columnName(), "PRIMARY") || a.dropsKey
		return change.DropIndex
	case r.Accept("SYSTEM", "VERSIONING"):
		a.dropsVersioning = true
	case r.At("PERIOD", "FOR"), r.At("PERIOD", "IF"):
		r.SkipTo("FOR")
		r.Expect("FOR")
		a.dropsPeriod = !sameName(r.Name(), "SYSTEM_TIME") || a.dropsPeriod
	case r.AcceptAny("FOREIGN", "CHECK"):
		r.skipClause()
	default:
		r.Accept("COLUMN")
		a.drops = append(a.drops, columnRef{optional: r.Accept("IF", "EXISTS"), name: r.columnName()})
		r.AcceptAny("RESTRICT", "CASCADE")
	}
	return change.AlterTable
}

func (r *reader) renameClause(a *alteration) change.Kind {
	switch {
	case r.Accept("COLUMN"):
		from := columnRef{optional: r.Accept("IF", "EXISTS"), name: r.Name()}
		r.Expect("TO")
		a.renames = append(a.renames, columnRename{columnRef: from, to: r.Name()})
	case r.AcceptAny("INDEX", "KEY"):
		r.skipClause()
	default:
		r.AcceptAny("TO", "AS", "=")
		name := r.tableName()
		if r.Failure() == "" {
			a.newName = &name
		}
		return change.RenameTable
	}
	return change.AlterTable
}

func (r *reader) changeClause(a *alteration) {
	renames := r.Is("CHANGE")
	r.Skip()
	r.Accept("COLUMN")
	c := columnClause{optional: r.Accept("IF", "EXISTS")}
	if renames {
		c.replaces = r.columnName()
	}
	c.columnSpec = r.columnSpec()
	c.replaces = cmp.Or(c.replaces, c.name)
	a.columns = append(a.columns, c)
}
