package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"binrelay/infra/explain"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestExplainNamesTheRuleAndThePinThatOverrulesIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Exec("CREATE TABLE orders (id int PRIMARY KEY, tenant int)", "CREATE TABLE shard_1 (id int PRIMARY KEY)", "CREATE TABLE shard_2 (id int PRIMARY KEY)",
		"CREATE TABLE tmp (id int)", "CREATE TABLE _orders_gho (id int)", "CREATE TABLE `a.\x1bb` (id int)")
	f.Configure(`{tables: {exclude: ['.*\.tmp']}, topics: {rules: [{tables: 'DB\.shard_\d', topic: shards, partitions: 5}]}}`)
	before := storedState(f)
	if listed := f.Run("explain", 0, "Captured: 5 of", "would create 4 topics", `not captured: tables.exclude[0] '.*\.tmp'`, "working table", `a.\x1bb`); strings.Contains(listed.Stdout, "\x1b") {
		t.Error("a name can steer the terminal")
	}
	f.Run("explain DB.shard_2", 0, `yes: tables.include[1] 'DB\..*'`, `topics.rules[1] 'DB\.shard_\d'`, f.Prefix+"shards", "Partitions  5", "Key         id", "none yet")
	f.Run("explain mysql.user", 0, "no: it is in a system schema")
	f.Run("explain other.t", 0, "no: no pattern of tables.include")
	f.Run("explain DB.ordres", 0, `did you mean "DB.orders"?`, f.Prefix+"DB.ordres")
	f.Run("explain shard_", 2, "database.table", `.shard_1"?`)
	f.Run("explain DB.orders --key 1 --key 2", 2, "partitioned by (id)")
	f.Run("explain DB.tmp --key 1", 2, "not captured")
	wantUnchanged(f, before)

	f.RelayAll()
	f.Run("explain DB.orders", 0, "agrees with the rules")
	f.Configure(`topics: {rules: [{tables: 'DB\.orders', topic: v2, partitions: 12, key: [tenant]}, {tables: 'DB\.late', key: [absent]}]}`)
	f.Exec("CREATE TABLE late (id int)")
	f.Run("explain DB.orders", 0, "Topic       "+f.Prefix+"DB.orders", "Partitions  3", "Key         id", "ask for topic "+f.Prefix+"v2, 12 partitions, key (tenant)")
	f.Configure(`topics: {create: never}`)
	f.Run("explain", 0, "would create 1 topic.", "its pin overrules", `no column "absent"`, "topics.create is never")
	f.Configure(fmt.Sprintf("mysql: {address: '%s'}", rig.FreeAddr(t)))
	f.Run("explain DB.tmp", 1, "no: tables.exclude[0]", "mysql.address")
}

func TestExplainedPartitionIsWhereTheRelayPutsTheRow(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"messages: {format: canal}", "messages: {format: maxwell}", "messages: {format: debezium}"} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t)
			f.Configure(settings)
			f.Configure(`topics: {partitions: 11, rules: [{tables: 'DB\.ruled', key: [tenant]}]}`)
			rows := []struct{ table, columns, values, key string }{
				{"plain", "id bigint PRIMARY KEY", "42", "42"},
				{"pair", "a varchar(9), b decimal(6,2), PRIMARY KEY (a, b)", "'größe', 5", "größe --key 5"},
				{"label", "a enum('x','y'), d date, PRIMARY KEY (a, d)", "'y', '2026-01-31'", "y,2026-01-31"},
				{"ruled", "id int PRIMARY KEY, tenant int", "1, -77", "-77"},
				{"heap", "v int", "3", "3"},
			}
			for _, row := range rows {
				f.Exec(fmt.Sprintf("CREATE TABLE %s (%s)", row.table, row.columns))
			}
			explained := func(table, key string) explain.Table {
				return decode[explain.Report](t, f.Run(fmt.Sprintf("explain DB.%s --json --key %s", table, key), 0).Stdout).Tables[0]
			}
			unpinned := explained("pair", rows[1].key)
			relay := f.Start()
			for _, row := range rows {
				f.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%s)", row.table, row.values))
			}
			f.CatchUp(relay)
			relay.Stop()
			f.Configure(`topics: {partitions: 4, rules: []}`)
			tables, records := []explain.Table{unpinned}, f.Records()
			for _, row := range rows {
				tables = append(tables, explained(row.table, row.key))
			}
			for _, table := range tables {
				i := slices.IndexFunc(records, func(r rig.Record) bool { return r.Topic == table.Topic })
				if i < 0 || records[i].Partition != *table.Partition {
					t.Errorf("the row of %s is not in partition %d of %s", table.Table, *table.Partition, table.Topic)
				}
			}
		})
	}
}
