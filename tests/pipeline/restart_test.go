package pipeline_test

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// A transaction of many batches is cut by SIGTERM, by kill -9 and by a change of the filter.
func TestRestartsWithinOneTransaction(t *testing.T) {
	t.Parallel()
	const rows = 900
	f := newFixture(t)
	f.Configure(`{tables: {exclude: ['DB\.other']}, messages: {ddl: none}}`)
	f.Exec("CREATE TABLE other (id int PRIMARY KEY)", "CREATE TABLE t (id int PRIMARY KEY, pad mediumtext)")
	f.Begin()
	f.Exec("BEGIN", "INSERT INTO other VALUES (1), (2), (3)",
		fmt.Sprintf("INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT i, REPEAT('x', 60000) FROM n", rows),
		"SAVEPOINT s", "INSERT INTO t VALUES (0, '')", "ROLLBACK TO s", "COMMIT")

	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		relay := f.Start()
		rig.WaitFor(t, "a batch of rows", func() bool { return relay.Metric("binrelay_changes_total") > 0 })
		relay.Signal(signal)
		relay.Wait()
		f.Configure(`tables: {exclude: []}`)
	}
	f.RelayAll()
	next := 1
	for _, m := range f.Messages() {
		if m.Table == "t" {
			if id := string(m.Data[0]["id"]); id != strconv.Quote(strconv.Itoa(next)) {
				t.Fatalf("row %s came in place of %d", id, next)
			}
			next++
		}
	}
	if next != rows+1 {
		t.Errorf("%d rows, want %d", next-1, rows)
	}
}

// prepareXA leaves an XA transaction undecided, and returns the session that can end it.
func prepareXA(f *fixture.Pipeline, xid string, id int) *rig.Session {
	f.T.Helper()
	session := f.MySQL.Session(f.T)
	for _, statement := range []string{"XA START " + xid, fmt.Sprintf("INSERT INTO DB.t VALUES (%d)", id), "XA END " + xid, "XA PREPARE " + xid} {
		session.Exec(f.Expand(statement))
	}
	return session
}

// purge removes every binlog file that has been written so far.
func purge(f *fixture.Pipeline) {
	f.T.Helper()
	f.Exec("FLUSH BINARY LOGS")
	rig.WaitFor(f.T, "the old files to go", func() bool { // the server spares a file that is in use
		files := f.SQL.Query("SHOW BINARY LOGS")
		f.Exec("PURGE BINARY LOGS TO '" + files[len(files)-1][0].String + "'")
		return len(files) == 1
	})
}

func TestXATransactionsWaitForTheirOutcome(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		early := prepareXA(f, "'early'", 1)
		f.Exec("FLUSH BINARY LOGS")
		f.Begin()
		kept, undone := prepareXA(f, "'kept', 'b', 7", 2), prepareXA(f, "'undone'", 3)
		f.Exec("INSERT INTO t VALUES (4)")
		f.RelayAll()
		f.WantMessages("INSERT t id=4")

		undone.Exec("XA ROLLBACK 'undone'")
		kept.Exec("XA COMMIT 'kept', 'b', 7")
		early.Exec("XA COMMIT 'early'")
		lost := prepareXA(f, "'lost'", 5)
		f.Exec("FLUSH BINARY LOGS")
		f.RelayAll()
		f.WantMessages("INSERT t id=4", "INSERT t id=2", "INSERT t id=1")

		if version == rig.MySQL57 {
			return // it keeps the file of a prepared transaction
		}
		files := f.SQL.Query("SHOW BINARY LOGS")
		rig.WaitFor(t, "the old files to go", func() bool {
			f.Exec("PURGE BINARY LOGS TO '" + files[len(files)-1][0].String + "'")
			return len(f.SQL.Query("SHOW BINARY LOGS")) == 1
		})
		lost.Exec("XA COMMIT 'lost'")
		f.WantStop(fmt.Sprintf("X'%x'", "lost"), "purged")
	})
}

func TestPurgedBinlogStopsTheRelayAndNamesTheGap(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, server *rig.MySQL) {
		f := fixtureOn(t, server)
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		f.Begin()
		f.Exec("INSERT INTO t VALUES (1)")
		purge(f)
		f.Exec("INSERT INTO t VALUES (2)")
		f.WantStop("purged", "from mysql-bin.000001:", "start of mysql-bin.000002")
		f.WantMessages()
	}
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) { test(t, rig.StartMySQL(t, version)) })
	t.Run("gtid", func(t *testing.T) { test(t, rig.StartMySQL(t, rig.MySQL84, fixture.GTIDFlags...)) })
}

func TestGTIDsOutliveAPurgeThatLosesNothing(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version, fixture.GTIDFlags...))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		f.Begin()
		purge(f)
		f.Exec("INSERT INTO t VALUES (1)")
		executed := executedGTIDs(f)
		f.RelayAll()
		f.WantMessages("INSERT t id=1")
		if got := f.Messages()[0].GTID; got != executed {
			t.Errorf("the message's gtid is %q, want %q", got, executed)
		}
	})
}

func executedGTIDs(f *fixture.Pipeline) string {
	f.T.Helper()
	if f.MySQL.Version.IsMariaDB() {
		return f.Value("SELECT @@gtid_binlog_pos")
	}
	return f.Value("SELECT @@global.gtid_executed")
}
