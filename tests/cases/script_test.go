package cases

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// script is a file of testdata. README.md describes its form.
type script struct {
	name       string
	flags      []string
	needs      string
	mayStop    string
	statements []statement
}

type statement struct {
	connection string
	sql        string
}

var (
	headerLine    = regexp.MustCompile(`(?m)^-- (server|needs|may-stop): *(.*)$`)
	commentLine   = regexp.MustCompile(`(?m)^--.*\n`)
	statementEnd  = regexp.MustCompile(`(?m);[ \t]*$`)
	connectionTag = regexp.MustCompile(`(?s)^(?:/\* connection (\w+) \*/\s*)?(.*)$`)
	validNeeds    = regexp.MustCompile(`^(|mariadb|mariadb>=11\.8|mysql((>=|<)\d\.\d)?)$`)

	writesRows = regexp.MustCompile(`(?i)^((insert|replace|update|delete)\b|create\s+(or\s+replace\s+)?table\b[^;]*\bselect\b)`)
	definition = regexp.MustCompile(`(?is)^(/\*.*?\*/\s*|/\*M?!\d*\s*|set\s+statement\b.*?\bfor\s+)*(create|alter|drop|rename|truncate)\b`)
)

func readScripts(t *testing.T) []script {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases (error: %v)", err)
	}
	scripts := make([]script, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		assert.NoError(t, err)
		scripts[i] = parseScript(strings.TrimSuffix(filepath.Base(path), ".sql"), string(text))
		if !validNeeds.MatchString(scripts[i].needs) || scripts[i].firstWrite() < 0 {
			t.Fatalf("%s: a case must write a row, and may need only mysql, mysql>=X.Y, mysql<X.Y, mariadb or mariadb>=11.8", path)
		}
	}
	return scripts
}

func parseScript(name, text string) script {
	header := map[string]string{}
	for _, match := range headerLine.FindAllStringSubmatch(text, -1) {
		header[match[1]] = strings.TrimSpace(match[2])
	}
	s := script{name: name, flags: strings.Fields(header["server"]), needs: header["needs"], mayStop: header["may-stop"]}
	for _, piece := range statementEnd.Split(commentLine.ReplaceAllString(text, ""), -1) {
		if match := connectionTag.FindStringSubmatch(strings.TrimSpace(piece)); match[2] != "" {
			s.statements = append(s.statements, statement{connection: match[1], sql: match[2]})
		}
	}
	return s
}

func (s script) runsOn(version rig.Version) bool {
	if limit, bounded := strings.CutPrefix(s.needs, "mysql<"); bounded {
		return !version.IsMariaDB() && string(version) < limit
	}
	if s.needs == "mariadb>=11.8" {
		return version == rig.MariaDB118
	}
	flavor, oldest, _ := strings.Cut(s.needs, ">=")
	return flavor == "" || (flavor == "mariadb") == version.IsMariaDB() && string(version) >= oldest
}

func (s script) firstWrite() int {
	return slices.IndexFunc(s.statements, func(st statement) bool { return writesRows.MatchString(st.sql) })
}

// isDDL reports whether the rows that the statement changes stay out of the binlog.
func (st statement) isDDL() bool {
	return definition.MatchString(st.sql) && !writesRows.MatchString(st.sql)
}
