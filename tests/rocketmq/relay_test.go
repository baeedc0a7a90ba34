package rocketmq_test

import (
	"fmt"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestRowsReachTheirQueues(t *testing.T) {
	t.Parallel()
	f := with(t, fixture.Options{RocketMQ: rig.SharedRocketMQ(t)})
	f.Configure(`rocketmq: {tag: '{database}.{table}'}`)
	relay := f.Start()
	f.WantTopics(map[string]int{"DB.t": 3})
	f.insert("t", 3000)
	f.Exec("UPDATE t SET v = 'b'", "CREATE TABLE `odd. name` (id varchar(9) PRIMARY KEY)", "INSERT INTO `odd. name` VALUES (x'610102')")
	f.CatchUp(relay)

	assert.Equal(t, f.wantKeysInPlace() >= 3, true)
	messages := f.Messages()
	assert.Equal(t, len(messages), 6002)
	first, odd := messages[0], messages[6001]
	assert.Equal(t, []string{first.Topic, first.Headers["TAGS"], first.Headers["binrelay.pipeline"]},
		[]string{f.Prefix + f.DB + "_t", f.DB + ".t", f.Name})
	assert.Contains(t, string(first.Key), `"1"`)
	assert.Contains(t, odd.Topic, "_odd__name-")
	assert.Contains(t, string(odd.Key), `a\u0001\u0002`)
	assert.Equal(t, odd.Headers["TAGS"], f.DB+".odd._name")
}

func TestACopyIsEqualAcrossThreeTimeZones(t *testing.T) {
	t.Parallel()
	// The rig runs binrelay in St. John's, and the brokers in UTC.
	f := with(t, fixture.Options{RocketMQ: rig.SharedRocketMQ(t), MySQL: rig.StartMySQL(t, rig.MySQL84, "--default-time-zone=+08:00")})
	target := f.copyTo(targetServer(t))
	f.Begin()
	f.Exec("CREATE TABLE times (id int PRIMARY KEY, ts timestamp(6) NULL, dt datetime(6))",
		"INSERT INTO times VALUES (1, '2026-03-08 02:30:00.123456', '2026-03-08 02:30:00.123456'), (2, '1970-01-01 08:00:01', '1000-01-01'), (3, NULL, NULL), (4, NOW(), NOW())",
		"UPDATE times SET ts = '2038-01-19 11:14:07', dt = '9999-12-31 23:59:59' WHERE id = 3", "DELETE FROM times WHERE id = 4")
	f.RelayAll()
	f.Run("apply --once", 0)
	f.wantCopied(target, "SELECT id, UNIX_TIMESTAMP(ts), dt FROM times ORDER BY id")
	assert.Equal(t, target.Query("SELECT ts FROM times WHERE id = 1")[0][0].String, "2026-03-07 13:30:00.123456")
}

func TestFunctionsNeedNoRedis(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.Configure(`{redis: {url: 'redis://127.0.0.1:1'}, functions: {max_body: 64KiB}}`)
	host := f.Start("serve")
	f.Configure(fmt.Sprintf(`{redis: {url: %q}, functions: {route_url: 'http://%[2]s/route', ddl_url: 'http://%[2]s/ddl'}}`, f.Redis.URL, host.Addr))
	f.Begin()
	restore := f.backUp()
	f.Exec("CREATE TABLE u LIKE t")
	f.insert("u", 2000)
	f.Exec("UPDATE u SET v = REPEAT('x', 30000) WHERE id = 1") // more than one body, so it goes through the parts topic
	f.RelayAll()
	restore()
	f.insert("t", 10)
	f.RelayAll()
	f.wantEachRowOnce()

	f.Configure(`rocketmq: {tag: other}`)
	f.WantStop("rocketmq")
}

func TestSingleSendsAndOtherFormats(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.Configure(`{rocketmq: {single_sends: true}, messages: {format: debezium}}`)
	f.Begin()
	f.insert("t", 50)
	f.Exec("DELETE FROM t WHERE id = 1")
	f.Relay = f.Start()
	f.CatchUp(f.Relay)
	assert.Equal(t, len(f.Records()), 51) // and no tombstone
	f.Run("verify DB.t", 0)
}

func TestATopicThatWasDeletedIsRestored(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	relay := f.Start()
	f.insert("t", 30)
	f.CatchUp(relay)
	before := f.Messages()
	f.DeleteTopics(f.Topic("DB.t"))
	f.Exec("UPDATE t SET v = 'b'")
	f.CatchUp(relay)
	assert.Contains(t, relay.Log(), "a topic was deleted")
	after := f.Messages()
	assert.Equal(t, len(after), 30)
	for i := range after {
		assert.Equal(t, after[i].Queue, before[i].Queue)
	}
}

func TestARowAboveTheLimitStopsTheRelayOrGetsANotice(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.Begin()
	f.Exec("INSERT INTO t VALUES (1, REPEAT('x', 4190000))")
	f.RelayAll()
	f.Exec("INSERT INTO t VALUES (2, REPEAT('x', 5000000)), (3, 'a')")
	f.WantStop(`table "DB.t"`, "maxMessageSize (4194304", "messages.dead_letter_topic")
	f.WantStop("maxMessageSize") // so the position has not passed the row
	assert.Equal(t, len(f.Records()), 1)

	f.Configure(fmt.Sprintf("messages: {dead_letter_topic: %sdead}", f.Prefix))
	f.RelayAll()
	assert.Contains(t, string(f.rocket.Read(t, f.Topic("dead"))[0].Value), `"bytes":500`)
	assert.Equal(t, len(f.rocket.Read(t, f.Topic("DB.t"))), 2)
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for settings, words := range map[string]string{
		`topics: {rules: [{tables: '.*', topic: shop.orders}]}`:                      "RocketMQ allows no dots",
		`topics: {rules: [{tables: '.*', topic: ` + strings.Repeat("x", 128) + `}]}`: "at most",
		`topics: {prefix: cdc.}`:                   "topics.prefix",
		`messages: {dead_letter_topic: rmq_sys_x}`: "RocketMQ's own topics",
		`topics: {settings: {retention.ms: 1}}`:    "no meaning on RocketMQ",
		`kafka: {brokers: ['127.0.0.1:1']}`:        "exclude each other",
		`dispatch: {topic: central}`:               "dispatch.topic needs Kafka",
		`rocketmq: {tag: 'a || b'}`:                "rocketmq.tag",
		`rocketmq: {access_key: a}`:                "go together",
		`rocketmq: {namespace: a%b}`:               "rocketmq.namespace",
		`name: a.b`:                                "without a dot",
	} {
		p := rig.NewDispatchPipeline(t, rig.SharedRocketMQ(t), rig.SharedRedis(t))
		p.Configure(settings)
		result := p.Call("run")
		assert.Equal(t, result.Code, 2)
		assert.Contains(t, result.Stderr, words)
	}
}
