// Package plain reads the DDL that messages carry, and writes its plain forms afresh for apply and verify.
// Package schema reads the same statements for the relay, but keeps only what decoding rows needs.
package plain

import (
	"strings"

	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/alteration"
	"binrelay/shared/change"
)

// syntax runs every versioned comment, since a server unmarks those that it skipped before it logs them.
var syntax = scan.Syntax{Version: 999999, Charset: "utf8mb4"}

type reader struct {
	scan.Scanner
	alteration.Statement
	table change.TableName
}

// Read is an alteration.Reader.
func Read(sql string, subject change.TableName, pins change.Pins) alteration.Statement {
	r := &reader{Scanner: scan.New([]byte(sql), syntax)}
	r.statement()
	if !r.Done() || strings.Contains(sql, "/*M!") {
		r.Fail("a clause is not known")
	}
	r.Unread = r.Failure()
	r.qualify(subject, pins)
	return r.Statement
}

func (r *reader) statement() {
	switch {
	case r.Accept("CREATE"):
		r.Replaces = r.Accept("OR", "REPLACE")
		if r.Creates = r.Accept("TABLE"); r.Creates {
			r.createTable()
		} else {
			r.createIndex()
		}
	case r.Accept("ALTER", "TABLE"), r.Accept("ALTER", "ONLINE", "TABLE"):
		r.Accept("IF", "EXISTS")
		r.table = r.tableName()
		for !r.Done() {
			r.alterClause()
			r.Accept(",")
		}
	case r.Accept("RENAME", "TABLE"), r.Accept("RENAME", "TABLES"):
		r.Accept("IF", "EXISTS")
		for more := true; more; more = r.Accept(",") {
			from := r.tableName()
			r.Expect("TO")
			r.Renames = append(r.Renames, alteration.Rename{From: from, To: r.tableName()})
		}
	case r.Accept("DROP", "INDEX"):
		r.drop(alteration.DropIndex, "DROP INDEX ")
		r.SkipTo()
	default:
		r.Fail("the statement is not known")
	}
}

func (r *reader) createTable() {
	r.IfAbsent = r.Accept("IF", "NOT", "EXISTS")
	r.table = r.tableName()
	if r.Accept("LIKE") || r.Accept("(", "LIKE") {
		r.Like = r.tableName()
		r.Accept(")")
		return
	}
	r.Expect("(")
	r.members()
	for !r.Done() && !r.Accept("START", "TRANSACTION") {
		if r.Is("PARTITION") {
			r.SkipTo() // where rows are kept changes none of them
			return
		}
		r.option()
		r.Accept(",")
	}
}

func (r *reader) members() {
	for more := true; more; more = r.Accept(",") {
		r.member()
	}
	r.Expect(")")
}

func (r *reader) tableName() change.TableName {
	name := change.TableName{Table: r.Name()}
	if r.Accept(".") {
		name = change.TableName{Database: name.Table, Table: r.Name()}
	}
	return name
}

// qualify writes the names of tables as the binlog does.
func (r *reader) qualify(subject change.TableName, pins change.Pins) {
	database := r.defaultDatabase(subject, pins)
	known := func(name change.TableName) bool {
		_, pinned := pins[name]
		return pinned || name == subject
	}
	complete := func(name *change.TableName) {
		if name.Database == "" && name.Table != "" {
			name.Database = database
		}
		folded := change.TableName{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
		if !known(*name) && known(folded) {
			*name = folded // the server has lower_case_table_names
		}
	}
	complete(&r.Like)
	for i := range r.Renames {
		complete(&r.Renames[i].From)
		complete(&r.Renames[i].To)
	}
}

func (r *reader) defaultDatabase(subject change.TableName, pins change.Pins) string {
	isSubject := func(name change.TableName) bool {
		return name.Database == "" && strings.EqualFold(name.Table, subject.Table)
	}
	bare, other := r.Like, r.table
	if len(r.Renames) > 0 {
		bare, other = change.TableName{}, change.TableName{}
	}
	for _, rename := range r.Renames {
		if isSubject(rename.To) {
			return subject.Database
		}
		if rename.From.Database == "" && bare.Table == "" {
			bare, other = rename.From, rename.To
		}
	}
	if bare.Database != "" || bare.Table == "" || isSubject(other) {
		return subject.Database
	}
	database, candidates := subject.Database, 0
	for name := range pins {
		if name.Table == bare.Table && name.Database != "" && name != other {
			database = name.Database
			candidates++
		}
	}
	if candidates > 1 {
		r.Unread = "it names a table without its database, and several have one of that name"
		return ""
	}
	return database
}
