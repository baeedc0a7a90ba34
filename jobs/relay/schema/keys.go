package schema

// constraint is an element of a table that is not a column.
type constraint struct {
	// isIndex is false for checks, foreign keys and periods.
	isIndex bool
	// primaryKey is set for that index only.
	primaryKey []keyPart
	// period is set for an application-time period.
	period   *Period
	ifAbsent bool
}

// atConstraint relies on reserved words, which no bare column name can be.
func (r *reader) atConstraint() bool {
	return r.Is("CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK") ||
		r.At("PERIOD", "FOR") || r.At("PERIOD", "IF") ||
		r.At("VECTOR", "INDEX") || r.At("VECTOR", "KEY") || r.At("VECTOR", "(")
}

func (r *reader) constraint() constraint {
	var c constraint
	if r.Accept("CONSTRAINT") {
		r.SkipTo("PRIMARY", "UNIQUE", "FOREIGN", "CHECK")
	}
	switch {
	case r.Accept("PRIMARY", "KEY"):
		c.isIndex, c.ifAbsent = true, r.Accept("IF", "NOT", "EXISTS")
		r.SkipTo("(")
		c.primaryKey = r.keyParts()
	case r.Accept("PERIOD"):
		c.ifAbsent = r.Accept("IF", "NOT", "EXISTS")
		r.Expect("FOR")
		if !r.Is("SYSTEM_TIME") {
			c.period = r.period()
		}
	default:
		c.isIndex = !r.Is("FOREIGN", "CHECK")
	}
	r.skipClause()
	return c
}

func (r *reader) keyParts() []keyPart {
	var parts []keyPart
	r.Expect("(")
	for more := true; more; more = r.Accept(",") {
		parts = append(parts, keyPart{name: r.Name(), isPeriod: r.Accept("WITHOUT", "OVERLAPS")})
		r.SkipTo(",", ")")
	}
	r.Expect(")")
	return parts
}

func (r *reader) period() *Period {
	r.Name()
	r.Expect("(")
	p := &Period{Start: r.Name()}
	r.Expect(",")
	p.End = r.Name()
	r.Expect(")")
	return p
}
