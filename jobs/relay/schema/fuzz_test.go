package schema

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
)

func FuzzReadAndApply(f *testing.F) {
	paths, err := filepath.Glob("../../../tests/schema/testdata/*.sql")
	if err != nil || len(paths) == 0 {
		f.Fatalf("no corpus: %v", err)
	}
	statuses := [][]byte{nil, statusVars(scan.ANSIQuotes|scan.NoBackslashEscapes, gbk, varInvoker, 1, 'u', 1, 'h')}
	for _, path := range paths {
		corpus, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for i, text := range strings.Split(string(corpus), ";\n") {
			f.Add([]byte(text), statuses[i%2], uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, text, status []byte, bits uint8) {
		dialect := []Dialect{mysql84, mariaDB}[bits>>1&1]
		st := dialect.Read(Query{Database: "d", Text: text, Status: status, ThreadSpecific: bits&0x1c == 0x1c, Failed: bits&0xe0 == 0xe0})
		populated().Apply(populated().Settle(st, answers(bits%5)))
		if !utf8.ValidString(st.SQL) || st.Kind == 0 && st.SQL != "" {
			t.Fatalf("kind %d is published as %q", st.Kind, st.SQL)
		}
		s := populated()
		before := maps.Clone(s.Tables)
		tables, databases := st.Reshapes()
		for name, table := range s.Apply(st).Tables {
			announced := st.ReshapesUnknown || slices.Contains(tables, name) || slices.Contains(databases, name.Database)
			if old := before[name]; !announced && old != nil && !reflect.DeepEqual(old, table) {
				t.Fatalf("%s changed, but Reshapes does not say so", name)
			}
			checkConsistent(t, table)
		}
		if !reflect.DeepEqual(before, populated().Tables) {
			t.Fatal("a table was changed in place")
		}
	})
}

// answers gives one answer about every table.
type answers Presence

func (a answers) Presence(change.TableName) Presence { return Presence(a) }
func (answers) Table(name change.TableName) *Table   { return populated().Tables[name] }
func (answers) Database(string) *Database            { return &Database{Charset: "gbk"} }
func (answers) Unchanged(change.TableName) bool      { return true }
func (answers) Temporaries() []Temporary             { return nil }
func (answers) Wants(change.TableName) bool          { return true }

func populated() *Schema {
	s := newSchema()
	for _, text := range []string{
		"CREATE TABLE t (a int, b text, c enum('x'), PRIMARY KEY (a, c))",
		"CREATE TABLE u (id int KEY, s date, e date, PERIOD FOR p (s, e)) WITH SYSTEM VERSIONING",
		"CREATE TABLE keyless (my_row_id bigint unsigned AUTO_INCREMENT INVISIBLE KEY, a int)",
	} {
		s.Apply(mysql84.Read(query(text)))
	}
	return s
}

func checkConsistent(t *testing.T, table *Table) {
	t.Helper()
	if table == nil {
		return
	}
	if (table.Unknown == "") == (len(table.Columns) == 0) {
		t.Fatalf("neither known nor unknown: %+v", table)
	}
	for _, name := range table.PrimaryKey {
		if !slices.ContainsFunc(table.Columns, func(c change.Column) bool { return c.Name == name }) {
			t.Fatalf("the key's %q is no column of %+v", name, table)
		}
	}
	for _, c := range table.Columns {
		if !utf8.ValidString(c.Name + c.FullType + strings.Join(c.Labels, " ")) {
			t.Fatalf("not UTF-8: %+v", c)
		}
	}
}
