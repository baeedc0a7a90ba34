package tools_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"binrelay/tests/faults/proxy"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// onHostedKafka has a table t, and a cluster that caps messages and forbids the settings of durability.
func onHostedKafka(t *testing.T, refusal *kerr.Error, mostBytes int) *fixture.Pipeline {
	t.Helper()
	t.Parallel()
	rig.RequireApacheKafka(t)
	f := fixture.New(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
	addr := proxy.HostedKafka(t, f.Kafka.Brokers[0], proxy.TopicPolicy{Refusal: refusal, Allows: func(setting, value string) bool {
		bytes, _ := strconv.Atoi(value)
		return setting == "cleanup.policy" || setting == "retention.ms" || setting == "max.message.bytes" && bytes <= mostBytes
	}})
	f.Configure(fmt.Sprintf("{kafka: {brokers: ['%s']}, topics: {partitions: 1}}", addr))
	return f
}

func wantSetting(f *fixture.Pipeline, topic, key, want string) {
	f.T.Helper()
	if got := f.Setting(topic, key); got != want {
		f.T.Errorf("topic %s has %s=%s, want %s", topic, key, got, want)
	}
}

func TestTheDefaultsStartOnAClusterThatCapsMessages(t *testing.T) {
	f := onHostedKafka(t, kerr.PolicyViolation, 8<<20)
	f.Exec("CREATE TABLE u (id int PRIMARY KEY)")
	f.Configure("{topics: {settings: {retention.ms: 86400000}}, messages: {dead_letter_topic: " + f.Topic("dead") + "}}")
	marks, before := "_binrelay."+f.Name+".marks", storedState(f)
	wantLimits := func() {
		diagnose(f).wantOK("kafka.topics").want("kafka.limits", "warning", marks, "is 8388608, not 67108864").
			want("kafka.limits", "warning", "DB.t", "DB.u", "dead", "is 8388608, not 16778240")
	}
	wantLimits()
	wantUnchanged(f, before)

	f.Begin()
	wantLimits()
	f.Exec("INSERT t VALUES (1, REPEAT('x', 8000000))", "INSERT t VALUES (2, REPEAT('x', 9000000))")
	f.WantText(f.RelayAll(), "max.message.bytes is 8388608, not 67108864", "a topic takes less than messages.max_bytes", "8387584")
	for _, topic := range []string{f.Topic("DB.t"), f.Topic("dead")} {
		if count := len(f.Kafka.Read(t, topic)); count != 1 {
			t.Errorf("topic %s has %d messages, want 1", topic, count)
		}
	}
	wantSetting(f, marks, "cleanup.policy", "compact")

	// A topic that somebody else has made again gets the same settings.
	f.DeleteTopics(f.Topic("DB.u"))
	f.Kafka.CreateTopic(t, f.Topic("DB.u"), 1, nil)
	rig.WaitFor(t, "the topic", func() bool { return len(f.Kafka.Topics(t, f.Topic("DB.u"))) == 1 })
	f.Exec("INSERT u VALUES (1)")
	f.RelayAll()
	wantSetting(f, f.Topic("DB.u"), "max.message.bytes", "8388608")
	wantSetting(f, f.Topic("DB.u"), "retention.ms", "86400000")
}

func TestAChosenSettingThatTheClusterRefusesIsAnError(t *testing.T) {
	f := onHostedKafka(t, kerr.InvalidConfig, 0)
	wantRefused := func(setting string) {
		diagnose(f).want("kafka.topics", "problem", "DB.t cannot be created", setting)
		f.WantStop("DB.t", "INVALID_CONFIG", setting)
		f.WantTopics(nil)
	}
	f.Env = []string{"BINRELAY_MESSAGES_MAX_BYTES=16MiB"} // the default, but chosen
	wantRefused("max.message.bytes")
	f.Env = nil
	f.Configure("topics: {rules: [{tables: '.*', settings: {min.insync.replicas: 1}}]}")
	wantRefused("min.insync.replicas")

	f.Configure("topics: {rules: []}")
	diagnose(f).wantOK("kafka.topics").want("kafka.limits", "warning", "DB.t", "is 1048588, not 16778240")
	f.Begin()
	f.Exec("INSERT t VALUES (1, 'x')")
	f.RelayAll()
	f.WantMessages("INSERT t id=1 v=x")
}

func TestOnARedisWhoseProxyInspectsScripts(t *testing.T) {
	t.Parallel()
	f := fixture.With(t, fixture.Options{Redis: rig.StartRedis(t)})
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT t VALUES (1)")
	behind := func(forbidden string) {
		f.Configure("redis: {url: 'redis://" + proxy.HostedRedis(t, f.Redis.Addr, regexp.MustCompile(forbidden)) + "'}")
	}
	behind(`redis\.call\('RENAME'`)
	diagnose(f).want("redis.connection", "problem", "script that saves the checkpoint")

	behind(`redis\.p?call\('\w+', *[^K ]|'RENAME', KEYS\[\d\], *[^K ]`) // Alibaba Cloud's rule
	diagnose(f).wantOK("redis.connection")
	relay := f.Start()
	f.Run("snapshot DB.t", 0)
	f.CatchUp(relay) // which waits for the checkpoint
	f.WantMessages("INSERT t id=1")
}
