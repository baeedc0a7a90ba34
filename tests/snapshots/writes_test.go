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
	"binrelay/tests/rig"
)

// churn updates, deletes, moves and inserts rows of a filled table until it is stopped.
// It moves none under a partial image, for which no consumer ever gets the other columns.
func (s *stage) churn(table string, rows int, image string) (stop func()) {
	session := s.mysql.Session(s.t)
	session.Exec("USE " + s.database)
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
				s.t.Error(err)
				return
			}
			time.Sleep(3 * time.Millisecond) // so that rows are left however long the test takes
		}
	})
	stop = func() { stopped.Store(true); writing.Wait() }
	s.t.Cleanup(stop)
	return stop
}

func TestAKilledLeaderUnderWrites(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		t.Parallel()
		const rows = 5000
		s := newStage(t, mysql)
		s.fill("t", rows)
		s.Configure("snapshot: {chunk_rows: 500}")
		first := s.Start()
		s.relay = s.Start()
		stop := s.churn("t", rows, "FULL")
		s.snapshot(0, s.name("t"), "--rate", "200", "--detach")
		s.awaitRows("t", 150)
		first.Kill()
		if status := s.status("t"); status.State != catalog.SnapshotRunning {
			t.Fatalf("the leader was to be killed midway, but: %s", status)
		}
		s.wantIn(s.snapshot(0, s.name("t"), "--rate", "0").Stdout, s.name("t")+": done")
		stop()
		s.wantEachOnce(s.replay("t", "v", "note"), 150)
	})
}

// A source that waits for a replica has logged the transaction, and so sent it, but does not show it.
func TestAChangeThatWasSentButIsNotYetVisible(t *testing.T) {
	eachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		if mysql.Version == rig.MySQL57 {
			t.Skip("this build of 5.7 cannot load its semi-synchronous plugin")
		}
		s := newStage(t, mysql)
		s.fill("t", 10)
		s.Configure("snapshot: {window: 100ms}") // far below the server's timeout
		s.relay = s.Start()
		role := "master"
		if mysql.Version != rig.MariaDB {
			role = "source"
			s.Exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
		}
		set := "SET GLOBAL rpl_semi_sync_" + role
		s.Exec(set + "_wait_point = AFTER_SYNC")
		s.Exec(set + "_timeout = 1500")
		s.Exec(set + "_enabled = ON")
		defer s.Exec(set + "_enabled = OFF")
		updated, writer := make(chan error, 1), mysql.Session(t)
		go func() { updated <- writer.Try("UPDATE " + s.name("t") + " SET v = 1 WHERE id = 5") }()
		rig.WaitFor(t, "the update's message", func() bool { return len(s.Records()) > 0 })
		s.snapshot(0, s.name("t"))
		assert.NoError(s.t, <-updated)
		s.wantEachOnce(s.replay("t", "v"), 9)
	})
}

func TestPartialRowsAreReadAgain(t *testing.T) {
	const rows = 2000
	s := onOneServer(t)
	s.fill("t", rows)
	s.Configure("mysql: {accept_partial_rows: true}")
	s.relay = s.Start()
	s.snapshot(0, s.name("t"), "--rate", "100", "--detach")
	s.awaitRows("t", 1)
	s.Exec("SET binlog_row_image = MINIMAL")
	s.Exec(fmt.Sprintf("UPDATE t SET id = -1000000 WHERE id = %d", rows-1))
	stop := s.churn("t", rows, "MINIMAL")
	s.snapshot(0, s.name("t"), "--rate", "0")
	stop()
	if counts := s.replay("t", "v", "note"); counts["-1000000"] != 1 {
		t.Errorf("the row that moved behind the cursor came %d times", counts["-1000000"])
	}
}

func TestAPreparedTransactionFollowsTheSnapshot(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		t.Parallel()
		s := newStage(t, mysql)
		s.fill("t", 10)
		s.relay = s.Start()
		s.Exec("FLUSH BINARY LOGS") // a position that follows no transaction must count as visible too
		xa := mysql.Session(t)
		for _, statement := range []string{"XA START '%s'", "UPDATE %s.t SET v = 1", "XA END '%s'", "XA PREPARE '%s'"} {
			xa.Exec(fmt.Sprintf(statement, s.database))
		}
		s.snapshot(0, s.name("t")) // whose rows are all locked
		xa.Exec("XA COMMIT '" + s.database + "'")
		s.wantEachOnce(s.replay("t", "v"), 10)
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
			s.fill("t", rows)
			s.relay = s.Start()
			s.snapshot(0, s.name("t"), "--rate", "20", "--detach")
			s.awaitRows("t", 1)
			for _, statement := range test.statements {
				s.Exec(statement)
			}
			switch {
			case test.state != "":
				s.wantIn(s.awaitEnd("t", test.state).Reason, test.reason)
			case test.column == "":
				s.awaitEnd("t", catalog.SnapshotDone)
				if messages := s.messages("t"); messages[len(messages)-1].Kind != change.TruncateTable {
					t.Error("rows follow the TRUNCATE")
				}
			default:
				s.snapshot(0, s.name("t"), "--rate", "0")
				if counts := s.replay("t", test.column); counts["0"] != test.times {
					t.Errorf("the first row came %d times, want %d", counts["0"], test.times)
				}
				s.wantShapeToFollowDDL("t")
			}
		})
	}
}

func (s *stage) wantShapeToFollowDDL(table string) {
	s.t.Helper()
	var columns []string
	for _, column := range s.Query("SHOW COLUMNS FROM " + table) {
		columns = append(columns, column[0].String)
	}
	messages := s.messages(table)
	ddl := slices.IndexFunc(messages, func(m *message.Message) bool { return m.Kind.IsDDL() })
	for i, m := range messages {
		want := strings.Fields("id v note")
		if i > ddl {
			want = columns
		}
		if m.Snapshot && !slices.Equal(m.Columns(), want) {
			s.t.Fatalf("message %d has the columns %v, with the DDL at %d", i, m.Columns(), ddl)
		}
	}
}

func TestAMillionRowsVerifyClean(t *testing.T) {
	rig.Thorough(t)
	const rows = 1_000_000
	s := newStage(t, rig.SharedMySQL(t, rig.Versions()[0], gtidFlags...))
	s.fill("t", rows)
	first := s.Start()
	s.relay = s.Start()
	stop := s.churn("t", rows, "FULL")
	s.snapshot(0, s.name("t"), "--rate", "50000", "--detach")
	s.awaitRows("t", rows/3)
	first.Kill()
	if status := s.status("t"); status.State != catalog.SnapshotRunning {
		t.Fatalf("the leader was to be killed midway, but: %s", status)
	}
	s.snapshot(0, s.name("t"), "--rate", "0")
	if code, err := s.Launch("verify", s.name("t")).Process.Wait(10 * time.Minute); code != 0 || err != nil {
		t.Errorf("verify exits with %d: %v", code, err)
	}
	stop()
	s.wantEachOnce(s.replay("t", "v", "note"), rows*9/10)
}
