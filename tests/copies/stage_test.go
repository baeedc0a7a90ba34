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
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// stage is a pipeline over one database of its own, whose source, processes and target are in three time zones.
type stage struct {
	*rig.Pipeline
	t       testing.TB
	version rig.Version
	db      string
	server  *rig.MySQL
	source  *rig.Session
	relay   *rig.Process
	// target is nil until withTarget.
	target *rig.Session
}

func onFirstVersion(t *testing.T, settings string) *stage {
	return newStage(t, rig.Versions()[0], settings)
}

func onEachVersion(t *testing.T, settings string, test func(*stage)) {
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) { test(newStage(t, version, settings)) })
	}
}

func newStage(t testing.TB, version rig.Version, settings string) *stage {
	s := &stage{t: t, version: version, db: rig.Unique("d"), server: rig.SharedMySQL(t, version, "--default-time-zone=+08:00")}
	s.Pipeline = rig.NewPipeline(t, s.server, rig.SharedKafka(t), rig.SharedRedis(t))
	s.Env = []string{"TZ=America/Sao_Paulo"}
	s.Configure(fmt.Sprintf(`tables: {include: ['%s\..*']}`, s.db))
	s.Configure(strings.ReplaceAll(settings, "DB", s.db))
	s.source = s.session(s.server)
	s.exec("CREATE DATABASE "+s.db, "USE "+s.db)
	return s
}

func (s *stage) session(server *rig.MySQL) *rig.Session {
	session := server.Session(s.t)
	session.Exec("SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'")
	return session
}

func (s *stage) exec(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		s.source.Exec(statement)
	}
}

// unlogged changes the source behind the relay's back.
func (s *stage) unlogged(statements ...string) {
	s.t.Helper()
	s.exec(slices.Concat([]string{"SET sql_log_bin = 0"}, statements, []string{"SET sql_log_bin = 1"})...)
}

func (s *stage) start() *stage {
	s.relay = s.Start()
	return s
}

// fill inserts the rows from..to, whose values the format makes of each one's number.
func (s *stage) fill(table string, from, to int, format string) {
	s.t.Helper()
	var rows []string
	for i := from; i <= to; i++ {
		rows = append(rows, "("+strings.ReplaceAll(format, "#", fmt.Sprint(i))+")")
	}
	s.exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ","))
}

// churn runs the statements at random, with # and @ as numbers from 1 to most, until stop is called.
func (s *stage) churn(most int, statements ...string) (stop func()) {
	session, random, done := s.session(s.server), rand.New(rand.NewPCG(1, 2)), make(chan struct{})
	session.Exec("USE " + s.db)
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
				s.t.Error(err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); running.Wait() })
	s.t.Cleanup(stop)
	return stop
}

// verify checks the exit status, and returns the reports by table.
func (s *stage) verify(status int, args ...string) map[string]verify.Report {
	s.t.Helper()
	result := s.Call(append([]string{"verify", "--json", s.db + `\..*`}, args...)...)
	var list []verify.Report
	if err := json.Unmarshal([]byte(result.Stdout), &list); err != nil || result.Code != status || len(list) == 0 {
		s.t.Fatalf("verify exited %d, want %d:\n%.3000s%s", result.Code, status, result.Stdout, result.Stderr)
	}
	reports := map[string]verify.Report{}
	for _, report := range list {
		reports[report.Table] = report
	}
	return reports
}

func (s *stage) wantText(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (s *stage) targetServer() *rig.MySQL {
	return rig.SharedMySQL(s.t, s.version, "--default-time-zone=-03:30", "--sql-mode=TRADITIONAL,ANSI_QUOTES,NO_BACKSLASH_ESCAPES")
}

// withTarget maps the database to the one named copy_<database> on a second server, and then takes the settings.
func (s *stage) withTarget(settings string) *stage {
	s.target = s.session(s.targetServer())
	s.target.Exec("CREATE DATABASE copy_" + s.db)
	s.target.Exec("USE copy_" + s.db)
	s.Configure(fmt.Sprintf(`apply: {address: %q, tables: [{from: '%s\..*', to: 'copy_{database}.{table}'}]}`, s.targetServer().Addr, s.db))
	s.Configure(strings.ReplaceAll(settings, "DB", s.db))
	return s
}

// apply applies all that is committed, checks the exit status and returns the log.
func (s *stage) apply(status int) string {
	s.t.Helper()
	s.CatchUp(s.relay)
	result := s.Call("apply", "--once")
	if result.Code != status {
		s.t.Fatalf("apply exited %d, want %d:\n%s", result.Code, status, result.Stderr)
	}
	return result.Stderr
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

func (s *stage) wantEqual(tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		source, target := contents(s.source, table), contents(s.target, table)
		if len(source) == 0 || len(source) != len(target) {
			s.t.Fatalf("%s has %d rows in the source and %d in the target", table, len(source), len(target))
		}
		for i := range source {
			if source[i] != target[i] {
				s.t.Fatalf("%s differs:\nsource %s\ntarget %s", table, source[i], target[i])
			}
		}
	}
}

func (s *stage) wantInTarget(query string, want ...string) {
	s.t.Helper()
	var got []string
	for _, row := range s.target.Query(query) {
		got = append(got, strings.ReplaceAll(spell(row), `"`, ""))
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%s gives %q, want %q", query, got, want)
	}
}
