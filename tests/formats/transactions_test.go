package formats

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func onEachServer(t *testing.T, test func(*testing.T, *rig.MySQL)) {
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, rig.SharedMySQL(t, version))
		})
	}
}

// The route function is in another process, and its batches are small, so that transactions span them.
func TestMaxwellMarksTheLastRowOfEachTransaction(t *testing.T) {
	onEachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		f := newFixture(t, mysql, rig.Unique("d"), "{format: maxwell, skip: [delete], maxwell: {partition_by: primary_key}}")
		f.Configure("functions: {max_body: 16KiB}")
		f.Configure(fmt.Sprintf("functions: {route_url: http://%s/route}", f.Start("serve", "route").Addr))
		runScript(f, "CREATE TABLE t (id int PRIMARY KEY, v text)", "CREATE TABLE plain (id int PRIMARY KEY) ENGINE=MyISAM")
		relay := f.Start()
		full := func(id int) string { return fmt.Sprintf("INSERT INTO t VALUES (%d, REPEAT('x', 12000))", id) }
		runScript(f, "BEGIN", full(1), full(2), full(3), "COMMIT",
			"BEGIN", full(4), "DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 2", "COMMIT",
			"BEGIN", "INSERT INTO t VALUES (5, ''), (6, '')", "UPDATE t SET id = 7 WHERE id = 6", "COMMIT",
			"XA START 'x'", full(8), full(9), "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'",
			"INSERT INTO plain VALUES (10)")
		f.CatchUp(relay)

		var got []string
		names := map[string]string{"": "-"}
		for _, record := range rig.InSequence(f.Records()) {
			m := gjson.ParseBytes(record.Value)
			xid := m.Get("xid").Raw
			names[xid] = cmp.Or(names[xid], strconv.Itoa(len(names)))
			got = append(got, fmt.Sprintf("%s %s of %s: %s%s", m.Get("type"), m.Get("data.id"), names[xid], m.Get("xoffset"), m.Get("commit")))
		}
		assert.Lines(t, got,
			"insert 1 of 1: 0", "insert 2 of 1: 1", "insert 3 of 1: true", "insert 4 of 2: true",
			"insert 5 of 3: 0", "insert 6 of 3: 1", "delete 6 of 3: 2", "insert 7 of 3: true",
			"insert 8 of -: 0", "insert 9 of -: true", "insert 10 of -: true",
		)
	})
}

func TestDebeziumTellsOfDeletesAndChangedKeys(t *testing.T) {
	onEachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		f := newFixture(t, mysql, rig.Unique("d"), "{format: debezium}")
		f.Configure("mysql: {time_zone: '+08:00'}")
		relay := f.Start()
		runScript(f, "CREATE TABLE t (id int PRIMARY KEY, at timestamp NULL)", "CREATE TABLE keyless (at timestamp NULL)", "SET time_zone = '+01:00'",
			"INSERT INTO t VALUES (1, '2024-01-01 01:00:00'), (2, NULL)", "UPDATE t SET id = 3 WHERE id = 2", "DELETE FROM t WHERE id = 3",
			"INSERT INTO keyless VALUES (NULL)", "DELETE FROM keyless")
		f.CatchUp(relay)

		var got []string
		for _, record := range rig.InSequence(f.Records()) {
			delete(record.Headers, "binrelay.seq")
			delete(record.Headers, "binrelay.pipeline")
			got = append(got, fmt.Sprintf("%s %s %v %t", record.Key, gjson.GetBytes(record.Value, "[op,source.row,after.at]"), record.Headers, record.Value == nil))
		}
		assert.Lines(t, got,
			`{"id":1} ["c",0,"2024-01-01T00:00:00Z"] map[] false`, `{"id":2} ["c",1,null] map[] false`,
			`{"id":2} ["d",0] map[__debezium.newkey:{"id":3}] false`, `{"id":2}  map[__debezium.newkey:{"id":3}] true`,
			`{"id":3} ["c",0,null] map[__debezium.oldkey:{"id":2}] false`, `{"id":3} ["d",0] map[] false`, `{"id":3}  map[] true`,
			` ["c",0,null] map[] false`, ` ["d",0] map[] false`,
		)
	})
}

func TestAnotherFormatMovesNoKey(t *testing.T) {
	f := newFixture(t, rig.SharedMySQL(t, rig.Versions()[0]), rig.Unique("d"), "{ddl: none}")
	runScript(f, "CREATE TABLE t (id int PRIMARY KEY, v int)")
	relay := f.Start()
	runScript(f, "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 0)")
	for _, format := range []string{"maxwell", "debezium"} {
		f.CatchUp(relay)
		relay.Stop()
		f.Configure("messages: {format: " + format + "}")
		relay = f.Start()
		runScript(f, "UPDATE t SET v = v + 1")
	}
	f.CatchUp(relay)
	messages := map[string]int{}
	for _, record := range f.Records() {
		id := gjson.GetBytes(record.Value, "[data.0.id,data.id,after.id].0").Int()
		messages[fmt.Sprint("row ", id, " in ", record.Partition)]++
	}
	if len(messages) != 6 || len(f.Records()) != 18 {
		t.Errorf("want three messages for each of six rows, in one partition: %v", messages)
	}
}

func TestMaxwellTellsWhatDDLMadeOfATable(t *testing.T) {
	f := newFixture(t, rig.SharedMySQL(t, rig.Versions()[0]), rig.Unique("d"), "{format: maxwell, maxwell: {ddl: true}}")
	f.Configure("topics: {rules: [{tables: '.*', topic: all, drop_columns: [secret]}]}")
	relay := f.Start()
	runScript(f, "CREATE TABLE a (id int PRIMARY KEY, secret int)", "ALTER TABLE a ADD v int", "TRUNCATE a", "RENAME TABLE a TO b", "DROP TABLE b")
	f.CatchUp(relay)
	var got []string
	for _, record := range rig.InSequence(f.Records()) {
		got = append(got, gjson.GetBytes(record.Value, "[type,table,old.table,old.columns.#.name,def.table,def.columns.#.name]").Raw)
	}
	assert.Lines(t, got,
		`["table-create","a","a",["id"]]`, `["table-alter","a","a",["id"],"a",["id","v"]]`,
		`["table-alter","a","a",["id","v"],"b",["id","v"]]`, `["table-drop","b"]`,
	)
}
