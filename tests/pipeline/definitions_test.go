package pipeline_test

import (
	"fmt"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestNewlyIncludedTableHasTheDefinitionsOfItsTime(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.SharedMySQL(t, version))
		f.Configure(`{tables: {exclude: ['DB\.t']}, messages: {ddl: none}}`)
		f.Exec("CREATE TABLE t (id int PRIMARY KEY, a int)")
		f.Begin()
		f.Exec("ALTER TABLE t CHANGE a b int")
		f.RelayAll()

		f.Exec("INSERT INTO t VALUES (1, -1)", "DELETE FROM t", "ALTER TABLE t CHANGE b c int unsigned", "INSERT INTO t VALUES (2, 4294967295)")
		f.Configure(`tables: {exclude: []}`)
		f.RelayAll()
		f.WantMessages("INSERT t b=-1 id=1", "DELETE t b=-1 id=1", "INSERT t c=4294967295 id=2")
	})
}

// startBeforeAlter begins a pipeline ahead of a row whose definition the server has since changed.
func startBeforeAlter(t *testing.T, server *rig.MySQL) *fixture.Pipeline {
	t.Helper()
	f := fixtureOn(t, server)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, a int)", "CREATE TABLE quiet LIKE t")
	file, offset := binlogEnd(f)
	f.Exec("ALTER TABLE quiet CHANGE a b int", "INSERT INTO quiet VALUES (1, 1)", "CREATE TABLE IF NOT EXISTS quiet (other text)",
		"INSERT INTO t VALUES (1, 1)", "ALTER TABLE t CHANGE a b int", "INSERT INTO t VALUES (2, 2)")
	f.Configure(fmt.Sprintf("{mysql: {start: '%s:%d'}, messages: {ddl: none}}", file, offset))
	return f
}

func TestUnprovenDefinitionStopsTheRelay(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := startBeforeAlter(t, rig.SharedMySQL(t, version))
		f.WantStop(`"DB.t"`, "nothing proves", "tables.exclude")
		f.WantMessages("INSERT quiet b=1 id=1")

		// The way on that the message gives.
		f.Configure(`tables: {exclude: ['DB\.t']}`)
		f.RelayAll()
		f.Configure(`tables: {exclude: []}`)
		f.Exec("INSERT INTO t VALUES (3, 3)")
		f.RelayAll()
		f.WantMessages("INSERT quiet b=1 id=1", "INSERT t b=3 id=3")
	})
}

func TestFullMetadataProvesADefinition(t *testing.T) {
	t.Parallel()
	f := startBeforeAlter(t, rig.StartMySQL(t, rig.MySQL84, "--binlog-row-metadata=FULL"))
	f.Exec("SET sql_log_bin = 0", "ALTER TABLE quiet CHANGE b c int", "SET sql_log_bin = 1", "INSERT INTO quiet VALUES (2, 2)")
	f.RelayAll()
	f.WantMessages("INSERT quiet b=1 id=1", "INSERT t a=1 id=1", "INSERT t b=2 id=2", "INSERT quiet c=2 id=2")
}

func TestUnloggedColumnIsFoundByTheTableMap(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.SharedMySQL(t, version))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		f.Begin()
		// On MariaDB such a column looks like the hidden hash of a long unique key.
		f.Exec("SET sql_log_bin = 0", "ALTER TABLE t ADD v bigint unsigned NOT NULL", "SET sql_log_bin = 1", "INSERT INTO t VALUES (1, 2)")
		f.WantText(f.RelayAll(), "took a table's definition from the server")
		f.WantMessages("INSERT t id=1 v=2")
	})
}

func TestRecreatedDatabaseLeavesNoProof(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Exec("CREATE TABLE t (a int) ENGINE = MyISAM")
	file, offset := binlogEnd(f)
	f.Exec("INSERT INTO t VALUES (1)", "DROP DATABASE DB", "CREATE DATABASE DB", "CREATE TABLE IF NOT EXISTS DB.t (b int) ENGINE = MyISAM")
	f.Configure(fmt.Sprintf("mysql: {start: '%s:%d'}", file, offset))
	f.WantStop(`"DB.t"`, "nothing proves")
}

func TestGeneratedKeyIsKnownWhenTheServerHidesIt(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84,
		"--sql-generate-invisible-primary-key=ON", "--show-gipk-in-create-table-and-information-schema=OFF"))
	f.Exec("CREATE TABLE t (a int)")
	f.Begin()
	f.Exec("INSERT INTO t VALUES (5)")
	f.RelayAll()
	f.WantMessages("INSERT t a=5 my_row_id=1")
}

func TestLabelsThatTheServerCannotShowAreNotGuessed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`messages: {values: typed}`)
	f.Exec("CREATE TABLE t (e enum('ok', '🚚'))")
	f.Begin()
	f.Exec("INSERT INTO t VALUES ('🚚')")
	f.WantStop(`labels of column "e"`, "messages.values")
	f.Configure(`messages: {values: strings}`)
	f.RelayAll()
	f.WantMessages("INSERT t e=2")
}
