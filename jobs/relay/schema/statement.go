package schema

import (
	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

// Dialect describes the server that wrote a binlog.
type Dialect struct {
	MariaDB bool
	Version int // such as 80402 or 101114
	// LowerCaseNames is set if lower_case_table_names is not 0. Names of
	// databases and tables are then returned in lower case.
	LowerCaseNames bool
	// Alibaba is set for Alibaba Cloud's MySQL, which gives a table without a primary key a hidden one.
	Alibaba bool
}

// MayOmitGenerated reports whether updates and deletes may be logged without their generated
// columns, even under binlog_row_image=FULL. MariaDB 11.8.9 does that, and 10.11 does not.
func (d Dialect) MayOmitGenerated() bool { return d.MariaDB && d.Version >= 11_00_00 }

// Query is a query event of the binlog.
type Query struct {
	// Database is the session's default database.
	Database string
	// Text is the statement, in the client's character set.
	Text []byte
	// Status holds the status variables. Empty means UTF-8 and no sql_mode.
	Status []byte
	// ThreadSpecific is the header's LOG_EVENT_THREAD_SPECIFIC_F. It is the
	// only sign that an ALTER or RENAME was of a temporary table, which
	// sessions in statement format log like any other.
	ThreadSpecific bool
	// Failed says that the event has an error code, so the statement did only a part of its work.
	Failed    bool
	ErrorCode uint16
	Session   Session
	// InTransaction says that BEGIN came first, as for a CREATE TABLE that selects.
	InTransaction bool
}

// Statement is what a query event means to the relay.
type Statement struct {
	// Kind classes table DDL and DROP DATABASE as Canal does. It is 0 for all
	// that is not published.
	Kind change.Kind
	// SQL is the statement in UTF-8 with passwords blanked out. It is set only
	// with Kind, so the text of an account statement can never leak.
	SQL string
	// Database is set for DropDatabase.
	Database string
	// Tables are those that the statement is about, other than by renaming them.
	Tables []change.TableName
	// Renames are in the order in which they happen.
	Renames []Rename
	// Writes are the tables or views that DML logged as a statement names as
	// its targets. Triggers and functions may write to others.
	Writes []change.TableName
	// WritesUnknown is set if the statement may change rows but names no
	// target, or could not be read.
	WritesUnknown bool
	// ReshapesUnknown is set for DDL in which not even the names could be read.
	// It may reshape anything, and Apply makes every table Unknown.
	ReshapesUnknown bool
	// Unproven are the tables for which [Schema.Settle] could not tell what a
	// failed statement did. Apply makes them Unknown.
	Unproven []change.TableName

	effect effect
	proofs proofs
	// syntax is set with SQL.
	syntax scan.Syntax
	// The rest is from the Query and the Dialect.
	session                                        Session
	errorCode                                      uint16
	threadSpecific, failed, inTransaction, mariaDB bool
}

// Rename is one table's change of name.
type Rename struct {
	From, To change.TableName
}

// Reshapes lists the tables whose definition or existence the statement may
// change, and the databases whose character set or existence it may change.
func (s Statement) Reshapes() (tables []change.TableName, databases []string) {
	if s.effect == nil {
		return nil, nil
	}
	return s.effect.reshapes()
}

// OnlyIfAbsent reports whether the statement creates a table or a database, and leaves one that exists as it is.
func (s Statement) OnlyIfAbsent() bool {
	switch effect := s.effect.(type) {
	case *creation:
		return effect.ifAbsent
	case databaseChange:
		return effect.ifAbsent
	}
	return false
}

// Read understands a query event. The statement keeps no reference to q.
//
// Of MariaDB's two-phase ALTER only the commit counts: the events that start
// one or roll it back give the zero Statement.
func (d Dialect) Read(q Query) Statement {
	status := readStatus(q.Status)
	if status.undecidedAlter {
		return Statement{}
	}
	r := d.newReader(q, status)
	st := r.statement()
	if st.Kind != 0 {
		st.SQL, st.syntax = scan.Publishable(q.Text, r.Syntax()), r.Syntax()
	}
	st.session, st.errorCode, st.mariaDB = q.Session, q.ErrorCode, d.MariaDB
	st.threadSpecific, st.failed, st.inTransaction = q.ThreadSpecific, q.Failed, q.InTransaction
	c, creates := st.effect.(*creation)
	switch {
	case creates && c.replaces && q.Failed: // it is logged because it dropped the old table
		return dropping([]change.TableName{c.table})
	case creates:
		c.copiesTemporary = c.printed && c.options.charset == "" && mayCopyTemporary(q)
	case len(st.Writes) == 1 && d.isOldEmptying(q.Text, status):
		return emptying(st.Writes[0])
	}
	return st
}
