package schema_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// step is a statement of a file in testdata. A statement ends with a semicolon
// at the end of a line, <<e9ff>> stands for raw bytes, and these comments mean:
//
//	-- on: 8.4 mariadb   the rest of the paragraph is for these servers only
//	-- refused: 1060     the next statement fails with that error
//	-- may-lose: t       the next statement may make that table unknown
//	-- writes: one.t     the next statement is logged as DML that writes there ("?": anywhere)
type step struct {
	statement string
	refusal   string
	mayLose   []string
	writes    []string
}

var rawBytes = regexp.MustCompile(`<<[0-9a-f]+>>`)

func readSteps(t *testing.T, path string, version rig.Version) []step {
	t.Helper()
	text, err := os.ReadFile(path)
	assert.NoError(t, err)
	var steps []step
	var next step
	wanted := true
	for line := range strings.Lines(rawBytes.ReplaceAllStringFunc(string(text), decodeRaw)) {
		directive, arguments, _ := strings.Cut(line, ": ")
		switch {
		case line == "\n":
			wanted = true
		case directive == "-- on":
			wanted = slices.Contains(strings.Fields(arguments), string(version))
		case !wanted:
		case directive == "-- refused":
			next.refusal = strings.TrimSpace(arguments)
		case directive == "-- may-lose":
			next.mayLose = strings.Fields(arguments)
		case directive == "-- writes":
			next.writes = strings.Fields(arguments)
		case strings.HasPrefix(line, "-- "):
		case strings.HasSuffix(line, ";\n"):
			next.statement += strings.TrimSuffix(line, ";\n")
			steps, next = append(steps, next), step{}
		default:
			next.statement += line
		}
	}
	return steps
}

func decodeRaw(marked string) string {
	raw, err := hex.DecodeString(strings.Trim(marked, "<>"))
	if err != nil {
		return marked
	}
	return string(raw)
}

func TestCorpus(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no corpus: %v", err)
	}
	onEachServer(t, func(t *testing.T, server *rig.MySQL) {
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				f := newFollower(t, server)
				for _, step := range readSteps(t, path, server.Version) {
					f.take(step)
				}
			})
		}
	})
}

func TestLowerCaseNames(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *rig.MySQL) {
		f := newFollower(t, server)
		for _, statement := range []string{
			"CREATE TABLE Orders (Id int PRIMARY KEY)",
			"ALTER TABLE ONE.ORDERS ADD Total int, RENAME Two.`ÉTÉ`",
			"INSERT INTO TWO.été VALUES (1, 2)",
			"ALTER DATABASE TWO CHARSET gbk",
			"DROP DATABASE Two",
		} {
			f.take(step{statement: statement})
		}
	}, "--lower-case-table-names=1")
}

func (f *follower) take(s step) {
	f.t.Helper()
	if err := f.run(s.statement); (err == nil) != (s.refusal == "") || !strings.Contains(fmt.Sprint(err), s.refusal) {
		f.t.Errorf("%s\ngave error %v, want %q", s.statement, err, s.refusal)
		return
	}
	for name, reason := range f.check(s.statement) {
		if !slices.Contains(s.mayLose, name.Table) {
			f.t.Errorf("%s\n%s became unknown: %s", s.statement, name, reason)
		}
	}
	var writes []string
	for _, st := range f.statements {
		if !utf8.ValidString(st.SQL) {
			f.t.Errorf("%s\nis published as invalid UTF-8", s.statement)
		}
		for _, name := range st.Writes {
			writes = append(writes, name.String())
		}
		if st.WritesUnknown {
			writes = append(writes, "?")
		}
		reshaped, _ := st.Reshapes()
		for _, name := range reshaped {
			if table := f.schema.Tables[name]; table != nil && !slices.Contains(s.mayLose, name.Table) {
				f.witness.checkLabels(s.statement, name, table)
			}
		}
	}
	if !slices.Equal(writes, s.writes) {
		f.t.Errorf("%s\nwrites %q, want %q", s.statement, writes, s.writes)
	}
}
