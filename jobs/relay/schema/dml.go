package schema

import (
	"slices"
	"strings"

	"binrelay/shared/change"
)

// dml finds the tables that a statement writes. One that it does not know, such
// as the SELECT by which a function's call is logged, may write any.
func (r *reader) dml() Statement {
	if r.Accept("WITH") {
		r.SkipTo("UPDATE", "DELETE", "SELECT")
	}
	var writes []change.TableName
	switch {
	case r.AcceptAny("INSERT", "REPLACE"):
		r.skipModifiers()
		r.Accept("INTO")
		writes = append(writes, r.tableName())
	case r.Accept("LOAD"):
		r.SkipTo("INTO")
		r.Expect("INTO", "TABLE")
		writes = append(writes, r.tableName())
	case r.Accept("UPDATE"):
		writes = r.updateTargets()
	case r.Accept("DELETE"):
		writes = r.deleteTargets()
	}
	if len(writes) == 0 || r.Failure() != "" {
		return Statement{WritesUnknown: true}
	}
	slices.SortFunc(writes, change.TableName.Compare)
	return Statement{Writes: slices.Compact(writes)}
}

func (r *reader) skipModifiers() {
	for r.AcceptAny("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE") {
		continue
	}
}

// source is a table in a join.
type source struct {
	table change.TableName
	alias string
}

// updateTargets spares a joined table that is only read, if every assignment
// says which table it is for.
func (r *reader) updateTargets() []change.TableName {
	r.skipModifiers()
	sources := r.sources()
	r.Expect("SET")
	var targets []change.TableName
	for more := true; more; more = r.Accept(",") {
		path := r.path()
		targets = append(targets, r.resolve(path[:len(path)-1], sources)...)
		r.SkipTo(",", "WHERE", "ORDER", "LIMIT", "RETURNING")
	}
	return targets
}

func (r *reader) deleteTargets() []change.TableName {
	for r.AcceptAny("LOW_PRIORITY", "QUICK", "IGNORE") {
		continue
	}
	r.Accept("HISTORY", "FROM")
	r.Accept("FROM")
	var paths [][]string
	for more := true; more; more = r.Accept(",") {
		paths = append(paths, r.path())
	}
	var sources []source
	if r.AcceptAny("FROM", "USING") {
		sources = r.sources()
	}
	var targets []change.TableName
	for _, path := range paths {
		targets = append(targets, r.resolve(path, sources)...)
	}
	return targets
}

// path reads names joined by dots, and drops a final ".*".
func (r *reader) path() []string {
	r.Accept(".")
	path := []string{r.Name()}
	for r.Accept(".") && !r.Accept("*") {
		path = append(path, r.Name())
	}
	return path
}

// resolve returns the tables that a qualifier may mean: all, if it is empty.
func (r *reader) resolve(qualifier []string, sources []source) []change.TableName {
	var tables []change.TableName
	for _, s := range sources {
		if len(qualifier) == 0 || strings.EqualFold(s.alias, qualifier[len(qualifier)-1]) &&
			(len(qualifier) == 1 || strings.EqualFold(s.table.Database, qualifier[0])) {
			tables = append(tables, s.table)
		}
	}
	switch {
	case tables != nil:
		return tables
	case len(qualifier) == 1 && sources == nil:
		return []change.TableName{{Database: r.database, Table: r.dialect.fold(qualifier[0])}}
	case len(qualifier) == 2 && sources == nil:
		return []change.TableName{{Database: r.dialect.fold(qualifier[0]), Table: r.dialect.fold(qualifier[1])}}
	default:
		r.Fail("a target is not among the tables")
		return nil
	}
}

// sources reads a list of joined tables, without those of subqueries.
func (r *reader) sources() []source {
	var sources []source
	for more := true; more; more = r.nextSource() {
		for !r.atSubquery() && (r.Accept("(") || r.Accept("{", "OJ")) {
			continue
		}
		if r.atSubquery() || r.At("LATERAL", "(") || r.At("JSON_TABLE", "(") {
			continue
		}
		s := source{table: r.tableName()}
		if r.Accept("PARTITION") {
			r.Skip()
		}
		s.alias = s.table.Table
		if r.AcceptAny("AS", "=") || r.AtName() && !r.Is(afterTable...) {
			s.alias = r.Name()
		}
		sources = append(sources, s)
	}
	return sources
}

var afterTable = []string{
	"SET", "WHERE", "ON", "USING", "JOIN", "STRAIGHT_JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "NATURAL",
	"USE", "FORCE", "IGNORE", "FOR", "ORDER", "LIMIT", "RETURNING",
}

func (r *reader) atSubquery() bool {
	ahead := r.Scanner
	return ahead.Accept("(") && ahead.Is("SELECT", "WITH", "VALUES", "TABLE")
}

// nextSource passes conditions and index hints, and tells whether a table follows.
func (r *reader) nextSource() bool {
	for !r.Done() && !r.Is("SET", "WHERE") {
		switch {
		case r.Accept("FOR", "JOIN"):
		case r.AcceptAny(",", "JOIN", "STRAIGHT_JOIN"):
			return true
		default:
			r.Accept(".") // a reserved word is a name here
			r.Skip()
		}
	}
	return false
}
