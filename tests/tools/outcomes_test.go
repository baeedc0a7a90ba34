package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// outcome is DDL that does not do what its text says, and the messages that must come of it.
type outcome struct {
	name string
	// on lists the servers, or is empty for all.
	on string
	// before runs before the first start. Statements end with "; ". One that
	// begins with "!" must fail, and one with "2 " runs in a second session.
	before, script string
	// want has "TYPE table" for DDL and "table:values" for an inserted row.
	want string
}

const (
	mysqls = "5.7 8.0 8.4 9.6"
	family = "CREATE TABLE parent (id int KEY); CREATE TABLE child (id int KEY, FOREIGN KEY (id) REFERENCES parent (id)); CREATE TABLE other (id int)"
	// Only a session in statement format logs what it does to temporary tables.
	logsAll = "2 SET binlog_format = STATEMENT; "
)

var outcomes = []outcome{
	{"a foreign key keeps one table of a DROP", "5.7 mariadb", family,
		"!DROP TABLE parent, other; INSERT parent VALUES (1)", "ERASE other, parent:1"},
	{"the table that a DROP left gets no row", "5.7 mariadb", family,
		"!DROP TABLE IF EXISTS parent, child; CREATE TABLE child (no int); INSERT child VALUES (1)", "ERASE child, CREATE child, child:1"},
	{"a failed DROP is run again", "5.7 mariadb", family,
		"!DROP TABLE IF EXISTS parent, child; DROP TABLE IF EXISTS parent, child", "ERASE child, ERASE parent"},
	{"a DROP names a missing table", "5.7 mariadb", family,
		"!DROP TABLE missing, other; CREATE TABLE IF NOT EXISTS other (no int); INSERT other VALUES (1)", "ERASE other, CREATE other, other:1"},
	{"DROP DATABASE fails half way", "5.7 mariadb",
		"CREATE TABLE parent (id int KEY); CREATE TABLE été (id int); CREATE TABLE rig.DB (id int KEY, FOREIGN KEY (id) REFERENCES DB.parent (id))",
		"2 SET NAMES latin1; !2 DROP DATABASE DB; INSERT parent VALUES (1)", "ERASE été, parent:1"},
	{"CREATE OR REPLACE only drops", "mariadb", family,
		"!CREATE OR REPLACE TABLE other (a int, a int); !CREATE OR REPLACE TABLE parent (no int); INSERT parent VALUES (1)", "ERASE other, parent:1"},
	{"IF NOT EXISTS meets a view", "", "CREATE VIEW v AS SELECT 1; CREATE VIEW w AS SELECT 1",
		"CREATE TABLE IF NOT EXISTS v (a int); CREATE TABLE IF NOT EXISTS w (a int); DROP VIEW IF EXISTS v; " +
			"CREATE TABLE IF NOT EXISTS v (b int unsigned); INSERT v VALUES (4000000000); ALTER TABLE v ADD c int", "CREATE v, v:4000000000, ALTER v"},
	{"IF NOT EXISTS meets what was made unlogged", mysqls, "DROP DATABASE DB",
		"SET sql_log_bin = 0; CREATE DATABASE DB CHARSET latin1; CREATE TABLE DB.t (a int unsigned); SET sql_log_bin = 1; " +
			"CREATE DATABASE IF NOT EXISTS DB; CREATE TABLE IF NOT EXISTS DB.t (a int); CREATE TABLE DB.u (s text); " +
			"INSERT DB.t VALUES (4000000000); INSERT DB.u VALUES ('Ã©'); ALTER TABLE DB.u ADD c int", "CREATE t, CREATE u, t:4000000000, u:Ã©, ALTER u"},
	{"IF EXISTS renames nothing", "mariadb", "CREATE TABLE t (a int)",
		"RENAME TABLE IF EXISTS missing TO t; INSERT t VALUES (1)", "t:1"},
	{"MariaDB renames a temporary table", "mariadb", "CREATE TABLE t (a int); CREATE TABLE u (a int)",
		"2 CREATE TEMPORARY TABLE t (b text); 2 RENAME TABLE t TO away, u TO v; INSERT t VALUES (1); 2 RENAME TABLE away TO t; " +
			"INSERT v VALUES (2); ALTER TABLE t ADD c int", "RENAME v, RENAME v, t:1, v:2, ALTER t"},
	{"MySQL renames the real table", mysqls, "CREATE TABLE t (a int)",
		logsAll + "2 CREATE TEMPORARY TABLE t (b text); 2 RENAME TABLE t TO u; INSERT u VALUES (1); ALTER TABLE u ADD c int", "RENAME u, RENAME u, u:1, ALTER u"},
	{"a temporary table is older than the pipeline", "", "CREATE TABLE t (a int); " + logsAll + "2 CREATE TEMPORARY TABLE t (a int)",
		"2 TRUNCATE t; 2 INSERT t VALUES (7); 2 ALTER TABLE t MODIFY a int unsigned; INSERT t VALUES (-1); 2 DROP TABLE t; ALTER TABLE t ADD c int", "t:-1, ALTER t"},
	{"a temporary table is older than the real one", "", "",
		logsAll + "2 CREATE TEMPORARY TABLE t (a int); CREATE TABLE t (a int); INSERT t VALUES (1); 2 TRUNCATE t; 2 CREATE INDEX i ON t (a)", "CREATE t, t:1"},
	{"a routine means the real table while another session hides it", "",
		"CREATE TABLE t (a int); CREATE PROCEDURE p() BEGIN CREATE TEMPORARY TABLE w (a int);INSERT w VALUES (1);TRUNCATE t;ALTER TABLE t MODIFY a int unsigned;END",
		logsAll + "2 CREATE TEMPORARY TABLE t (a int); CALL p(); INSERT t VALUES (4000000000)", "TRUNCATE t, ALTER t, t:4000000000"},
	{"a temporary table was made unlogged", "", "CREATE TABLE t (a int); CREATE TABLE u (a int); " + logsAll +
		"2 SET sql_log_bin = 0; 2 CREATE TEMPORARY TABLE t (a int); 2 CREATE TEMPORARY TABLE u (a int); 2 SET sql_log_bin = 1",
		"2 ALTER TABLE t MODIFY a int unsigned; 2 ALTER TABLE u RENAME v; INSERT t VALUES (-1)", "t:-1"},
	{"LIKE a temporary table copies its character set", "", "",
		"CREATE TEMPORARY TABLE w (s text) CHARSET latin1; CREATE TABLE t LIKE w; INSERT t VALUES ('Ã©'); " +
			"CREATE TABLE u SELECT * FROM w; ALTER TABLE u ADD z text; INSERT u VALUES ('é', 'é'); DROP TABLE u",
		"CREATE t, t:Ã©, CREATE u, ALTER u, u:é é, ERASE u"},
	{"CONVERT TO DEFAULT from another database", "", "CREATE TABLE t (s text) CHARSET gbk; ALTER DATABASE DB CHARSET latin1",
		"USE rig; ALTER TABLE DB.t CONVERT TO CHARSET DEFAULT; INSERT DB.t VALUES ('Ã©'); DROP TABLE DB.t", "ALTER t, t:Ã©, ERASE t"},
	{"CONVERT TO DEFAULT after another session's ALTER DATABASE", "", "CREATE TABLE t (s text) CHARSET gbk",
		"2 ALTER DATABASE DB CHARSET latin1; ALTER TABLE t CONVERT TO CHARSET DEFAULT; INSERT t VALUES ('Ã©')", "ALTER t, t:Ã©"},
	{"a table is swapped with one that was made unlogged", "", "CREATE TABLE t (a int)",
		"SET sql_log_bin = 0; CREATE TABLE new (b int); SET sql_log_bin = 1; RENAME TABLE t TO old, new TO t; INSERT t VALUES (1)", "RENAME old, RENAME t, t:1"},
}

// onEachServerAnd57 is for what the oldest server does differently.
func onEachServerAnd57(t *testing.T, test func(*testing.T, rig.Version)) {
	t.Helper()
	if !slices.Contains(rig.Versions(), rig.MySQL57) {
		t.Run(string(rig.MySQL57), func(t *testing.T) {
			t.Parallel()
			test(t, rig.MySQL57)
		})
	}
	onEachServer(t, test)
}

// performance runs an outcome's statements in a database of its own.
type performance struct {
	outcome
	database string
	sessions [2]*rig.Session
}

func (p performance) run(t *testing.T, statements string, afterEach func()) {
	t.Helper()
	for statement := range strings.SplitSeq(strings.ReplaceAll(statements, "DB", p.database), "; ") {
		statement, mustFail := strings.CutPrefix(statement, "!")
		session := p.sessions[0]
		if rest, second := strings.CutPrefix(statement, "2 "); second {
			session, statement = p.sessions[1], rest
		}
		if statement == "" {
			continue
		}
		if err := session.Try(statement); (err != nil) != mustFail {
			t.Fatalf("%s: %s gave error %v", p.name, statement, err)
		}
		afterEach()
	}
}

// messagesOf describes one database's messages, in the order of binrelay.seq.
func messagesOf(records []rig.Record, database string) string {
	var messages []string
	for _, record := range rig.InSequence(records) {
		message := gjson.ParseBytes(record.Value)
		switch table := message.Get("table").Str; {
		case message.Get("database").Str != database:
		case message.Get("isDdl").Bool():
			messages = append(messages, message.Get("type").Str+" "+table)
		default:
			var values []string
			for _, value := range message.Get("data.0.@values").Array() {
				values = append(values, value.Str)
			}
			messages = append(messages, table+":"+strings.Join(values, " "))
		}
	}
	return strings.Join(messages, ", ")
}

// One relay reads each statement at once, and so asks the server. The other reads all late, and must ask the binlog.
func TestMessagesSayWhatDDLReallyDid(t *testing.T) {
	onEachServerAnd57(t, func(t *testing.T, version rig.Version) {
		live := fixture.On(t, rig.SharedMySQL(t, version))
		late := fixture.On(t, live.MySQL)
		for _, f := range []*fixture.Pipeline{live, late} {
			f.Configure(fmt.Sprintf(`{tables: {include: ['%s_\d+\..*']}, topics: {partitions: 1}}`, live.DB))
		}
		var performances []performance
		for i, o := range outcomes {
			if o.on != "" && !strings.Contains(o.on, strings.TrimSuffix(string(version), "-11.8")) {
				continue
			}
			p := performance{o, fmt.Sprint(live.DB, "_", i), [2]*rig.Session{live.MySQL.Session(t), live.MySQL.Session(t)}}
			p.run(t, "CREATE DATABASE DB; USE DB; 2 USE DB; "+o.before, func() {})
			performances = append(performances, p)
		}
		late.Start().Stop()
		relay := live.Start()
		for _, p := range performances {
			p.run(t, p.script, func() { live.CatchUp(relay) })
		}
		late.RelayAll()
		for mode, f := range map[string]*fixture.Pipeline{"live": live, "late": late} {
			records := f.Records()
			for _, p := range performances {
				if got := messagesOf(records, p.database); got != p.want {
					t.Errorf("%s, read %s:\n got %s\nwant %s", p.name, mode, got, p.want)
				}
			}
		}
	})
}

func TestTemporaryTableIsKnownAfterARestart(t *testing.T) {
	t.Parallel()
	f := fixture.On(t, rig.StartMySQL(t, rig.MariaDB))
	f.Configure(`topics: {partitions: 1}`)
	f.Exec("CREATE TABLE t (id int KEY)")
	f.Start().Stop()
	f.Exec("INSERT t VALUES (1)", "SET binlog_format = STATEMENT", "CREATE TEMPORARY TABLE t (id int)", "FLUSH BINARY LOGS")
	f.RelayAll()
	file, _, _ := strings.Cut(f.BinlogEnd(), ":")
	rig.WaitFor(t, "the purge", func() bool {
		f.Exec("PURGE BINARY LOGS TO '" + file + "'")
		return len(f.SQL.Query("SHOW BINARY LOGS")) == 1
	})
	f.Exec("TRUNCATE t", "DROP TABLE t", "TRUNCATE t")
	f.RelayAll()
	wantMessages(f, "t:1, TRUNCATE t")
}

func wantMessages(f *fixture.Pipeline, want string) {
	f.T.Helper()
	if got := messagesOf(f.Records(), f.DB); got != want {
		f.T.Fatalf("Kafka has %s, want %s", got, want)
	}
}

func TestFailedDropThatNothingProvesStopsTheRelay(t *testing.T) {
	t.Parallel()
	f := fixture.On(t, rig.SharedMySQL(t, rig.MySQL57))
	f.Configure(`topics: {partitions: 1}`)
	f.Exec(strings.Split(family, "; ")...)
	f.Start().Stop()
	if f.SQL.Try("DROP TABLE parent, other") == nil {
		t.Fatal("the foreign key did not keep its table")
	}
	f.Exec("CREATE TABLE IF NOT EXISTS parent (no int)", "INSERT parent VALUES (1)")
	f.Run("run", 1, "failed half way", `"DB.parent"`, "checkpoint skip")
	f.Run("checkpoint skip --yes", 0, "SKIPS 1 transaction")
	f.RelayAll()
	wantMessages(f, "CREATE parent, parent:1")
}

func TestRestartOfTheServerEmptiesMemoryTables(t *testing.T) {
	onEachServerAnd57(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.StartMySQL(t, version))
		f.Configure(`topics: {partitions: 1}`)
		f.Exec("CREATE TABLE m (id int KEY) ENGINE=MEMORY", "CREATE TABLE mé LIKE m")
		f.Start().Stop()
		f.Exec("INSERT m VALUES (1)")
		f.MySQL.Stop(t)
		f.MySQL.Start(t)
		f.SQL = f.MySQL.Session(t)
		f.Exec("INSERT DB.m VALUES (2)", "SET NAMES latin1", "SELECT * FROM DB.m\xe9")
		f.Exec("SET binlog_format = STATEMENT", "DELETE FROM `DB`.`m`")
		stop := f.Run("run", 1, "binlog_format", `"DB.m"`).Stderr
		if skip := strings.Index(stop, "checkpoint skip"); skip < 0 || skip > strings.Index(stop, "accept_statements") {
			t.Error("the error does not name checkpoint skip first")
		}
		wantMessages(f, "m:1, TRUNCATE m, m:2, TRUNCATE mé")
	})
}
