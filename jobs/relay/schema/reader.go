package schema

import (
	"strings"

	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

// reader reads one statement. The server has accepted the text already, so the
// reader checks only what it needs to be sure of its own understanding.
type reader struct {
	scan.Scanner
	dialect  Dialect
	status   status
	database string
	// printed says that the text is laid out as SHOW CREATE TABLE does it.
	printed bool
}

func (d Dialect) newReader(q Query, status status) *reader {
	syntax := scan.Syntax{
		MariaDB: d.MariaDB, Version: d.Version, Mode: status.mode,
		Charset: status.clientCharset, ConnectionCharset: status.connectionCharset,
	}
	if d.isGeneratedInUTF8(q.Text, status) {
		syntax.Charset = "utf8mb4"
	}
	printed := printedCreate.Match(q.Text)
	if printed {
		syntax = asPrinted(q.Text, syntax)
	}
	return &reader{
		Scanner: scan.New(q.Text, syntax), dialect: d, status: status,
		database: d.fold(q.Database), printed: printed,
	}
}

func (d Dialect) fold(name string) string {
	if d.LowerCaseNames {
		return strings.ToLower(name)
	}
	return name
}

func (r *reader) statement() Statement {
	for r.Accept("SET", "STATEMENT") {
		r.SkipTo("FOR")
		r.Expect("FOR")
	}
	switch {
	case r.Accept("CREATE"):
		return r.create()
	case r.Accept("ALTER"):
		return r.alter()
	case r.Accept("DROP"):
		return r.drop()
	case r.Accept("RENAME"):
		return r.rename()
	case r.Accept("TRUNCATE"):
		return r.truncate()
	case r.Accept("ANALYZE") && !r.Is("TABLE", "TABLES"):
		// MariaDB's ANALYZE runs the statement that it is given.
		r.SkipTo("TABLE", "TABLES", "INSERT", "REPLACE", "UPDATE", "DELETE", "SELECT")
		if r.Is("TABLE", "TABLES") {
			return Statement{}
		}
		return r.dml()
	case r.Done(), r.Is("TABLE", "TABLES", "GRANT", "REVOKE", "SET", "FLUSH", "OPTIMIZE", "REPAIR", "INSTALL", "UNINSTALL",
		"BEGIN", "START", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "XA"):
		return Statement{WritesUnknown: r.Failure() != ""}
	default:
		return r.dml()
	}
}

func (r *reader) create() Statement {
	replace := r.Accept("OR", "REPLACE")
	switch {
	case r.Accept("TABLE"):
		return r.createTable(replace)
	case r.Accept("TEMPORARY", "TABLE"), r.Accept("TEMPORARY", "SEQUENCE"):
		return r.temporaryTables(true)
	case r.Accept("SEQUENCE"):
		return r.createSequence(replace)
	case r.AcceptAny("DATABASE", "SCHEMA"):
		return r.createDatabase(replace)
	}
	for r.AcceptAny("ONLINE", "OFFLINE", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR") {
		continue
	}
	if !r.Accept("INDEX") {
		return Statement{}
	}
	r.SkipTo("ON")
	r.Expect("ON")
	return r.aboutTable(change.CreateIndex)
}

func (r *reader) alter() Statement {
	for r.AcceptAny("ONLINE", "OFFLINE", "IGNORE") {
		continue
	}
	switch {
	case r.Accept("TABLE"):
		return r.alterTable()
	case r.AcceptAny("DATABASE", "SCHEMA"):
		return r.alterDatabase()
	default:
		return Statement{}
	}
}

func (r *reader) drop() Statement {
	r.AcceptAny("ONLINE", "OFFLINE")
	switch {
	case r.AcceptAny("TABLE", "TABLES"):
		return r.dropTables(false)
	case r.Accept("TEMPORARY", "TABLE"), r.Accept("TEMPORARY", "SEQUENCE"):
		return r.temporaryTables(false)
	case r.Accept("VIEW"):
		return r.dropViews()
	case r.Accept("SEQUENCE"):
		return r.dropTables(true)
	case r.AcceptAny("DATABASE", "SCHEMA"):
		return r.dropDatabase()
	case r.Accept("INDEX"):
		return r.dropIndex()
	default:
		return Statement{}
	}
}

func (r *reader) truncate() Statement {
	r.Accept("TABLE")
	return r.aboutTable(change.TruncateTable)
}

// aboutTable reads the table of a statement that leaves its definition alone.
func (r *reader) aboutTable(kind change.Kind) Statement {
	name := r.tableName()
	if r.Failure() != "" {
		return Statement{WritesUnknown: kind == change.TruncateTable}
	}
	return Statement{Kind: kind, Tables: []change.TableName{name}}
}

func (r *reader) tableNames() []change.TableName {
	var names []change.TableName
	for more := true; more; more = r.Accept(",") {
		names = append(names, r.tableName())
	}
	return names
}

func (r *reader) tableName() change.TableName {
	r.Accept(".") // an old way to say "in the default database"
	name := change.TableName{Database: r.database, Table: r.dialect.fold(r.Name())}
	if r.Accept(".") {
		name = change.TableName{Database: name.Table, Table: r.dialect.fold(r.Name())}
	}
	return name
}

// skipLockWait passes MariaDB's WAIT n or NOWAIT after a table's name.
func (r *reader) skipLockWait() {
	if r.Accept("WAIT") {
		r.SkipNumber()
	}
	r.Accept("NOWAIT")
}

// expectEnd fails if anything is left.
func (r *reader) expectEnd() {
	if !r.Done() {
		r.Fail("a clause is not known")
	}
}

// unreadable is for DDL that failed before it named what it is about.
func (r *reader) unreadable() Statement {
	return Statement{ReshapesUnknown: true, effect: lossOfAll(r.reason())}
}

// reason explains a failure for Table.Unknown.
func (r *reader) reason() string { return "cannot read its DDL: " + r.Failure() }

// lossOfAll gives up every definition, for the reason that it holds.
type lossOfAll string

func (reason lossOfAll) apply(d *draft) {
	for name := range d.base.Tables {
		d.setTable(name, unknown(string(reason)))
	}
	for name := range d.base.Databases {
		d.setDatabase(name, &Database{})
	}
}

func (lossOfAll) reshapes() ([]change.TableName, []string) { return nil, nil }
