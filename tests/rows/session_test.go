package rows_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/database"
	"binrelay/tests/rig"
)

// awkwardGlobals change what a plain session's queries return. Each server knows only some.
var awkwardGlobals = []string{
	"sql_select_limit = 1", "max_join_size = 1", "sql_big_selects = 0", "sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'",
	"sql_safe_updates = 1", "sql_auto_is_null = 1", "sql_quote_show_create = 0", "autocommit = 0", "completion_type = 'RELEASE'",
	"group_concat_max_len = 4", "max_sort_length = 64", "sort_buffer_size = 32768", "lc_messages = 'de_DE'",
	"transaction_isolation = 'READ-UNCOMMITTED'", "tx_isolation = 'READ-UNCOMMITTED'",
	"max_execution_time = 200", "max_statement_time = 0.2", "wait_timeout = 1", "idle_transaction_timeout = 1",
	"show_gipk_in_create_table_and_information_schema = OFF", "system_versioning_asof = '2001-01-01'", "old_mode = 'ZERO_DATE_TIME_CAST'",
	"init_connect = 'SET NAMES latin1, sql_select_limit = 1; START TRANSACTION WITH CONSISTENT SNAPSHOT'",
}

func accessTo(server *rig.MySQL) database.Server {
	return database.Server{Section: "mysql", Address: server.Addr, User: rig.User, Password: rig.Password, Timeout: 3 * time.Second}
}

func openSession(t *testing.T, server *rig.MySQL) *database.Conn {
	t.Helper()
	var conn *database.Conn
	rig.WaitFor(t, "a connection", func() bool { // a loaded machine may miss the short timeout, or those of awkwardGlobals
		var err error
		if conn, err = accessTo(server).Connect(t.Context()); err != nil {
			t.Log(err)
		}
		return err == nil
	})
	t.Cleanup(conn.Close)
	return conn
}

func TestSessions(t *testing.T) {
	t.Parallel()
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			server := rig.StartMySQL(t, version)
			t.Run("no global setting changes an answer", func(t *testing.T) { testGlobalSettings(t, server) })
			t.Run("a slow query is awaited, and a dead server is not", func(t *testing.T) { testSilence(t, server) })
		})
	}
}

func testGlobalSettings(t *testing.T, server *rig.MySQL) {
	root, writer := server.Session(t), server.Session(t)
	root.Exec("CREATE DATABASE d")
	root.Exec("CREATE TABLE d.t (id int PRIMARY KEY, c char(5), long_text varchar(200))")
	root.Exec("INSERT INTO d.t VALUES (1, 'é', CONCAT(REPEAT('x', 150), 'c')), (2, 'b', CONCAT(REPEAT('x', 150), 'a')), (3, 'c', CONCAT(REPEAT('x', 150), 'b'))")
	_ = root.Try("SET sql_generate_invisible_primary_key = ON") // MySQL 8 only
	root.Exec("CREATE TABLE d.keyless (v int) /*M! WITH SYSTEM VERSIONING */")
	root.Exec("INSERT INTO d.keyless VALUES (7)")
	writer.Exec("BEGIN")
	writer.Exec("INSERT INTO d.t VALUES (4, 'dirty', '')")

	answers := func() (all []string) {
		conn := openSession(t, server)
		if conn.IsInTransaction() {
			t.Error("the session begins within a transaction")
		}
		for _, query := range []string{
			"SELECT id, c, HEX('é\\n') FROM d.t ORDER BY long_text", "SELECT GROUP_CONCAT(a.id) FROM d.t a, d.t b WHERE a.c > ''", "SELECT v FROM d.keyless",
			"SELECT table_name FROM information_schema.tables WHERE table_schema = 'd' ORDER BY 1",
			"SHOW CREATE TABLE d.t", "SHOW CREATE TABLE d.keyless", "SELECT YEAR(CAST(TIME '10:00:00' AS DATETIME)) > 0", "SELECT missing FROM d.t",
			"SELECT SLEEP(0.3)", "BEGIN", "COMMIT", "SELECT @@autocommit, @@wait_timeout, @@sql_safe_updates, @@sql_auto_is_null",
		} {
			rows, err := conn.Query(query)
			if err != nil {
				rows = [][]string{{err.Error()}}
			}
			all = append(all, query+" gives "+strings.Join(slices.Concat(rows...), "|"))
		}
		return all
	}
	want := answers()
	if !strings.HasSuffix(want[0], "gives 2|b|C3A90A|3|c|C3A90A|1|é|C3A90A") {
		t.Fatal(want[0])
	}
	for _, setting := range awkwardGlobals {
		err := root.Try("SET GLOBAL " + setting)
		untranslated := server.Version == rig.MySQL57 && strings.HasPrefix(setting, "lc_messages") // this build has no messages
		if err != nil && database.ErrorCode(err) != mysql.ER_UNKNOWN_SYSTEM_VARIABLE && !untranslated {
			t.Fatal(err)
		}
	}
	for i, got := range answers() {
		if got != want[i] {
			t.Errorf("%s\nwant: %s", got, want[i])
		}
	}
}

func testSilence(t *testing.T, server *rig.MySQL) {
	conn := openSession(t, server)
	if interrupted, err := conn.Value("SELECT SLEEP(9)"); err != nil || interrupted != "0" {
		t.Fatalf("a query of three timeouts gave %q, %v", interrupted, err)
	}
	server.Signal(syscall.SIGSTOP)
	_, err := conn.Value("SELECT SLEEP(600)")
	if err == nil {
		t.Fatal("a stopped server has answered")
	}
	if text := accessTo(server).Explain(err).Error(); !strings.Contains(text, "mysql.timeout") || strings.Contains(text, "check the address") {
		t.Error(text)
	}
}
