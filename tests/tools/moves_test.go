package tools_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestRewindPastADroppedDatabaseRecallsItsTables(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.SharedMySQL(t, version))
		relay := f.Start()
		f.Exec("CREATE TABLE t (id int KEY)")
		place := f.BinlogEnd()
		f.Exec("INSERT t VALUES (1)", "CREATE TABLE u (s text)", "INSERT u VALUES ('é')", "DROP DATABASE DB")
		f.CatchUp(relay)
		f.Run("checkpoint set --yes "+place, 0, "REPEATS")
		f.CatchUp(relay)
		wantRows(f, "id=1", "s=é", "id=1", "s=é")
	})
}

func TestDefinitionThatARewindLostIsKnownAgainAfterItsDDL(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Exec("SET sql_log_bin = 0", "CREATE TABLE t (id int KEY)", "SET sql_log_bin = 1")
	f.Start().Stop()
	place := f.BinlogEnd()
	f.Exec("ALTER TABLE t ADD a int")
	f.RelayAll()
	f.Run("checkpoint set --yes "+place, 0, "REPEATS")
	f.RelayAll()
	f.Exec("INSERT t VALUES (1, 1)", "ALTER TABLE t DROP a")
	f.RelayAll()
	wantRows(f, "id=1 a=1")
}

func TestMoveFromWhichTheRelayWouldStopIsRefused(t *testing.T) {
	t.Parallel()
	unlogged := []string{"SET sql_log_bin = 0", "CREATE TABLE old (id int KEY)", "SET sql_log_bin = 1", "INSERT old VALUES (1)"}
	t.Run("a dropped database's table that the binlog never defined", func(t *testing.T) {
		t.Parallel()
		f := fixture.New(t)
		f.Start().Stop()
		f.Exec(unlogged...)
		place := f.BinlogEnd()
		f.Exec("INSERT old VALUES (2)")
		f.RelayAll()
		f.Exec("DROP DATABASE DB")
		f.RelayAll()
		f.Run("checkpoint set --yes "+place, 1, "nothing proves", `"DB.old"`, "choose a position from")
	})
	t.Run("rows beyond the position that need a definition from before it", func(t *testing.T) {
		t.Parallel()
		f := fixture.New(t)
		f.Start().Stop()
		f.Exec(unlogged...)
		f.RelayAll()
		place := f.BinlogEnd()
		f.Exec("ALTER TABLE old ADD a int")
		f.RelayAll()
		f.Exec("INSERT old VALUES (2, 2)", "ALTER TABLE old ADD b int")
		f.Run("checkpoint set --yes "+place, 1, "nothing proves", `"DB.old"`)
		f.RelayAll()
		wantRows(f, "id=1", "id=2 a=2")
	})
	t.Run("a transaction that was skipped", func(t *testing.T) {
		t.Parallel()
		f := fixture.New(t)
		f.Exec("CREATE TABLE t (id int KEY)")
		f.Start().Stop()
		place := f.BinlogEnd()
		f.Exec("SET binlog_format = STATEMENT", "INSERT t VALUES (1)", "SET binlog_format = ROW", "INSERT t VALUES (2)")
		assert.Equal(t, f.Launch().Wait(), 1) // it first sends the markers of other tests on this server
		f.Run("checkpoint skip --yes", 0)
		f.RelayAll()
		f.Run("checkpoint set --yes "+place, 1, "would stop again", "binlog_format")
		f.Configure(`mysql: {accept_statements: true}`)
		f.Run("checkpoint set --yes "+place, 0, "REPEATS")
		f.RelayAll()
		wantRows(f, "id=2", "id=2")
	})
}

func TestFirstStartGoesOnBesideDDL(t *testing.T) {
	t.Parallel()
	f := fixture.On(t, rig.StartMySQL(t, rig.MariaDB))
	f.Exec("CREATE TABLE altered (id int KEY)", "CREATE TABLE dropped LIKE altered", "CREATE TABLE renamed LIKE altered", "DO GET_LOCK('gate', 0)")
	waits := func(state string) func() bool {
		return func() bool {
			return len(f.SQL.Query("SELECT 1 FROM information_schema.processlist WHERE state = '"+state+"'")) > 0
		}
	}
	// Reading the definitions waits for this table, which is locked until the gate opens.
	blocker, created := f.MySQL.Session(t), make(chan error, 1)
	go func() {
		created <- blocker.Try(f.Expand("CREATE TABLE DB.a SELECT 1 id FROM rig.seq_1_to_2 WHERE GET_LOCK('gate', 90 + seq) > 1"))
	}()
	rig.WaitFor(t, "the gate", waits("User lock"))
	relay := f.Launch()
	rig.WaitFor(t, "the reading of definitions", waits("Waiting for table metadata lock"))
	f.Exec("INSERT altered VALUES (1)", "INSERT dropped VALUES (1)", "INSERT renamed VALUES (1)",
		"ALTER TABLE altered ADD a int", "DROP TABLE dropped", "RENAME TABLE renamed TO moved", "DO RELEASE_LOCK('gate')")
	assert.NoError(t, cmp.Or(<-created, relay.AwaitReady()))
	relay.Stop()
	// The definitions must be stored by now, since the server's prove nothing for these rows.
	f.Exec("INSERT altered VALUES (2, 2)", "INSERT moved VALUES (3)", "DROP DATABASE DB")
	f.RelayAll()
	wantRows(f, "id=2 a=2", "id=3")
}

func TestFirstStartGoesOnBesideUnceasingDDL(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Exec("CREATE TABLE t (c0 int KEY)")
	relay := f.Launch()
	ready := make(chan error, 1)
	go func() { ready <- relay.AwaitReady() }()
	last := 0
	for ; len(ready) == 0; last++ {
		f.Exec(fmt.Sprintf("INSERT t VALUES (%d)", last), fmt.Sprintf("ALTER TABLE t CHANGE c%d c%d int", last, last+1))
	}
	f.Exec(fmt.Sprintf("INSERT t VALUES (%d)", last), "DROP TABLE t")
	assert.NoError(t, <-ready)
	f.CatchUp(relay)
	var want []string
	for id := last + 1 - max(strings.Count(messagesOf(f.Records(), f.DB), "t:"), 1); id <= last; id++ {
		want = append(want, fmt.Sprintf("c%d=%[1]d", id))
	}
	wantRows(f, want...)
}

func TestStopAdvisesOnlySettingsThatAreNotInForce(t *testing.T) {
	onEachServerAnd57(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.SharedMySQL(t, version))
		f.Exec("CREATE TABLE t (id int KEY, e enum('男', '女')) CHARSET gbk")
		f.Start().Stop()
		f.Exec("ALTER TABLE t CONVERT TO CHARSET utf8mb4", "INSERT t VALUES (1, 2)", "ALTER TABLE t ADD a int")
		f.Configure(`messages: {values: typed}`)
		stop := f.Run("run", 1, "labels", "messages.values: strings").Stderr
		if strings.Contains(stop, "messages.format") || strings.Contains(stop, "binlog_row_metadata") != (version != rig.MySQL57) {
			t.Error("it advises a setting that is in force or that the server lacks, or omits one that would help")
		}
		f.Configure(`messages: {values: strings}`)
		f.RelayAll()
		wantRows(f, "id=1 e=2")
	})
}
