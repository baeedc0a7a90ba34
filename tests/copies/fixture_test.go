// Package copies_test proves `binrelay verify` and `binrelay apply` on real servers.
package copies_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"binrelay/jobs/verify"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// copied is a pipeline over one database of its own, whose source, processes and target are in three time zones.
type copied struct {
	*fixture.Pipeline
	// target is nil until withTarget.
	target *rig.Session
}

func onFirstVersion(t *testing.T, settings string) *copied {
	return newCopied(t, rig.Versions()[0], settings)
}

func onEachVersion(t *testing.T, settings string, test func(*copied)) {
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) { test(newCopied(t, version, settings)) })
}

func newCopied(t testing.TB, version rig.Version, settings string) *copied {
	s := &copied{Pipeline: fixture.On(t, rig.SharedMySQL(t, version, "--default-time-zone=+08:00"))}
	s.Env = []string{"TZ=America/Sao_Paulo"}
	s.Configure(settings)
	s.Exec(sessionSettings)
	return s
}

const sessionSettings = "SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'"

func (s *copied) session(server *rig.MySQL) *rig.Session {
	session := server.Session(s.T)
	session.Exec(sessionSettings)
	return session
}

// unlogged changes the source behind the relay's back.
func (s *copied) unlogged(statements ...string) {
	s.T.Helper()
	s.Exec(slices.Concat([]string{"SET sql_log_bin = 0"}, statements, []string{"SET sql_log_bin = 1"})...)
}

func (s *copied) start() *copied {
	s.Relay = s.Start()
	return s
}

// fill inserts the rows from..to, whose values the format makes of each one's number.
func (s *copied) fill(table string, from, to int, format string) {
	s.T.Helper()
	var rows []string
	for i := from; i <= to; i++ {
		rows = append(rows, "("+strings.ReplaceAll(format, "#", fmt.Sprint(i))+")")
	}
	s.Exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ","))
}

// churn runs the statements at random, with # and @ as numbers from 1 to most, until stop is called.
func (s *copied) churn(most int, statements ...string) (stop func()) {
	session, random, done := s.session(s.MySQL), rand.New(rand.NewPCG(1, 2)), make(chan struct{})
	session.Exec("USE " + s.DB)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			numbers := strings.NewReplacer("#", fmt.Sprint(1+random.IntN(most)), "@", fmt.Sprint(1+random.IntN(most)))
			if err := session.Try(numbers.Replace(statements[random.IntN(len(statements))])); err != nil {
				s.T.Error(err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); running.Wait() })
	s.T.Cleanup(stop)
	return stop
}

// verify checks the exit status, and returns the reports by table.
func (s *copied) verify(status int, args ...string) map[string]verify.Report {
	s.T.Helper()
	result := s.Call(append([]string{"verify", "--json", s.DB + `\..*`}, args...)...)
	var list []verify.Report
	if err := json.Unmarshal([]byte(result.Stdout), &list); err != nil || result.Code != status || len(list) == 0 {
		s.T.Fatalf("verify exited %d, want %d:\n%.3000s%s", result.Code, status, result.Stdout, result.Stderr)
	}
	reports := map[string]verify.Report{}
	for _, report := range list {
		reports[report.Table] = report
	}
	return reports
}

func (s *copied) targetServer() *rig.MySQL {
	return rig.SharedMySQL(s.T, s.MySQL.Version, "--default-time-zone=-03:30", "--sql-mode=TRADITIONAL,ANSI_QUOTES,NO_BACKSLASH_ESCAPES")
}

// withTarget maps the database to the one named copy_<database> on a second server, and then takes the settings.
func (s *copied) withTarget(settings string) *copied {
	s.target = s.session(s.targetServer())
	s.target.Exec("CREATE DATABASE copy_" + s.DB)
	s.target.Exec("USE copy_" + s.DB)
	s.Configure(fmt.Sprintf(`apply: {address: %q, tables: [{from: '%s\..*', to: 'copy_{database}.{table}'}]}`, s.targetServer().Addr, s.DB))
	s.Configure(settings)
	return s
}

// apply applies all that is committed, checks the exit status and returns the log.
func (s *copied) apply(status int) string {
	s.T.Helper()
	s.CatchUp(s.Relay)
	return s.WantExit(status, "apply", "--once").Stderr
}

// contents spells every row with all its digits and bytes, and TIMESTAMP in UTC.
func contents(session *rig.Session, table string) (rows []string) {
	var selectors []string
	for _, column := range session.Query("SHOW COLUMNS FROM " + table) {
		selector := "`" + strings.ReplaceAll(column[0].String, "`", "``") + "`"
		if kind := column[1].String; strings.HasPrefix(kind, "float") || strings.HasPrefix(kind, "enum") {
			selector = fmt.Sprintf("CONCAT(%[1]s, ' ', %[1]s + 0e0)", selector)
		}
		selectors = append(selectors, selector)
	}
	for _, row := range session.Query("SELECT " + strings.Join(selectors, ", ") + " FROM " + table) {
		rows = append(rows, spell(row))
	}
	slices.Sort(rows)
	return rows
}

func spell(row []sql.NullString) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		if cells[i] = "NULL"; cell.Valid {
			cells[i] = fmt.Sprintf("%q", cell.String)
		}
	}
	return strings.Join(cells, " ")
}

func (s *copied) wantEqual(tables ...string) {
	s.T.Helper()
	for _, table := range tables {
		source, target := contents(s.SQL, table), contents(s.target, table)
		if len(source) == 0 || len(source) != len(target) {
			s.T.Fatalf("%s has %d rows in the source and %d in the target", table, len(source), len(target))
		}
		for i := range source {
			if source[i] != target[i] {
				s.T.Fatalf("%s differs:\nsource %s\ntarget %s", table, source[i], target[i])
			}
		}
	}
}

func (s *copied) wantInTarget(query string, want ...string) {
	s.T.Helper()
	var got []string
	for _, row := range s.target.Query(query) {
		got = append(got, strings.ReplaceAll(spell(row), `"`, ""))
	}
	if !slices.Equal(got, want) {
		s.T.Errorf("%s gives %q, want %q", query, got, want)
	}
}
