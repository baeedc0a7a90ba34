// Package schema_test runs DDL on real servers, follows it through their
// binlogs, and compares the result with information_schema.
package schema_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// onEachServer runs the servers side by side. The tests of one server take
// turns, so whatever its binlog gains is the running test's.
func onEachServer(t *testing.T, test func(t *testing.T, server *rig.MySQL), flags ...string) {
	t.Helper()
	flags = append(flags, "--binlog-row-metadata=FULL")
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, rig.SharedMySQL(t, version, flags...))
		})
	}
}

// follower tracks the databases one and two as the relay would, and checks
// itself against the server.
type follower struct {
	t       *testing.T
	author  *rig.Session
	witness witness
	dialect schema.Dialect
	schema  schema.Schema
	binlog  *os.File
	parser  *replication.BinlogParser
	// statements are those that the last run found in the binlog.
	statements    []schema.Statement
	inTransaction bool
}

func newFollower(t *testing.T, server *rig.MySQL) *follower {
	t.Helper()
	f := &follower{t: t, author: server.Session(t), witness: newWitness(t, server), parser: replication.NewBinlogParser()}
	f.dialect = f.witness.dialect()
	if f.dialect.MariaDB {
		f.parser.SetFlavor(mysql.MariaDBFlavor)
	}
	f.author.Exec("DROP DATABASE IF EXISTS one")
	f.author.Exec("DROP DATABASE IF EXISTS two")
	f.author.Exec("FLUSH BINARY LOGS")
	logs := f.author.Query("SHOW BINARY LOGS")
	var err error
	if f.binlog, err = os.Open(filepath.Join(server.BinlogDir(), logs[len(logs)-1][0].String)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.binlog.Close() })
	if _, err := f.binlog.Read(make([]byte, len(replication.BinLogFileHeader))); err != nil {
		t.Fatal(err)
	}
	for _, statement := range []string{"CREATE DATABASE one", "CREATE DATABASE two CHARSET latin1", "USE one"} {
		assert.NoError(t, f.run(statement))
	}
	return f
}

// run executes a statement, applies what the server logged for it, and returns
// the server's refusal, if any. The binlog is written before the server answers.
func (f *follower) run(statement string) error {
	f.t.Helper()
	refusal := f.author.Try(statement)
	f.statements = nil
	for done := false; !done; {
		var err error
		if done, err = f.parser.ParseSingleEvent(f.binlog, f.handle); err != nil {
			f.t.Fatalf("%s\n%v", statement, err)
		}
	}
	return refusal
}

func (f *follower) handle(event *replication.BinlogEvent) error {
	switch e := event.Event.(type) {
	case *replication.MariadbGTIDEvent:
		f.inTransaction = !e.IsStandalone()
		return nil
	case *replication.GTIDEvent:
		f.inTransaction = false
		return nil
	case *replication.QueryEvent:
		f.inTransaction = f.inTransaction || string(e.Query) == "BEGIN"
		return f.apply(f.schema.Settle(f.dialect.Read(schema.Query{
			Database: string(e.Schema), Text: e.Query, Status: e.StatusVars, Failed: e.ErrorCode != 0, ErrorCode: e.ErrorCode,
			InTransaction:  f.inTransaction,
			ThreadSpecific: event.Header.Flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0,
		}), hindsight{f.witness}))
	case *replication.TableMapEvent:
		return f.checkRowImage(e)
	default:
		return nil
	}
}

// apply stores each change as JSON, as the catalog does, and holds Reshapes to
// its promise.
func (f *follower) apply(st schema.Statement) error {
	f.statements = append(f.statements, st)
	tables, databases := st.Reshapes()
	for name, table := range f.schema.Apply(st).Tables {
		if !slices.Contains(tables, name) && !slices.Contains(databases, name.Database) {
			return fmt.Errorf("%s changed, but Reshapes gave %v and %v", name, tables, databases)
		}
		stored, err := json.Marshal(table)
		if err != nil {
			return err
		}
		var loaded *schema.Table
		if err := json.Unmarshal(stored, &loaded); err != nil || !reflect.DeepEqual(loaded, table) {
			return fmt.Errorf("%s does not survive being stored as %s", name, stored)
		}
	}
	return nil
}

// checkRowImage allows for hidden columns at the end. MySQL 5.7 logs no names.
func (f *follower) checkRowImage(e *replication.TableMapEvent) error {
	table := f.schema.Tables[change.TableName{Database: string(e.Schema), Table: string(e.Table)}]
	if table == nil {
		return fmt.Errorf("rows of %s.%s, which is not tracked", e.Schema, e.Table)
	}
	logged := e.ColumnNameString()
	for i, column := range table.Columns {
		if logged != nil && (i >= len(logged) || logged[i] != column.Name) {
			return fmt.Errorf("rows have the columns %q, and %s is not number %d", logged, column.Name, i)
		}
	}
	return nil
}

// check compares everything tracked with the server. Tables that became unknown
// are read from the server, and returned with the reason.
func (f *follower) check(statement string) (unknown map[change.TableName]string) {
	f.t.Helper()
	databases, tables := f.witness.databases(), f.witness.tables()
	if !maps.EqualFunc(f.schema.Databases, databases, func(a, b *schema.Database) bool { return a.Charset == b.Charset }) {
		f.t.Fatalf("%s\ndatabases:\n got %s\nwant %s", statement, asJSON(f.schema.Databases), asJSON(databases))
	}
	got, want := sortedNames(f.schema.Tables), sortedNames(tables)
	if !slices.Equal(got, want) {
		f.t.Fatalf("%s\ntables:\n got %v\nwant %v", statement, got, want)
	}
	unknown = map[change.TableName]string{}
	for name, want := range tables {
		shown := f.witness.showCreate(name)
		read, err := f.dialect.ReadCreateTable(shown)
		if err != nil {
			f.t.Fatalf("%s\n%v", shown, err)
		}
		if problem := difference(read, want); problem != "" {
			f.t.Fatalf("ReadCreateTable of %s\n%s", shown, problem)
		}
		if reason := f.schema.Tables[name].Unknown; reason != "" {
			unknown[name], f.schema.Tables[name] = reason, read
		} else if len(f.schema.Tables[name].DoubtfulLabels) > 0 && difference(f.schema.Tables[name], want) != "" {
			unknown[name], f.schema.Tables[name] = "its labels are in doubt", read
		} else if f.schema.Tables[name].Charset == "" && !want.Sequence {
			unknown[name], f.schema.Tables[name].Charset = "it inherits an unknown character set", read.Charset
		}
		if problem := difference(f.schema.Tables[name], want); problem != "" {
			f.t.Errorf("%s\n%s: %s", statement, name, problem)
			f.schema.Tables[name] = read
		}
	}
	return unknown
}

func sortedNames(tables map[change.TableName]*schema.Table) []change.TableName {
	return slices.SortedFunc(maps.Keys(tables), change.TableName.Compare)
}

func asJSON[V map[string]*schema.Database | change.Column](value V) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// difference compares what information_schema shows, which leaves out labels
// and MariaDB's implicit columns.
func difference(got, want *schema.Table) string {
	columns, key := got.Columns, got.PrimaryKey
	if got.Versioning != nil && got.Versioning.Implicit {
		columns = columns[:len(columns)-2]
		key = slices.DeleteFunc(slices.Clone(key), func(name string) bool { return name == "row_end" })
	}
	for i, column := range columns[:min(len(columns), len(want.Columns))] {
		if column.Labels = nil; !reflect.DeepEqual(column, want.Columns[i]) {
			return fmt.Sprintf("column %d:\n got %s\nwant %s", i, asJSON(column), asJSON(want.Columns[i]))
		}
	}
	charset := got.Charset
	if want.Sequence {
		charset = want.Charset // SHOW CREATE TABLE leaves it out
	}
	const format = "%d columns, key %q, charset %q, sequence %t, versioned %t"
	gotRest := fmt.Sprintf(format, len(columns), key, charset, got.Sequence, got.Versioning != nil)
	wantRest := fmt.Sprintf(format, len(want.Columns), want.PrimaryKey, want.Charset, want.Sequence, want.Versioning != nil)
	if gotRest != wantRest {
		return fmt.Sprintf("\n got %s\nwant %s", gotRest, wantRest)
	}
	return ""
}
