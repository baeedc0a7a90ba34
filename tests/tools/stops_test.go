package tools_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestSkipLeavesOutOnlyWhatStoppedTheRelay(t *testing.T) {
	t.Parallel()
	for cause, statements := range map[string][]string{
		"binlog_format":      {"SET binlog_format = STATEMENT", "INSERT INTO big VALUES (7, 'a')", "SET binlog_format = ROW"},
		"binlog_row_image":   {"SET binlog_row_image = MINIMAL", "INSERT INTO big (id) VALUES (7)", "SET binlog_row_image = FULL"},
		"cp1250":             {"INSERT INTO big VALUES (7, x'4181')"},
		"messages.max_bytes": {"BEGIN", "INSERT INTO t VALUES (7)", "INSERT INTO big VALUES (7, REPEAT('x', 30000))", "COMMIT"},
		"drop the large":     {"INSERT INTO big VALUES (7, REPEAT('x', 30000))"},
		"nothing proves": {
			"SET sql_log_bin = 0", "CREATE TABLE gone (id int)", "SET sql_log_bin = 1", "INSERT INTO gone VALUES (7)",
			"SET sql_log_bin = 0", "DROP TABLE gone", "SET sql_log_bin = 1",
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t)
			f.Configure(`messages: {max_bytes: 20KB}`)
			f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE big (id int PRIMARY KEY, s text CHARSET cp1250)")
			f.Start().Stop()
			f.Exec("INSERT INTO t VALUES (1)")
			f.Exec(statements...)
			f.Exec("INSERT INTO t VALUES (2)")
			switch cause {
			case "drop the large":
				// The first row may be in the batch that fails, or not.
				f.Run("run", 1, cause)
				f.Run("checkpoint skip --yes", 0, cause, "SKIPS 1 transaction")
			case "messages.max_bytes":
				// Here it is certain to be unsent.
				f.Run("checkpoint skip --yes", 0, cause, "stays where it is", "DB.big: 1 transaction", "DB.t: 1 transaction")
				f.Run("checkpoint", 0, "To skip")
			default:
				f.Run("checkpoint skip --yes", 1, "run it until it does", cause)
				f.Run("run", 1, cause)
				f.Run("checkpoint skip --yes", 0, cause, "SKIPS 1 transaction")
			}
			f.Run("checkpoint skip --yes", 1, "nothing to skip")
			f.RelayAll()
			wantRows(f, "id=1", "id=2")
		})
	}
}

func TestBinlogThatLacksChangesCanBeGotPast(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.StartMySQL(t, version, "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--max-binlog-stmt-cache-size=4096", "--binlog-stmt-cache-size=4096"))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE rig.plain (s text) ENGINE=MyISAM")
		f.RelayAll()
		var want []string
		// A row that follows the fault must arrive, and none before it twice.
		getPast := func(cause, remedy, command string, words ...string) {
			t.Helper()
			f.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", len(want)))
			want = append(want, fmt.Sprint("id=", len(want)))
			f.Run("run", 1, cause, "binrelay checkpoint ")
			f.Run("checkpoint "+remedy+" --yes "+command, 0, words...)
			f.RelayAll()
			wantRows(f, want...)
		}
		purge := func() {
			t.Helper()
			f.Exec("FLUSH BINARY LOGS")
			file, _, _ := strings.Cut(f.BinlogEnd(), ":")
			rig.WaitFor(t, "the purge", func() bool {
				f.Exec("PURGE BINARY LOGS TO '" + file + "'")
				return len(f.SQL.Query("SHOW BINARY LOGS")) == 1
			})
		}

		for range 2 {
			if f.SQL.Try("INSERT INTO rig.plain VALUES (REPEAT('x', 30000)), (REPEAT('y', 30000))") == nil {
				t.Fatal("the statement fits the binlog's cache")
			}
		}
		f.Run("run", 1, "incident")
		f.Run("checkpoint skip --yes", 0, "incident", "1 event that may hide")
		getPast("incident", "skip", "", "incident")

		f.Exec("INSERT INTO rig.markers VALUES ('to be damaged')")
		file, _, _ := strings.Cut(f.BinlogEnd(), ":")
		damage(t, filepath.Join(f.MySQL.BinlogDir(), file), "to be damaged")
		f.Run("checkpoint skip --yes", 1, "FLUSH BINARY LOGS")
		f.Exec("FLUSH BINARY LOGS")
		getPast("cannot send the binlog", "skip", "", "follows the damage")

		xa := f.MySQL.Session(t)
		for _, statement := range []string{"XA START 'x'", f.Expand("INSERT INTO DB.t VALUES (70)"), "XA END 'x'", "XA PREPARE 'x'"} {
			xa.Exec(statement)
		}
		f.Exec("FLUSH BINARY LOGS")
		f.RelayAll()
		f.Run("checkpoint", 0, "Undecided XA")
		purge()
		xa.Exec("XA COMMIT 'x'")
		getPast("XA transaction", "skip", "", "SKIPS 1 transaction", "1 XA transaction", "never get")

		lost, gtids := f.BinlogEnd(), executedGTIDs(f)
		f.Exec("ALTER TABLE t ADD v int", "INSERT INTO t VALUES (71, 1)", "ALTER TABLE t DROP v")
		purge()
		before := storedState(f)
		f.Run("checkpoint set --yes "+lost, 1, "purged")
		f.Run("checkpoint set --yes "+gtids, 1, "purged")
		f.Run("checkpoint skip --yes", 1, "checkpoint set")
		wantUnchanged(f, before)
		diagnose(f).want("mysql.position", "problem", "purged", "checkpoint set")
		getPast("purged", "set", "earliest", "may be SKIPPED", "purged")

		if f.SQL.Try("RESET MASTER") != nil {
			f.Exec("RESET BINARY LOGS AND GTIDS")
		}
		getPast("lacks", "set", "earliest", "may be SKIPPED")
	})
}

func damage(t *testing.T, path, text string) {
	t.Helper()
	content, err := os.ReadFile(path)
	assert.NoError(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		defer file.Close()
		_, err = file.WriteAt([]byte("X"), int64(bytes.LastIndex(content, []byte(text))))
	}
	assert.NoError(t, err)
}

func TestPipelineMovesToAnotherServerOnlyWhenStopped(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, a int)", "CREATE TABLE only_here (id int)")
	relay := f.Start()
	f.Exec("INSERT INTO t VALUES (1, 1)")
	f.CatchUp(relay)

	other := rig.SharedMySQL(t, rig.MySQL84, fixture.GTIDFlags...)
	f.SQL = other.Session(t)
	f.Exec("CREATE DATABASE DB", "USE DB", "CREATE TABLE t (id int PRIMARY KEY, b int)")
	f.Configure(fmt.Sprintf("mysql: {address: '%s'}", other.Addr))
	f.Run("checkpoint set latest --yes", 1, "a relay is reading", "nothing was changed")
	relay.Stop()
	f.Run("run", 1, "different source", "binrelay checkpoint set")
	f.Run("checkpoint set latest --yes", 0, "may be SKIPPED", "different source")
	f.Exec("INSERT INTO t VALUES (2, 2)")
	f.Start()
	rig.WaitFor(t, "the second row", func() bool { return len(f.Records()) > 1 })
	wantRows(f, "id=1 a=1", "id=2 b=2")
}
