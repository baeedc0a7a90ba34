package routing_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestTheManualRoutesByRegion(t *testing.T) {
	t.Parallel()
	f := begun(t, fromManual(t, "yaml", 2), createOrders, "INSERT INTO orders VALUES (9, 'old')")
	f.WantTopics(map[string]int{})
	f.Run("provision", 0, "orders_{row.region}", "routed")
	relay := f.Start()
	f.Exec("INSERT INTO orders VALUES (1, 'eu'), (2, 'us'), (3, 'eu')", "UPDATE orders SET region = 'us' WHERE id = 1", "DELETE FROM orders WHERE id = 3")
	f.CatchUp(relay)
	f.Run("snapshot DB.orders", 0)
	wantRouted(f,
		"orders_eu: INSERT orders id=1 region=eu", "orders_us: INSERT orders id=2 region=us", "orders_eu: INSERT orders id=3 region=eu",
		"orders_eu: DELETE orders id=1 region=eu", "orders_us: INSERT orders id=1 region=us", "orders_eu: DELETE orders id=3 region=eu",
		"orders_us: INSERT orders id=1 region=us", "orders_us: INSERT orders id=2 region=us", "orders_old: INSERT orders id=9 region=old")
	for _, m := range f.Messages() {
		assert.Equal(t, m.Old, nil)
	}

	f.Run("verify DB\\..*", 0, "DB.orders: equal")
	f.Run("explain DB.orders", 0, "orders_{row.region}", "eu goes to "+f.Topic("orders_eu"), "agrees with the rules")
	f.Run("explain DB.orders --key 1", 2, "is routed")
	f.Run("status --topics --json", 0, "DB.orders[eu]")
	f.Run("doctor", 0)
	f.Run("audit", 0)
	f.Run("tail DB.orders[eu] --last 1 --count 1", 0, "DELETE", "id=3")
	f.Run("tail DB.orders --last 1", 2, "is routed", f.Topic("orders_us"))
	f.Configure(fmt.Sprintf("apply: {address: %q, user: root, state_database: DB_state, tables: [{from: 'DB\\..*', to: 'DB_copy.{table}'}]}", f.MySQL.Addr))
	f.Run("apply --once", 1, "DB.orders", "routed by a column")

	// The row is now missing from one topic, and left over in another.
	f.Exec("SET sql_log_bin = 0", "UPDATE orders SET region = 'eu' WHERE id = 2")
	f.Run("verify DB.orders --json", 3, `"missing":1`, `"extra":1`)
}

func TestStatementsReachEveryTopicOfTheTable(t *testing.T) {
	t.Parallel()
	f := begun(t, byRegion)
	f.Exec(createOrders, "INSERT INTO orders VALUES (1, 'eu')", "ALTER TABLE orders RENAME COLUMN region TO area", "INSERT INTO orders VALUES (2, 'us')")
	f.RelayAll()
	f.Exec("RENAME TABLE orders TO orders2", "TRUNCATE orders2", "INSERT INTO orders2 VALUES (3, 'eu')")
	f.RelayAll()
	f.Run("verify DB\\..*", 0)
	f.Run("audit", 0)
	f.Exec("DROP TABLE orders2")
	f.RelayAll()
	wantRouted(f,
		"orders_eu: INSERT orders id=1 region=eu", "orders_eu: ALTER orders", "orders_us: INSERT orders area=us id=2",
		"orders_eu: RENAME orders2", "orders_us: RENAME orders2", "orders_eu: TRUNCATE orders2", "orders_us: TRUNCATE orders2",
		"orders_eu: INSERT orders2 area=eu id=3", "orders_eu: ERASE orders2", "orders_us: ERASE orders2")
	messages := f.Messages()
	assert.Equal(t, messages[5].Seq, messages[6].Seq)
}

func TestEveryValueGetsALegalTopicOfItsOwn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Configure(`topics: {partitions: 1, rules: [{tables: 'DB\.t', topic: '{row.v}'}, {tables: 'DB\.later', topic: named}]}`)
	f.Configure("messages: {dead_letter_topic: " + f.Topic("dead") + "}")
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v varbinary(400))", "CREATE TABLE other (id int PRIMARY KEY)")
	f.Begin()
	long := strings.Repeat("x", 300)
	values := []string{"NULL", "'null'", "''", "' '", "'eu'", "'EU'", "'a.b'", "'a_b'", "'Zürich'", "x'ff00'", "'" + long + "1'", "'" + long + "2'", "'dead'", "'named'", "'DB.other'", "'DB.late'"}
	for id, value := range values {
		f.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, %s)", id, value))
	}
	f.Exec("CREATE TABLE later (id int PRIMARY KEY)", "CREATE TABLE late (id int PRIMARY KEY)", "INSERT INTO other VALUES (1)")
	f.RelayAll()
	seen := map[string]bool{f.Topic("dead"): true}
	for _, m := range f.Messages() {
		if seen[m.Topic] {
			t.Errorf("%s went to %s, which is another's", m, m.Topic)
		}
		seen[m.Topic] = true
	}
	assert.Equal(t, len(seen), 1+len(values)+3)
	f.Run("verify DB.t", 0)
	f.Run("audit", 0)
}

func TestTopicsMaxStopsTheRelayAndLosesNothing(t *testing.T) {
	t.Parallel()
	f := begun(t, byRegion, createOrders, "CREATE TABLE other (id int PRIMARY KEY)")
	f.Exec("INSERT INTO orders VALUES (1, 'a'), (2, 'b'), (3, 'c')")
	f.Configure("topics: {max: 2}")
	f.WantStop(`column "region" of table "DB.orders"`, "topics.max (2)")
	f.Configure("topics: {max: 4}") // the rig has a topic too
	f.WantStop("topics.max (4)", `table "DB.orders" has a new value`)
	f.WantTopics(map[string]int{"DB.other": 2})
	f.Configure("topics: {max: 5}")
	f.RelayAll()
	wantRouted(f, "orders_a: INSERT orders id=1 region=a", "orders_b: INSERT orders id=2 region=b", "orders_c: INSERT orders id=3 region=c")
}

func TestALostColumnStopsTheRelayUntilTheRuleNamesAnother(t *testing.T) {
	t.Parallel()
	f := begun(t, byRegion, "CREATE TABLE orders (id int PRIMARY KEY, region enum('eu', 'us'))")
	f.Exec("INSERT INTO orders VALUES (1, 'us')")
	f.RelayAll()
	// As gh-ost renames a column.
	f.Exec("INSERT INTO orders VALUES (2, 'us')", "CREATE TABLE _orders_gho (id int PRIMARY KEY, area enum('us', 'eu'))",
		"RENAME TABLE orders TO _orders_del, _orders_gho TO orders", "INSERT INTO orders VALUES (3, 'us')")
	f.WantStop(`table "DB.orders" sends no column "region"`)
	f.Run("doctor", 3, `sends no column "region"`)
	f.Configure(strings.Replace(byRegion, "region", "area", 1))
	f.RelayAll()
	wantRouted(f, "orders_us: INSERT orders id=1 region=2", "orders_us: INSERT orders id=2 region=2", "orders_us: RENAME orders", "orders_us: INSERT orders area=1 id=3")
}

func TestAPartialRowThatCannotBeRoutedIsSkippedByHand(t *testing.T) {
	t.Parallel()
	f := begun(t, byRegion+"\nmysql: {accept_partial_rows: true}", createOrders, "INSERT INTO orders VALUES (1, 'eu')")
	f.Exec("SET binlog_row_image = MINIMAL", "UPDATE orders SET region = 'us'", "INSERT INTO orders VALUES (2, 'eu')")
	f.WantStop(`the binlog lacks a column, "region"`, "checkpoint skip")
	f.Run("checkpoint skip --yes", 0)
	f.RelayAll()
	wantRouted(f, "orders_eu: INSERT orders id=2 region=eu")
}

func TestAHiddenColumnCannotRoute(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Configure(byRegion + "\nhashing: {key: " + strings.Repeat("k", 32) + "}")
	f.Exec(createOrders)
	for _, hiding := range []string{"hash: [region]", "drop: [region]", "mask: {region: x}", "keep_last: {region: 1}"} {
		f.Configure(`transforms: [{tables: 'DB\.orders', ` + hiding + `}]`)
		f.WantStop("transforms[0]", `"region"`, "names of topics")
	}
	f.Run("doctor", 3, "names of topics")
	f.WantTopics(map[string]int{})
}

// One event of the binlog has rows that stay, move, and leave or enter a filter.
func TestThroughTheFunctionsInEachFormat(t *testing.T) {
	t.Parallel()
	for _, messages := range []string{"{pack: true}", "{format: maxwell}", "{format: debezium}"} {
		t.Run(messages, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t)
			f.Configure(byRegion + "\nmessages: " + messages + "\n" + `transforms: [{tables: 'DB\.orders', where: n < 3}]`)
			useFunctions(f)
			f.Exec("CREATE TABLE orders (id int PRIMARY KEY, region varchar(9), n int)")
			relay := f.Start()
			f.Exec("INSERT INTO orders VALUES (1, 'eu', 0), (2, 'us', 1), (3, 'eu', 2), (4, 'us', 3), (5, NULL, 0)",
				"UPDATE orders SET n = (n + 1) % 4, region = IF(id % 3 = 2, 'eu', region)", "ALTER TABLE orders COMMENT 'x'")
			f.CatchUp(relay)
			f.Run("verify DB.orders --json", 0, `"rows":4`)
			assert.Equal(t, len(f.Topics()), 3)
			if !strings.Contains(messages, "debezium") {
				return
			}
			var rows []string
			for _, r := range rig.InSequence(f.Records()) {
				var envelope struct {
					Op     string
					Source struct{ Row int }
				}
				if json.Unmarshal(r.Value, &envelope) == nil && envelope.Op != "" {
					rows = append(rows, fmt.Sprint(envelope.Op, envelope.Source.Row))
				}
			}
			assert.Lines(t, rows[4:7], "u0", "d1", "c1")
		})
	}
}

func TestATakeoverKeepsEachChangesNumber(t *testing.T) {
	t.Parallel()
	for _, delivery := range []string{"exactly-once", "at-least-once"} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			f := begun(t, byRegion+"\nredis: {lease: 1s}\nkafka: {delivery: "+delivery+"}", createOrders)
			leader, standby := f.Start(), f.Start()
			const rounds = 6
			for i := range rounds {
				f.Exec(fmt.Sprintf("INSERT INTO orders VALUES (%d, 'r0')", i), fmt.Sprintf("ALTER TABLE orders COMMENT '%d'", i),
					fmt.Sprintf("UPDATE orders SET region = 'r%d' WHERE id = %d", i+1, i))
				if i == rounds/2 {
					leader.Kill()
				}
			}
			f.CatchUp(standby)
			var numbers []uint64
			for _, r := range rig.InSequence(f.Records()) {
				numbers = append(numbers, r.Seq())
			}
			numbers = slices.Compact(numbers)
			assert.Equal(t, len(numbers), 4*rounds)
			f.Run("verify DB\\..*", 0)
		})
	}
}

func TestShardsShareEachValuesTopicAfterAReload(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Configure(`tables: {exclude: ['DB\.orders.*']}`)
	f.Exec(createOrders, "CREATE TABLE orders2 LIKE orders")
	relay := f.StartReloadable("run")
	f.Configure("tables: {exclude: []}\n" + byRegion)
	relay.Reload()
	relay.AwaitLog("msg=reloaded", 1)
	f.Exec("INSERT INTO orders VALUES (1, 'é')", "INSERT INTO orders2 VALUES (1, 'é'), (2, 'us')", "DELETE FROM orders")
	f.CatchUp(relay.Process)
	assert.Equal(t, len(f.Topics()), 2)
	f.Run(`verify DB\..*`, 0, "DB.orders: equal (0 rows", "DB.orders2: equal (2 rows")
}

func TestVerifyFindsARowThatIsAlsoInAWrongTopic(t *testing.T) {
	t.Parallel()
	f := begun(t, byRegion, "CREATE TABLE orders (id int PRIMARY KEY, region enum('eu'))")
	f.Start()
	f.Exec("INSERT INTO orders VALUES (1, 'eu')", "ALTER TABLE orders MODIFY region enum('EU')")
	f.Run("snapshot DB.orders", 0)
	// The ALTER keeps verify from calling the extra row a proven difference.
	f.Run("verify DB.orders --json", 1, `"missing":0`, `"unproven":1`)
	f.WantTopics(map[string]int{"orders_eu": 2, "orders_EU": 2})
}

func TestNewValuesNeedNoTopicsOnceTheRuleNamesNoColumn(t *testing.T) {
	t.Parallel()
	f := begun(t, byRegion, createOrders)
	f.Exec("INSERT INTO orders VALUES (0, 'eu')")
	f.RelayAll()
	f.Configure(`topics: {max: 3, rules: [{tables: 'DB\.orders', topic: whole}]}`)
	f.Exec("INSERT INTO orders VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')")
	f.RelayAll()
	f.WantTopics(map[string]int{"orders_eu": 2, "whole": 2})
	f.Run("verify DB.orders", 0)
}

func TestDoubtfulLabelsCannotRoute(t *testing.T) {
	t.Parallel()
	f := begun(t, byRegion, "SET NAMES utf8mb4", "CREATE TABLE orders (id int PRIMARY KEY, region enum('😀', 'x')) CHARSET utf8mb4")
	f.Exec("INSERT INTO orders VALUES (1, 1)")
	f.WantStop(`labels of column "region" are not certain`, "topics or events")
}
