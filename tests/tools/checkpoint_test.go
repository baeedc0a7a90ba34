package tools_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func executedGTIDs(f *fixture.Pipeline) string {
	if f.MySQL.Version.IsMariaDB() {
		return f.SQL.Query("SELECT @@gtid_binlog_pos")[0][0].String
	}
	return f.SQL.Query("SELECT @@global.gtid_executed")[0][0].String
}

// nextSecond returns a time that lies after all that was logged so far, once it has come.
func nextSecond(t *testing.T) string {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	rig.WaitFor(t, "the next second", func() bool { return time.Now().After(next.Add(50 * time.Millisecond)) })
	return next.Format(time.RFC3339)
}

func TestRunningRelayGoesOnFromEachFormOfPosition(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		// A server of its own, since the position must be the binlog's end.
		f := fixture.On(t, rig.StartMySQL(t, version, fixture.GTIDFlags...))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		f.Run("checkpoint", 0, "never run")
		f.Run("checkpoint set latest --yes", 1, "never run")
		relay := f.Start()
		f.Exec("INSERT INTO t VALUES (1)")
		instant, place, gtids := nextSecond(t), f.BinlogEnd(), executedGTIDs(f)
		f.Exec("INSERT INTO t VALUES (2)")
		want := []string{"id=1", "id=2"}
		for _, position := range []string{place, gtids, instant} {
			f.CatchUp(relay)
			f.Run("checkpoint set --yes "+position, 0, "to   "+place, "REPEATS", "DB.t: 1 transaction", "running relay goes on")
			f.CatchUp(relay)
			want = append(want, "id=2")
			wantRows(f, want...)
		}
		if faults := relay.Metric("binrelay_faults_total"); faults != 0 {
			t.Errorf("the relay counts %v faults", faults)
		}
		f.Run("checkpoint skip --yes", 1, "nothing to skip")
		relay.Stop()

		before := storedState(f)
		f.Run("checkpoint", 0, f.BinlogEnd(), executedGTIDs(f))
		f.Run("checkpoint set "+place, 2, "REPEATS", "nothing was changed", "--yes")
		f.Run("checkpoint set --yes "+f.BinlogEnd(), 0, "already")
		file, offset, _ := strings.Cut(place, ":")
		f.Run(fmt.Sprintf("checkpoint set --yes %s:%d", file, decode[int](t, offset)+10), 1, "inside a transaction", place)
		f.Run("checkpoint set --yes mysql-bin.000099:4", 1, "purged or not in it")
		f.Run("checkpoint set --yes "+gtids+"000", 1, "has not executed")
		f.Run("checkpoint set --yes 2999-01-01T00:00:00Z", 1, "future")
		f.Run("checkpoint set --yes yesterday", 2, "a file and offset")
		if !version.IsMariaDB() {
			f.Run("checkpoint set --yes "+strings.Replace(gtids, ":1-", ":2-", 1), 1, "exactly the GTID set")
		}
		wantUnchanged(f, before)
	})
}

func TestDefinitionsAreThoseOfTheNewPosition(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.SharedMySQL(t, version))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY, a int)")
		f.Start().Stop()
		// No table map shows a renamed column, and the server knows only the last name.
		first := f.BinlogEnd()
		f.Exec("INSERT INTO t VALUES (1, 1)", "ALTER TABLE t CHANGE a b int")
		second := f.BinlogEnd()
		f.Exec("INSERT INTO t VALUES (2, 2)", "ALTER TABLE t CHANGE b c int", "INSERT INTO t VALUES (3, 3)")
		plan := decode[struct {
			Effect    string
			Committed bool
		}](t, f.Run("checkpoint set --yes --json "+second, 0, "SKIPS", "DB.t: 2 transactions", "binrelay run").Stdout)
		if plan.Effect != "skips" || !plan.Committed {
			t.Errorf("the plan is %+v", plan)
		}
		f.RelayAll()
		wantRows(f, "id=2 b=2", "id=3 c=3")

		// Kafka alone must do, before the move and after it.
		f.Configure(fmt.Sprintf("redis: {url: 'redis://%s/1'}", rig.SharedRedis(t).Addr))
		f.Run("checkpoint set --yes "+first, 0, "REPEATS")
		f.Configure(fmt.Sprintf("redis: {url: 'redis://%s/2'}", rig.SharedRedis(t).Addr))
		f.RelayAll()
		wantRows(f, "id=2 b=2", "id=3 c=3", "id=1 a=1", "id=2 b=2", "id=3 c=3")

		f.Exec("SET sql_log_bin = 0", "CREATE TABLE old (id int PRIMARY KEY)", "SET sql_log_bin = 1")
		third := f.BinlogEnd()
		f.Exec("INSERT INTO old VALUES (4)")
		f.RelayAll()
		f.Exec("ALTER TABLE old CHANGE id no int")
		f.RelayAll()
		before := storedState(f)
		f.Run("checkpoint set --yes "+third, 1, "nothing proves", `"DB.old"`, "tables.exclude")
		wantUnchanged(f, before)
	})
}

func TestMoveAsksOnATerminal(t *testing.T) {
	t.Parallel()
	if exec.Command("script", "-qec", "true", os.DevNull).Run() != nil {
		t.Skip("needs util-linux's script")
	}
	f := fixture.New(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.Start().Stop()
	f.Exec("INSERT INTO t VALUES (1)")
	f.Binary = filepath.Join(t.TempDir(), "on-terminal")
	wrapper := fmt.Sprintf("#!/bin/sh\necho \"$ANSWER\" | script -qec \"%s $*\" /dev/null\n", rig.Binary(t))
	assert.NoError(t, os.WriteFile(f.Binary+".sh", []byte(wrapper), 0o600))
	// A file that this process has written may still be open in a child, and could not be run.
	assert.NoError(t, exec.Command("install", f.Binary+".sh", f.Binary).Run())
	before := storedState(f)
	f.Env = []string{"ANSWER="}
	f.Run("checkpoint set latest", 1, "SKIPS", "[y/N]", "nothing was changed")
	wantUnchanged(f, before)
	f.Env = []string{"ANSWER=y"}
	f.Run("checkpoint set latest", 0, "Done")
	f.Binary = ""
	f.RelayAll()
	wantRows(f)
}

func TestPositionIsShownWithOneStoreDown(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Start().Stop()
	f.Configure(fmt.Sprintf("{mysql: {address: '%s'}, redis: {url: 'redis://:hunter2@%[1]s'}}", rig.FreeAddr(t)))
	f.Run("checkpoint", 0, "mysql-bin.000001:", "redis.url")
	if state := decode[struct{ Position struct{ File string } }](t, f.Run("checkpoint --json", 0).Stdout); state.Position.File != "mysql-bin.000001" {
		t.Errorf("the state is %+v", state)
	}
}
