// Package formats holds the message formats to their real consumers, and to the programs whose formats they are.
package formats

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	assert.NoError(t, err)
	return string(text)
}

func manual(t *testing.T) string { return readFile(t, "../../docs/formats.md") }

func newFixture(t *testing.T, mysql *rig.MySQL, database, messages string) *fixture.Pipeline {
	t.Helper()
	f := fixture.With(t, fixture.Options{MySQL: mysql, Database: database})
	f.Configure("messages: " + messages)
	t.Cleanup(func() { f.Exec("DROP DATABASE " + database) })
	return f
}

func runScript(f *fixture.Pipeline, statements ...string) {
	for _, statement := range statements {
		if strings.TrimSpace(statement) != "" {
			f.SQL.Exec(statement)
		}
	}
}

// throughJava gives a class of testdata the records' values, one to a line in base64, and returns the lines that it writes.
func throughJava(t *testing.T, jars, class string, records []rig.Record, args ...string) []string {
	t.Helper()
	java, err := install.Jars(t.Context(), jars)
	assert.NoError(t, err)
	java, err = java.WithClass(t.Context(), class, readFile(t, "testdata/"+class+".java"))
	assert.NoError(t, err)
	var values []byte
	for _, record := range records {
		values = append(base64.StdEncoding.AppendEncode(values, record.Value), '\n')
	}
	in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	assert.NoError(t, os.WriteFile(in, values, 0o600))
	_, err = java.Run(t.Context(), append([]string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", class, in, out}, args...)...)
	assert.NoError(t, err)
	return strings.Split(strings.TrimSuffix(readFile(t, out), "\n"), "\n")
}
