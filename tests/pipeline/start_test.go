package pipeline_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func binlogEnd(f *fixture.Pipeline) (file string, offset int) {
	f.T.Helper()
	files := f.SQL.Query("SHOW BINARY LOGS")
	last := files[len(files)-1]
	offset, _ = strconv.Atoi(last[1].String)
	return last[0].String, offset
}

func TestStartForms(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		history := fixtureOn(t, rig.StartMySQL(t, version, fixture.GTIDFlags...))
		history.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD v int", "INSERT INTO t VALUES (2, 2)")
		file, offset := binlogEnd(history)
		gtids := executedGTIDs(history)
		instant := time.Now().Truncate(time.Second).Add(time.Second)
		rig.WaitFor(t, "the next second", func() bool { return time.Now().After(instant) })
		history.Exec("INSERT INTO t VALUES (3, 3)", "FLUSH BINARY LOGS", "INSERT INTO t VALUES (4, 4)")

		startAt := func(start string) *fixture.Pipeline {
			f := fixtureOn(t, history.MySQL)
			f.Configure(fmt.Sprintf(`{mysql: {start: %q}, tables: {include: ['%s\.t']}}`, start, history.DB))
			return f
		}
		later := []string{"INSERT t id=3 v=3", "INSERT t id=4 v=4"}
		for start, want := range map[string][]string{
			"latest":                           nil,
			"earliest":                         append([]string{"CREATE t", "INSERT t id=1", "ALTER t", "INSERT t id=2 v=2"}, later...),
			fmt.Sprintf("%s:%d", file, offset): later,
			gtids:                              later,
			instant.In(time.FixedZone("", 8*3600)).Format(time.RFC3339): later,
		} {
			f := startAt(start)
			f.Begin()
			f.Configure(`mysql: {start: earliest}`) // counts at the first start only
			f.RelayAll()
			t.Log("from", start)
			f.WantMessages(want...)
		}
		startAt(fmt.Sprintf("%s:%d", file, offset-1)).WantStop("mysql.start", "inside a transaction")
		startAt("mysql-bin.000099:4").WantStop("mysql.start", "mysql-bin.000099")
		purge(history)
		startAt(gtids).WantStop("mysql.start", "purged")
		startAt("2020-01-01T00:00:00Z").WantStop("mysql.start", "purged")
	})
}

func TestStartWithoutGTIDs(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84))
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	file, offset := binlogEnd(f)
	f.Exec("INSERT INTO t VALUES (2)")
	f.Configure("mysql: {start: '" + f.Value("SELECT @@server_uuid") + ":1'}")
	f.WantStop("mysql.start", "gtid_mode")
	f.Configure(fmt.Sprintf("mysql: {start: '%s:%d'}", file, offset))
	f.RelayAll()
	f.WantMessages("INSERT t id=2")
}
