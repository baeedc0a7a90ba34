package snapshots_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/format/message"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// churn updates, deletes, moves and inserts rows of a filled table until it is stopped.
// It moves none under a partial image, for which no consumer ever gets the other columns.
func churn(s *fixture.Pipeline, table string, rows int, image string) (stop func()) {
	session := s.MySQL.Session(s.T)
	session.Exec("USE " + s.DB)
	session.Exec("SET binlog_row_image = " + image)
	var stopped atomic.Bool
	var writing sync.WaitGroup
	writing.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for n := 1; !stopped.Load(); n++ {
			id := random.IntN(rows)
			statement := fmt.Sprintf("UPDATE %s SET v = v + 1 WHERE id BETWEEN %d AND %[2]d + 2", table, id)
			switch {
			case n%8 == 0:
				statement = fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id)
			case n%8 == 1 && image == "FULL": // to behind the cursor
				statement = fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %d", table, -n, id)
			case n%8 == 2:
				statement = fmt.Sprintf("INSERT INTO %s VALUES (%d, 0, 'new')", table, rows+n)
			}
			if err := session.Try(statement); err != nil {
				s.T.Error(err)
				return
			}
			time.Sleep(3 * time.Millisecond) // so that rows are left however long the test takes
		}
	})
	stop = func() { stopped.Store(true); writing.Wait() }
	s.T.Cleanup(stop)
	return stop
}

func TestAKilledLeaderUnderWrites(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		t.Parallel()
		const rows = 5000
		s := fixtureOn(t, mysql)
		fill(s, "t", rows)
		s.Configure("snapshot: {chunk_rows: 500}")
		first := s.Start()
		s.Relay = s.Start()
		stop := churn(s, "t", rows, "FULL")
		callSnapshot(s, 0, qualified(s, "t"), "--rate", "200", "--detach")
		awaitRows(s, "t", 150)
		first.Kill()
		if status := statusOf(s, "t"); status.State != catalog.SnapshotRunning {
			t.Fatalf("the leader was to be killed midway, but: %s", status)
		}
		s.WantText(callSnapshot(s, 0, qualified(s, "t"), "--rate", "0").Stdout, qualified(s, "t")+": done")
		stop()
		wantEachOnce(s, replay(s, "t", "v", "note"), 150)
	})
}

// A source that waits for a replica has logged the transaction, and so sent it, but does not show it.
func TestAChangeThatWasSentButIsNotYetVisible(t *testing.T) {
	eachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		if mysql.Version == rig.MySQL57 {
			t.Skip("this build of 5.7 cannot load its semi-synchronous plugin")
		}
		s := fixtureOn(t, mysql)
		fill(s, "t", 10)
		s.Configure("snapshot: {window: 100ms}") // far below the server's timeout
		s.Relay = s.Start()
		role := "master"
		if !mysql.Version.IsMariaDB() {
			role = "source"
			s.Exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
		}
		set := "SET GLOBAL rpl_semi_sync_" + role
		s.Exec(set + "_wait_point = AFTER_SYNC")
		s.Exec(set + "_timeout = 1500")
		s.Exec(set + "_enabled = ON")
		defer s.Exec(set + "_enabled = OFF")
		updated, writer := make(chan error, 1), mysql.Session(t)
		go func() { updated <- writer.Try("UPDATE " + qualified(s, "t") + " SET v = 1 WHERE id = 5") }()
		rig.WaitFor(t, "the update's message", func() bool { return len(s.Records()) > 0 })
		callSnapshot(s, 0, qualified(s, "t"))
		assert.NoError(s.T, <-updated)
		wantEachOnce(s, replay(s, "t", "v"), 9)
	})
}

func TestPartialRowsAreReadAgain(t *testing.T) {
	const rows = 2000
	s := onOneServer(t)
	fill(s, "t", rows)
	s.Configure("mysql: {accept_partial_rows: true}")
	s.Relay = s.Start()
	callSnapshot(s, 0, qualified(s, "t"), "--rate", "100", "--detach")
	awaitRows(s, "t", 1)
	s.Exec("SET binlog_row_image = MINIMAL")
	s.Exec(fmt.Sprintf("UPDATE t SET id = -1000000 WHERE id = %d", rows-1))
	stop := churn(s, "t", rows, "MINIMAL")
	callSnapshot(s, 0, qualified(s, "t"), "--rate", "0")
	stop()
	if counts := replay(s, "t", "v", "note"); counts["-1000000"] != 1 {
		t.Errorf("the row that moved behind the cursor came %d times", counts["-1000000"])
	}
}

func TestAPreparedTransactionFollowsTheSnapshot(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		t.Parallel()
		s := fixtureOn(t, mysql)
		fill(s, "t", 10)
		s.Relay = s.Start()
		s.Exec("FLUSH BINARY LOGS") // a position that follows no transaction must count as visible too
		xa := mysql.Session(t)
		for _, statement := range []string{"XA START '%s'", "UPDATE %s.t SET v = 1", "XA END '%s'", "XA PREPARE '%s'"} {
			xa.Exec(fmt.Sprintf(statement, s.DB))
		}
		callSnapshot(s, 0, qualified(s, "t")) // whose rows are all locked
		xa.Exec("XA COMMIT '" + s.DB + "'")
		wantEachOnce(s, replay(s, "t", "v"), 10)
	})
}

func TestDDLInTheMiddle(t *testing.T) {
	const rows = 1000
	for name, test := range map[string]struct {
		statements []string
		state      catalog.SnapshotState
		reason     string
		column     string
		// times is how often the first row is sent.
		times int
	}{
		"column": {statements: []string{"ALTER TABLE t DROP note, ADD extra int FIRST"}, column: "extra", times: 1},
		"key":    {statements: []string{"ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (note)"}, column: "note", times: 2},
		"swap": {statements: []string{
			"CREATE TABLE _t_gho LIKE t", "INSERT INTO _t_gho SELECT id, v, 'other' FROM t", "RENAME TABLE t TO _t_del, _t_gho TO t",
		}, column: "note", times: 2},
		"truncate": {statements: []string{"TRUNCATE t"}},
		"rename":   {statements: []string{"RENAME TABLE t TO u"}, state: catalog.SnapshotFailed, reason: "renamed to"},
		"drop":     {statements: []string{"DROP TABLE t"}, state: catalog.SnapshotFailed, reason: "dropped"},
	} {
		t.Run(name, func(t *testing.T) {
			s := onOneServer(t)
			fill(s, "t", rows)
			s.Relay = s.Start()
			callSnapshot(s, 0, qualified(s, "t"), "--rate", "20", "--detach")
			awaitRows(s, "t", 1)
			for _, statement := range test.statements {
				s.Exec(statement)
			}
			switch {
			case test.state != "":
				s.WantText(awaitEnd(s, "t", test.state).Reason, test.reason)
			case test.column == "":
				awaitEnd(s, "t", catalog.SnapshotDone)
				if messages := messagesOf(s, "t"); messages[len(messages)-1].Kind != change.TruncateTable {
					t.Error("rows follow the TRUNCATE")
				}
			default:
				callSnapshot(s, 0, qualified(s, "t"), "--rate", "0")
				if counts := replay(s, "t", test.column); counts["0"] != test.times {
					t.Errorf("the first row came %d times, want %d", counts["0"], test.times)
				}
				wantShapeToFollowDDL(s, "t")
			}
		})
	}
}

func wantShapeToFollowDDL(s *fixture.Pipeline, table string) {
	s.T.Helper()
	var columns []string
	for _, column := range s.SQL.Query("SHOW COLUMNS FROM " + table) {
		columns = append(columns, column[0].String)
	}
	messages := messagesOf(s, table)
	ddl := slices.IndexFunc(messages, func(m *message.Message) bool { return m.Kind.IsDDL() })
	for i, m := range messages {
		want := strings.Fields("id v note")
		if i > ddl {
			want = columns
		}
		if m.Snapshot && !slices.Equal(m.Columns(), want) {
			s.T.Fatalf("message %d has the columns %v, with the DDL at %d", i, m.Columns(), ddl)
		}
	}
}

func TestAMillionRowsVerifyClean(t *testing.T) {
	rig.Thorough(t)
	const rows = 1_000_000
	s := fixtureOn(t, rig.SharedMySQL(t, rig.Versions()[0], fixture.GTIDFlags...))
	fill(s, "t", rows)
	first := s.Start()
	s.Relay = s.Start()
	stop := churn(s, "t", rows, "FULL")
	callSnapshot(s, 0, qualified(s, "t"), "--rate", "50000", "--detach")
	awaitRows(s, "t", rows/3)
	first.Kill()
	if status := statusOf(s, "t"); status.State != catalog.SnapshotRunning {
		t.Fatalf("the leader was to be killed midway, but: %s", status)
	}
	callSnapshot(s, 0, qualified(s, "t"), "--rate", "0")
	if code, err := s.Launch("verify", qualified(s, "t")).Process.Wait(10 * time.Minute); code != 0 || err != nil {
		t.Errorf("verify exits with %d: %v", code, err)
	}
	stop()
	wantEachOnce(s, replay(s, "t", "v", "note"), rows*9/10)
}
