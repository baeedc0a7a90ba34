package pipeline_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"binrelay/tests/rig"
)

func TestProvisionOnlyCreatesTopics(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`tables: {exclude: ['.*\.secret']}`)
	f.Exec("CREATE TABLE a (id int)", "CREATE TABLE b (id int)", "CREATE TABLE secret (id int)", "CREATE VIEW v AS SELECT 1")
	f.Kafka.CreateTopic(f.T, f.Topic("DB.b"), 5, nil)

	result := f.Call("provision", "--json")
	f.WantText(result.Stdout, `"table":"a","topic":"`+f.Topic("DB.a")+`","partitions":3,"outcome":"created"`, `"partitions":5,"outcome":"existed"`)
	f.WantTopics(map[string]int{"DB.a": 3, "DB.b": 5})
	if state := f.Kafka.Topics(t, "_binrelay."+f.Name); result.Code != 0 || len(state) > 0 {
		t.Errorf("exit status %d and state topics %v, want 0 and none", result.Code, state)
	}
	if again := f.Call("provision"); strings.Contains(again.Stdout, "created") || !strings.Contains(again.Stdout, "existed") {
		t.Errorf("the second call printed:\n%s", again.Stdout)
	}
}

func TestNewTableGetsTheTopicThatItsRuleAsksFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`
topics:
  settings: {retention.ms: 86400000}
  rules: [{tables: 'DB\.product_.*', partitions: 4, replication: 1, settings: {cleanup.policy: compact}}]`)
	f.Exec("CREATE TABLE existing (id int)")
	relay := f.Start()
	f.WantTopics(map[string]int{"DB.existing": 3})

	f.Exec("CREATE TABLE product_new (id int PRIMARY KEY)", "INSERT INTO product_new VALUES (1)")
	f.CatchUp(relay)
	f.WantTopics(map[string]int{"DB.existing": 3, "DB.product_new": 4})
	f.WantMessages("CREATE product_new", "INSERT product_new id=1")
	for key, want := range map[string]string{"cleanup.policy": "compact", "retention.ms": "86400000", "max.message.bytes": "16778240"} {
		if got := f.Setting(f.Topic("DB.product_new"), key); got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
	f.Exec("CREATE TABLE product_keyless (id int)", "INSERT INTO product_keyless VALUES (1)")
	if code := relay.Wait(); code != 1 {
		t.Errorf("exit status %d, want 1", code)
	}
	f.WantText(relay.Log(), "product_keyless", "compacted topic")
}

func TestRulesShareTopicsChooseKeysAndDropColumns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`
messages: {ddl: none}
topics:
  rules:
    - {tables: 'DB\.order_\d+_q\d', topic: orders_v1, partitions: 8, key: [tenant], drop_columns: [Card]}
    - {tables: 'DB\.slim', topic: everything, columns: [id]}
    - {tables: '.*', topic: '{database}'}`)
	f.Begin()
	f.Exec("CREATE TABLE order_2024_q1 (id int PRIMARY KEY, tenant int, card text)", "CREATE TABLE order_2024_q2 LIKE order_2024_q1",
		"CREATE TABLE slim LIKE order_2024_q1", "CREATE TABLE a (id int)", "CREATE TABLE b (id int)",
		"INSERT INTO order_2024_q1 VALUES (1, 7, 'x'), (2, 7, 'x')", "INSERT INTO order_2024_q2 VALUES (3, 7, 'x')",
		"UPDATE order_2024_q2 SET tenant = 8", "INSERT INTO slim VALUES (1, 2, 'x')")
	f.RelayAll()
	f.WantTopics(map[string]int{"orders_v1": 8, "everything": 3, "DB": 3})
	f.WantMessages("INSERT order_2024_q1 id=1 tenant=7", "INSERT order_2024_q1 id=2 tenant=7", "INSERT order_2024_q2 id=3 tenant=7",
		"DELETE order_2024_q2 id=3 tenant=7", "INSERT order_2024_q2 id=3 tenant=8", "INSERT slim id=1")
	if m := f.Messages(); m[0].Partition != m[1].Partition || m[0].Partition != m[3].Partition || m[4].Partition == m[0].Partition {
		t.Errorf("the tenant does not choose the partition: %d %d %d %d", m[0].Partition, m[1].Partition, m[3].Partition, m[4].Partition)
	}
}

func TestEveryNameGetsAStableTopicOfItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`topics: {rules: [{tables: '.*\.long.*', topic: '{table}{table}{table}{table}{table}'}, {tables: '.*\.(x_)?flat', topic: '{database}_{table}'}]}`)
	long := "long" + strings.Repeat("x", 59)
	tables := []string{"DB.a_b", "DB_a.b", "DB.`a.b`", "DB.`a$b`", "DB.订单", "DB.用户", "DB." + long + "1", "DB." + long + "2", "DB.x_flat", "DB_x.flat"}
	f.Exec("CREATE DATABASE DB_a", "CREATE DATABASE DB_x")
	for _, table := range tables {
		f.Exec("CREATE TABLE " + table + " (id int)")
	}
	f.Call("provision")
	provisioned := f.Topics()
	relay := f.Start()
	for _, table := range tables {
		f.Exec("INSERT INTO " + table + " VALUES (1)")
	}
	f.CatchUp(relay)
	written := map[string]int{}
	for _, m := range f.Messages() {
		written[m.Topic] = 3
	}
	if len(written) != len(tables) || !maps.Equal(written, provisioned) || written[f.Topic("DB.a_b")] == 0 {
		t.Errorf("%d tables wrote to %v after provisioning %v", len(tables), written, provisioned)
	}
}

func TestPinOverrulesSettingsAndAddedPartitions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL)")
	f.Kafka.CreateTopic(f.T, f.Topic("DB.t"), 2, nil)
	f.Begin()
	f.Exec("INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 0)")
	f.RelayAll()

	if _, err := f.Kafka.Admin(t).UpdatePartitions(t.Context(), 7, f.Topic("DB.t")); err != nil {
		t.Fatal(err)
	}
	f.Configure(`topics: {partitions: 5, rules: [{tables: 'DB\.t', topic: elsewhere, key: [v]}]}`)
	f.Exec("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, v)", "DELETE FROM t")
	f.RelayAll()
	f.WantTopics(map[string]int{"DB.t": 7})
	partitions, deleted := map[string]int32{}, 0
	for _, m := range f.Messages() {
		switch m.Type {
		case "INSERT":
			partitions[string(m.Data[0]["id"])] = m.Partition
		case "DELETE":
			if deleted++; m.Partition != partitions[string(m.Data[0]["id"])] || m.Partition > 1 {
				t.Errorf("%s is in partition %d; the inserts were in %v", m, m.Partition, partitions)
			}
		}
	}
	if deleted != 6 {
		t.Errorf("%d deletes, want 6", deleted)
	}
}

func TestKeyIsPinnedAtTheFirstRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`{messages: {ddl: none}, topics: {rules: [{tables: 'DB\.shard', key: [tenant]}]}}`)
	f.Begin()
	f.Exec("CREATE TABLE dumped (id int)", "CREATE TABLE shard (id int)")
	f.RelayAll()
	f.Exec("ALTER TABLE dumped ADD PRIMARY KEY (id)", "ALTER TABLE shard ADD tenant int",
		"INSERT INTO dumped VALUES (1), (2), (3), (4), (5), (6)", "INSERT INTO shard SELECT 0, id FROM dumped")
	f.RelayAll()
	used := map[string]bool{}
	for _, m := range f.Messages() {
		used[fmt.Sprint(m.Table, m.Partition)] = true
	}
	if len(used) < 4 {
		t.Errorf("the rows of two tables are only in %v", used)
	}
	f.Configure(`topics: {rules: [{tables: 'DB\.dumped', drop_columns: [id]}]}`)
	f.WantStop(`partitioned by the column "id"`)
}

func TestCreateNeverNamesTheMissingTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int)")
	f.Begin()
	f.Configure(`topics: {create: never}`)
	f.Exec("CREATE TABLE u (id int)", "INSERT INTO u VALUES (1)")
	f.WantStop(f.Topic("DB.u"), "topics.create")

	f.Kafka.CreateTopic(f.T, f.Topic("DB.u"), 1, nil)
	f.RelayAll()
	f.WantMessages("CREATE u", "INSERT u id=1")
}

func TestCreateByABrokerThatWillNotIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`topics: {create: broker}`)
	f.Exec("CREATE TABLE t (id int)")
	f.WantFailure(f.Call("provision"), 1, f.Topic("DB.t"), "auto.create.topics.enable")
}

func TestTopicsMaxStopsBeforeCreatingAny(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`topics: {max: 3}`)
	for i := range 4 {
		f.Exec(fmt.Sprintf("CREATE TABLE t%d (id int)", i))
	}
	f.WantStop("topics.max")
	f.WantTopics(nil)
}

func TestTooManyReplicasAndBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int)")
	f.Configure(`topics: {replication: 3}`)
	f.WantFailure(f.Call("provision"), 1, "lower the replication")
	rig.RequireApacheKafka(t)
	f.Configure(`topics: {replication: 1, settings: {retention.mss: 1}}`)
	f.WantFailure(f.Call("provision"), 1, "retention.mss", "settings in topics")
}

// One broker with the stock settings: it creates topics by itself, and wants three replicas of its transaction log.
func TestStockSingleBroker(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, rig.KafkaOptions{Settings: map[string]string{
		"auto.create.topics.enable": "true", "num.partitions": "2",
		"transaction.state.log.replication.factor": "3", "transaction.state.log.min.isr": "2",
	}})
	f := fixtureBetween(t, rig.SharedMySQL(t, rig.MySQL84), kafka)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.WantStop("transaction.state.log.replication.factor", "at-least-once")

	f.Configure(`{kafka: {delivery: at-least-once}, topics: {create: never}}`)
	f.WantStop(f.Topic("DB.t"))
	f.WantTopics(nil) // none of our clients has triggered auto-creation

	f.Configure(`topics: {create: broker}`)
	f.Begin()
	f.Exec("INSERT INTO t VALUES (1)", "CREATE TABLE u LIKE t")
	f.RelayAll()
	f.WantTopics(map[string]int{"DB.t": 2, "DB.u": 2})
	f.WantMessages("INSERT t id=1", "CREATE u")
}
