package schema

import (
	"strings"

	"binrelay/jobs/relay/schema/coltype"
	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

// columnSpec is a column as CREATE or ALTER declares it.
type columnSpec struct {
	name                              string
	typ                               coltype.Type
	primary, invisible, autoIncrement bool
	// rowEnd and versioned are AS ROW END and WITH SYSTEM VERSIONING.
	rowEnd, versioned bool
	generated, stored bool
	first             bool
	after             string
}

// isDamaged reports whether the server logs wrong old values for the column that the spec has made.
func (c *columnSpec) isDamaged(column change.Column, syntax scan.Syntax) bool {
	return c.generated && !c.stored && column.Type == "json" && DamagesVirtualJSON(syntax.MariaDB, syntax.Version)
}

func (r *reader) columnSpec() columnSpec {
	c := columnSpec{name: r.columnName(), typ: coltype.Read(&r.Scanner)}
	for !r.atClauseEnd() {
		if !c.typ.ReadAttribute(&r.Scanner) && !r.columnAttribute(&c) {
			r.skipColumnAttribute()
		}
	}
	return c
}

// columnName allows for the database and table that may precede a name.
func (r *reader) columnName() string {
	r.Accept(".")
	name := r.Name()
	for r.Accept(".") {
		name = r.Name()
	}
	return name
}

// atClauseEnd allows for partitioning, which follows a clause with no comma.
func (r *reader) atClauseEnd() bool {
	return r.Done() || r.Is(",", ")", "PARTITION") || r.At("REMOVE", "PARTITIONING")
}

func (r *reader) skipClause() {
	for !r.atClauseEnd() {
		r.Skip()
	}
}

func (r *reader) columnAttribute(c *columnSpec) bool {
	switch {
	case r.Accept("PRIMARY", "KEY"), r.Accept("KEY"):
		c.primary = true
	case r.Accept("INVISIBLE"):
		c.invisible = true
	case r.Accept("AUTO_INCREMENT"):
		c.autoIncrement = true
	case r.Accept("AS", "ROW", "END"):
		c.rowEnd = true
	case r.Accept("WITH", "SYSTEM", "VERSIONING"):
		c.versioned = true
	case r.Accept("STORED"):
		c.stored = true
	case r.Is("AS") && !r.At("AS", "ROW"):
		c.generated = true
		return false // its expression is skipped
	case r.Accept("FIRST"):
		c.first = true
	case r.Accept("AFTER"):
		c.after = r.Name()
	default:
		return false
	}
	return true
}

// skipColumnAttribute passes an attribute that leaves the row image alone, and
// fails at any other, which might not.
func (r *reader) skipColumnAttribute() {
	switch {
	case r.AcceptAny("NOT", "NULL", "ENABLE", "ENFORCED", "SECONDARY", "VISIBLE",
		"GENERATED", "ALWAYS", "VIRTUAL", "PERSISTENT"),
		r.Accept("UNIQUE", "KEY"), r.Accept("UNIQUE"), r.Accept("SERIAL", "DEFAULT", "VALUE"),
		r.Accept("AS", "ROW", "START"), r.Accept("WITHOUT", "SYSTEM", "VERSIONING"):
	case r.Accept("DEFAULT"), r.Accept("ON", "UPDATE"):
		r.skipOperand()
	case r.Accept("CONSTRAINT"):
		r.SkipTo("CHECK", "REFERENCES")
	case r.Accept("REFERENCES"):
		r.skipReference()
	case r.AcceptAny("AS", "CHECK", "COMMENT", "COLUMN_FORMAT", "STORAGE", "SRID",
		"ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"):
		r.Accept("=")
		r.Skip()
	default:
		r.skipEngineOption()
	}
}

// skipEngineOption passes name=value, by which MariaDB's engines take options.
func (r *reader) skipEngineOption() {
	r.Skip()
	if !r.Accept("=") {
		r.Fail("a clause is not known")
	}
	r.skipOperand()
}

// skipOperand passes a literal, a name, a call or a parenthesised expression.
func (r *reader) skipOperand() {
	for r.AcceptAny("+", "-", "@") || r.Accept("NEXT", "VALUE", "FOR") || r.Accept("PREVIOUS", "VALUE", "FOR") {
		continue
	}
	switch {
	case r.SkipNumber():
	case r.Is("CASE"):
		r.skipCase()
	case r.AtName():
		introducer := strings.HasPrefix(r.Word(), "_")
		for r.Skip(); r.Accept("."); {
			r.Skip()
		}
		if r.Is("(") || introducer && (r.Is("X", "B") || strings.HasPrefix(r.Word(), "0")) {
			r.Skip()
		}
	default:
		r.Skip()
	}
	for r.AtText() { // after a prefix such as DATE or x, or the string before
		r.Skip()
	}
}

func (r *reader) skipCase() {
	for depth := 0; !r.Done(); {
		switch r.Word() {
		case "CASE":
			depth++
		case "END":
			depth--
		}
		r.Skip()
		if depth == 0 {
			return
		}
	}
}

func (r *reader) skipReference() {
	r.tableName()
	if r.Is("(") {
		r.Skip()
	}
	if r.Accept("MATCH") {
		r.Skip()
	}
	for r.Accept("ON", "DELETE") || r.Accept("ON", "UPDATE") {
		r.AcceptAny("SET", "NO")
		r.Skip()
	}
}
