package signals_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// MySQL goes on answering queries, but the dump that has the row stays silent until it times out.
func TestAHeartbeatWaitsForWhatWasCommitted(t *testing.T) {
	f := newFixture(t, "messages: {heartbeat: 100ms}")
	var silence atomic.Bool
	between := proxy.MySQL(t, f.MySQL.Addr, func(step proxy.Step, link *proxy.Link) {
		if step == proxy.MidTransaction && silence.CompareAndSwap(true, false) {
			link.Freeze()
		}
	})
	f.Configure(fmt.Sprintf("mysql: {address: %q, timeout: 2s}", between.Addr))
	relay := f.Start()
	f.AwaitHeartbeat()
	silence.Store(true)
	f.Exec("INSERT INTO a VALUES (1, '')")
	heartbeat := f.AwaitHeartbeat()
	rows := f.Kafka.Read(t, f.Topic("DB.a"))
	if len(rows) != 1 || heartbeat.Seq < rows[0].Seq() {
		t.Fatalf("the heartbeat %+v came before the row: %v", heartbeat, rows)
	}
	if terms := strings.Count(relay.Log(), "reading the binlog"); terms < 2 {
		t.Errorf("the dump was never silent:\n%s", relay.Log())
	}
	// The position is one that a pipeline can start from.
	f.Configure(fmt.Sprintf("{name: %s, mysql: {start: '%s'}, topics: {prefix: %sagain.}}", rig.Unique("p"), heartbeat.Position, f.Prefix))
	f.Exec("INSERT INTO a VALUES (2, '')")
	f.Start()
	rig.WaitFor(t, "the next row", func() bool { rows = f.Kafka.Read(t, f.Prefix+"again."+f.DB); return len(rows) > 0 })
	assert.Equal(t, len(rows), 1)
	assert.Contains(t, string(rows[0].Key), `"id":"2"`)
}

const allSignals = "messages: {transactions: true, heartbeat: 100ms, schema_changes: true}"

func TestTheCommandsKnowTheTopics(t *testing.T) {
	f := newFixture(t, allSignals)
	target := rig.SharedMySQL(t, rig.MySQL84, "--default-time-zone=-03:30")
	copied := target.Session(t)
	copied.Exec("CREATE DATABASE copy_" + f.DB)
	copied.Exec("CREATE TABLE copy_" + f.DB + ".a (id int PRIMARY KEY, v longtext)")
	f.Configure(fmt.Sprintf(`
topics: {rules: [{tables: 'DB\..*', topic: '{table}'}]}
apply: {address: %q, tables: [{from: 'DB\.a', to: 'copy_{database}.{table}'}]}`, target.Addr))
	f.Exec("CREATE TABLE heartbeat (id int PRIMARY KEY)")
	f.Run("explain", 0, "messages.heartbeat writes to topic "+f.Topic("heartbeat"), f.Topic("heartbeat-"))
	f.Run("provision", 0, "messages.transactions", f.Topic("transaction"), "messages.schema_changes", "created")
	if again := f.Run("provision", 0, "existed").Stdout; strings.Contains(again, "created") {
		t.Errorf("a second run created a topic:\n%s", again)
	}
	f.Start()
	f.Exec("INSERT INTO a VALUES (1, 'one')", "ALTER TABLE a ADD n int", "INSERT INTO a VALUES (2, 'two', 2)", "INSERT INTO heartbeat VALUES (1)")
	f.AwaitHeartbeat()
	assert.Lines(t, f.Transactions(), "a=1", "a=1", "heartbeat=1")
	f.Run("verify DB.a DB.heartbeat", 0)
	f.Run("apply --once", 0)
	assert.Equal(t, copied.Query("SELECT GROUP_CONCAT(v ORDER BY id) FROM copy_" + f.DB + ".a")[0][0].String, "one,two")
	f.Run("tail DB.a --since=1h --follow=false", 0, "one", "two")
	f.Configure("audit: {idle_after: 1ms}")
	f.AwaitHeartbeat()
	findings := f.Run("audit --json", 3).Stdout
	assert.Contains(t, findings, `"idle"`, `"`+f.Topic("a")+`"`)
	for _, unwanted := range []string{f.Topic("heartbeat"), f.Topic("transaction"), "stray", "misrouted"} {
		if strings.Contains(findings, `"`+unwanted+`"`) {
			t.Errorf("the findings have %s:\n%s", unwanted, findings)
		}
	}
}

func TestATableThatHasTheTopicStopsTheSetting(t *testing.T) {
	f := newFixture(t, `topics: {rules: [{tables: 'DB\..*', topic: '{table}'}]}`)
	f.Exec("CREATE TABLE heartbeat (id int PRIMARY KEY)")
	f.Begin()
	f.Configure("messages: {heartbeat: 100ms}")
	f.WantStop(`"DB.heartbeat" has the topic`, "messages.heartbeat")
	assert.Equal(t, len(f.Heartbeats()), 0)
}

func TestPipelinesWithOnePrefixDoNotMixRowsAndSignals(t *testing.T) {
	f := newFixture(t, `{topics: {rules: [{tables: 'DB\..*', topic: '{table}'}]}, messages: {transactions: true}}`)
	f.Exec("CREATE TABLE heartbeat (id int PRIMARY KEY)")
	f.Begin()
	f.Exec("INSERT INTO heartbeat VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9)")
	f.RelayAll()

	other := rig.Unique("p")
	t.Cleanup(func() { f.Kafka.DeleteTopics(t, "_binrelay."+other+".") })
	f.Configure(`{name: ` + other + `, tables: {include: ['DB\.(a|transaction)']}, messages: {transactions: false, heartbeat: 100ms}}`)
	f.WantStop("messages.heartbeat needs topic", "the rows of pipeline")
	assert.Equal(t, len(f.Kafka.Read(t, f.Topic("heartbeat"))), 9)

	f.Configure("messages: {heartbeat: 0s}")
	f.Exec("CREATE TABLE `transaction` (id int PRIMARY KEY)")
	f.WantStop(`"DB.transaction" would get topic`, "uses for messages.transactions")
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for settings, words := range map[string]string{
		"messages: {heartbeat: 1ms}": "messages.heartbeat must be at least 100ms",
		"{messages: {heartbeat: 1s, dead_letter_topic: p.heartbeat}, topics: {prefix: p.}}":    "is the topic of messages.heartbeat",
		"{messages: {transactions: true}, topics: {rules: [{tables: t, topic: transaction}]}}": "].topic is the topic of messages.transactions",
		"{messages: {transactions: true}, dispatch: {topic: central}}":                         "messages.transactions needs the binlog",
	} {
		f := fixture.WithoutMySQL(t)
		f.Configure(settings)
		f.Run("dispatch", 2, words)
	}
}
