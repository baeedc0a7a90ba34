package rocketmq_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"binrelay/shared/rocketmq"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
	"binrelay/tests/rig/process"
)

func TestTheCommands(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.insert("t", 20)
	f.Run("doctor", 3, "rocketmq.connection", "brokers that answer: 2", "can lose acknowledged messages", "has the only copy of the pins")
	f.Run("provision", 0, f.Topic("DB.t"))
	f.Configure("snapshot: {initial: true}")
	relay := f.Start()
	rig.WaitFor(t, "the first snapshot", func() bool { return len(f.Records()) == 20 })
	start := f.BinlogEnd()
	f.Exec("UPDATE t SET v = 'newest' WHERE id = 7")
	f.CatchUp(relay)

	f.Run("verify DB.t", 0)
	f.Run("status", 0, "leading")
	f.Run("explain DB.t", 0, f.Topic("DB.t"), "broker-a:")
	f.Run("checkpoint", 0)
	assert.Equal(t, strings.Count(f.Run("tail DB.t --last 1 --follow=false", 0, "newest").Stdout, "INSERT"), 0)
	assert.Equal(t, strings.Count(f.Run("tail DB.t --since 1h --follow=false --json", 0).Stdout, "\n"), 21)

	f.Run("checkpoint set "+start+" --yes", 0)
	f.CatchUp(relay)
	assert.Equal(t, len(f.Messages()), 22) // a move repeats on purpose

	f.Exec("SET sql_log_bin = 0", "UPDATE t SET v = 'unlogged' WHERE id = 3")
	f.Run("verify DB.t", 3, "different")
}

func (f *relayed) auditUntil(command, words string) {
	f.T.Helper()
	rig.WaitFor(f.T, "an audit to say "+words, func() bool {
		result := f.Call(strings.Fields(command)...)
		f.T.Log(result.Stdout, result.Stderr)
		return strings.Contains(result.Stdout, words)
	})
}

// readAll gives a group the end of each of the topic's queues.
func (f *relayed) readAll(group, topic string) {
	f.rocket.Do(f.T, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) error {
		route, err := client.Route(ctx, topic)
		for _, part := range route {
			extents, err := client.Extents(ctx, brokers[part.Broker], topic)
			for id, extent := range extents {
				err = errors.Join(err, client.SetGroupOffset(ctx, group, rocketmq.Queue{Topic: topic, Broker: brokers[part.Broker], ID: id}, extent.End))
			}
			if err != nil {
				return err
			}
		}
		return err
	})
}

func TestTheAuditorGrowsOnceTheGroupsHaveCaughtUp(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	relay := f.Start()
	f.readAll("readers", f.Topic("DB.t"))
	f.insert("t", 100)
	f.CatchUp(relay)
	f.Run("audit", 0)

	f.Configure("{topics: {partitions: 8}, audit: {hold: 2s}}")
	f.auditUntil("audit --apply", "group readers")
	f.WantTopics(map[string]int{"DB.t": 8})
	f.Exec("UPDATE t SET v = 'b'")
	f.CatchUp(relay)
	assert.Equal(t, f.wantKeysInPlace(), 3)

	f.readAll("readers", f.Topic("DB.t"))
	f.auditUntil("audit --apply --json", `"repaired":true`)
	f.insert("t", 100)
	f.CatchUp(relay)
	used := map[string]bool{}
	for _, m := range f.Messages()[200:] {
		used[m.Queue] = true
	}
	assert.Equal(t, len(used), 8)

	f.Configure(`topics: {rules: [{tables: 'DB\.t', topic: elsewhere}]}`)
	f.Run("audit --apply", 3, "needs transactions and fencing, which RocketMQ lacks")
}

const subscriberSource = `
public class Subscriber {
	public static void main(String[] args) throws Exception {
		var consumer = new org.apache.rocketmq.client.consumer.DefaultLitePullConsumer("broadcast");
		consumer.setMessageModel(Enum.valueOf(consumer.getMessageModel().getDeclaringClass(), "BROADCASTING"));
		consumer.setNamesrvAddr(args[0]);
		consumer.setHeartbeatBrokerInterval(1000);
		consumer.subscribe(args[1], "*");
		consumer.start();
		System.out.println("subscribed");
		Thread.sleep(Long.MAX_VALUE);
	}
}`

// A broadcasting consumer stores no offset on the broker, so only its connection shows it.
func TestTheAuditorSeesAConnectedConsumer(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	namespace := rig.Unique("ns")
	f := with(t, fixture.Options{RocketMQ: rig.SharedRocketMQ(t).In(namespace)})
	f.Start()
	java, err := rig.InstallRocketMQ(t.Context())
	assert.NoError(t, err)
	java, err = java.WithClass(t.Context(), "Subscriber", subscriberSource)
	assert.NoError(t, err)
	home := t.TempDir()
	consumer, err := process.Start(java.Command(t.Context(), "-XX:TieredStopAtLevel=1", "-Duser.home="+home,
		"Subscriber", f.rocket.NameServer.Addr, namespace+"%"+f.Topic("DB.t")), filepath.Join(home, "log"))
	assert.NoError(t, err)
	t.Cleanup(consumer.Kill)
	assert.NoError(t, consumer.Await(3*time.Minute, func() error {
		if !strings.Contains(consumer.Log(), "subscribed") {
			return errors.New("the consumer has not subscribed")
		}
		return nil
	}))
	f.Configure(`audit: {idle_after: 1ms, grace: 0s}`)
	f.auditUntil("audit", "groups with a member or an offset on it: broadcast")
}

func TestTheAuditorRetiresOnlyWhatNobodyReads(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.Exec("CREATE TABLE u LIKE t")
	relay := f.Start()
	f.readAll("readers", f.Topic("DB.u"))
	f.insert("t", 5)
	f.CatchUp(relay)
	f.Configure(`audit: {idle_after: 1ms, grace: 0s, protect: ['rig\..*']}`)
	f.auditUntil("audit --apply=idle --json", `"repaired":true`)
	f.Run("audit --apply=idle", 3, "groups with a member or an offset on it: readers")
	f.WantTopics(map[string]int{"DB.u": 3})

	f.insert("t", 1)
	f.CatchUp(relay)
	f.WantMessages("INSERT t id=6 v=a")
	assert.Equal(t, strings.Contains(relay.Log(), "a topic was deleted"), false)
}
