// Package alteration says what the statement of a DDL message does, to those
// who read topics. None of the statement's own text is in it.
package alteration

import (
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// Reader understands the statement of a message about the subject. A message
// does not say in which database the statement ran, so the pins help to tell.
type Reader func(sql string, subject change.TableName, pins change.Pins) Statement

// Message reads a message's statement. The result is zero for rows, and for DDL whose kind says all that it does.
func (read Reader) Message(m *message.Message, pins change.Pins) Statement {
	if !m.Kind.IsDDL() || m.Kind == change.TruncateTable || m.Kind == change.DropTable || m.Kind == change.DropDatabase {
		return Statement{}
	}
	return read(m.SQL, m.Table, pins)
}

// Statement is a CREATE, ALTER or RENAME.
type Statement struct {
	// Creates marks CREATE TABLE, and Replaces MariaDB's CREATE OR REPLACE.
	Creates, Replaces, IfAbsent bool
	// Like is the table whose definition a new one takes.
	Like    change.TableName
	Clauses []Clause
	// Renames are in the order in which they happen.
	Renames []Rename
	// Unread, if set, says why the statement may do more than the other fields tell.
	Unread string
}

// Rename is one table's change of name.
type Rename struct{ From, To change.TableName }

// Clause is a part of a table's definition, or a change to one.
type Clause struct {
	Action Action
	// Name is the column, index or constraint. NewName is the same unless it is renamed.
	Name, NewName string
	// Type is a column's, in lower case, if the clause gives one.
	Type string
	// SQL is the clause written afresh, of known keywords and of names and strings
	// that were quoted here. It is empty for a generated column or another expression.
	SQL string
	// Unrepeatable says that the value which existing rows get depends on the session or the moment.
	Unrepeatable bool
}

// Action is what a clause does.
type Action uint8

// The actions. The SQL of those that add leaves out the word ADD.
const (
	AddColumn Action = iota + 1
	ChangeColumn
	DropColumn
	AddIndex
	RenameIndex
	DropIndex
	DropConstraint
	SetDefault
	SetOption
	ConvertText
)

// Primary is the name of every primary key.
const Primary = "PRIMARY"

// Origin returns the name that a table had before the statement, given the one that it has
// after. It is zero if the statement leaves no table of that name.
func (s Statement) Origin(name change.TableName) change.TableName {
	for _, rename := range slices.Backward(s.Renames) {
		switch name {
		case rename.To:
			name = rename.From
		case rename.From:
			return change.TableName{}
		}
	}
	return name
}
