package pipeline_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func counter(f *fixture.Pipeline, name string) int {
	f.T.Helper()
	count, err := strconv.Atoi(f.SQL.Query("SHOW GLOBAL STATUS LIKE '" + name + "'")[0][1].String)
	assert.NoError(f.T, err)
	return count
}

func TestManyOpenXATransactionsAreReadInOnePass(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		const each = 30
		f := fixtureOn(t, rig.StartMySQL(t, version))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY, v longblob)", "CREATE TABLE rig.pad (v longblob)", "CREATE TABLE reshaped (id int)")
		f.Configure(`topics: {rules: [{tables: 'DB\.t', drop_columns: [v]}]}`)
		var open []*rig.Session
		prepare := func(count, bytes int) {
			for range count {
				session, xid := f.MySQL.Session(t), fmt.Sprintf("'x%d'", len(open))
				for _, statement := range []string{"XA START " + xid, fmt.Sprintf("INSERT INTO DB.t VALUES (%d, REPEAT('x', %d))", len(open), bytes), "XA END " + xid, "XA PREPARE " + xid} {
					session.Exec(f.Expand(statement))
				}
				open = append(open, session)
			}
		}
		// An xid may be used again, and rows between the open transactions may no longer be decodable.
		f.Exec("XA START 'x0'", "INSERT INTO t VALUES (-1, '')", "XA END 'x0'", "XA PREPARE 'x0'", "XA ROLLBACK 'x0'")
		prepare(each/2, 1)
		f.Exec("INSERT INTO reshaped VALUES (1)", "ALTER TABLE reshaped ADD v int", "INSERT INTO rig.pad VALUES (REPEAT('x', 5000000))", "FLUSH BINARY LOGS")
		prepare(each/4, 1)
		f.Exec("INSERT INTO reshaped VALUES (1, 1)", "ALTER TABLE reshaped ADD w int")
		prepare(each-len(open), 1)
		f.Begin()
		prepare(each, 700_000) // more than fits in memory
		f.RelayAll()

		relay := f.Start()
		connections, sent := counter(f, "Connections"), counter(f, "Bytes_sent")
		var want []string
		for i, session := range slices.Backward(open) {
			if i%7 == 3 {
				session.Exec(fmt.Sprintf("XA ROLLBACK 'x%d'", i))
				continue
			}
			session.Exec(fmt.Sprintf("XA COMMIT 'x%d'", i))
			want = append(want, fmt.Sprint("INSERT t id=", i))
		}
		f.CatchUp(relay)
		if connections = counter(f, "Connections") - connections; connections > each {
			t.Errorf("%d transactions took %d connections", len(open), connections)
		}
		const binlogBytes = 5_000_000 + each*700_000
		if sent = counter(f, "Bytes_sent") - sent; sent > 3*binlogBytes {
			t.Errorf("the server sent %d bytes for a binlog of %d", sent, binlogBytes)
		}
		f.WantMessages(want...)
	})
}

func TestCompressedTransactionOfSeveralPackets(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v blob)")
	f.Configure(`topics: {rules: [{tables: 'DB\.t', drop_columns: [v]}]}`)
	f.Begin()
	const rows = 450
	f.Exec("SET binlog_transaction_compression = ON", fmt.Sprintf(
		"INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) SELECT i, CONCAT(%s'') FROM n",
		rows, strings.Repeat("RANDOM_BYTES(1024), ", 40)))
	f.RelayAll()
	var want []string
	for id := range rows {
		want = append(want, fmt.Sprint("INSERT t id=", id))
	}
	f.WantMessages(want...)
}

func TestListingOpensOnlyWantedTablesAndShardsShareADefinition(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		const shards = 40
		h := historyOf(t, rig.StartMySQL(t, version))
		h.run("CREATE DATABASE d", "USE d", "CREATE TABLE `it's` (id int)", "CREATE VIEW view AS SELECT 1",
			"CREATE TABLE latin (id int PRIMARY KEY AUTO_INCREMENT, v char(1)) ENGINE=MyISAM CHARSET latin1")
		for i := range shards {
			h.Exec(fmt.Sprintf("CREATE TABLE shard%d (id int PRIMARY KEY AUTO_INCREMENT, v char(1)) ENGINE=MyISAM AUTO_INCREMENT=%[1]d", i))
		}
		h.run("FLUSH TABLES", "SET GLOBAL sql_select_limit = 1")
		server, err := h.find(binlog.Point{})
		assert.NoError(t, err)
		f := &fixture.Pipeline{T: t, SQL: h.Session}
		opened := counter(f, "Opened_table_definitions")
		names, err := server.TablesWhere(t.Context(), func(name change.TableName) bool { return !strings.HasPrefix(name.Table, "shard") })
		if got := fmt.Sprint(names); err != nil || got != "[d.it's d.latin]" {
			t.Errorf("listed %s, %v", got, err)
		}
		if opened = counter(f, "Opened_table_definitions") - opened; opened >= shards {
			t.Errorf("the listing opened %d definitions", opened)
		}
		read, _, err := server.ReadSchema(t.Context())
		if err != nil || len(read.Tables) != shards+2 {
			t.Fatalf("read %d tables, %v", len(read.Tables), err)
		}
		in := func(table string) change.TableName { return change.TableName{Database: "d", Table: table} }
		if first := read.Tables[in("shard0")]; first != read.Tables[in("shard39")] || first.Charset != "utf8mb4" || read.Tables[in("latin")].Charset != "latin1" {
			t.Errorf("the shards have %+v and %+v, and the other table %+v", first, read.Tables[in("shard39")], read.Tables[in("latin")])
		}
	})
}
