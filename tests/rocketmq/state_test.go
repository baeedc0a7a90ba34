package rocketmq_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"binrelay/shared/rocketmq"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// A rolled-back Redis leaves the queue ahead of the checkpoint, as a crash does, only further.
func TestARolledBackRedisRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, pack := range []bool{false, true} {
		f := newRelayed(t)
		f.Configure(fmt.Sprintf("messages: {pack: %t}", pack))
		f.Begin()
		restore := f.backUp()
		relay := f.Start()
		f.insert("t", 500)
		f.Exec("CREATE TABLE u LIKE t") // whose pin Redis loses
		f.insert("u", 500)
		f.CatchUp(relay)
		relay.Kill()
		restore()
		assert.NoError(t, f.redis.Del(t.Context(), "binrelay:{"+f.Name+"}:lease").Err())
		f.insert("u", 500)
		assert.Contains(t, f.RelayAll(), "the queue is ahead of the checkpoint")
		f.wantEachRowOnce()
		assert.Equal(t, f.progress().Mark.Seq < 2000, true) // nothing was numbered anew
	}
}

func TestAnEmptiedRedisSkipsNothing(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	empty := func() { assert.NoError(t, f.redis.Del(t.Context(), f.checkpointKey()).Err()) }
	relay := f.Start()
	restore := f.backUp()
	empty()
	rig.WaitFor(t, "the leader to fill Redis again", func() bool { return f.progress().Mark.ID != "" })
	f.insert("t", 10)
	f.CatchUp(relay)
	relay.Stop()

	empty()
	f.insert("t", 10)
	f.WantStop("Redis has lost its checkpoint", "restore Redis from a backup", "last position")
	f.Run("verify", 1, "Redis has no checkpoint")
	assert.Equal(t, f.progress().Mark.ID, "")
	restore()
	f.RelayAll()
	f.wantEachRowOnce()
}

func TestALeaderOutlivesARedisThatRestartsEmpty(t *testing.T) {
	t.Parallel()
	f := with(t, fixture.Options{RocketMQ: rig.SharedRocketMQ(t).In(rig.Unique("ns")), Redis: rig.StartRedis(t)})
	f.Configure(fixture.ShortLease)
	leader, standby := f.Start(), f.Start()
	f.insert("t", 10)
	f.CatchUp(leader)
	f.Redis.Kill(t)
	f.insert("t", 10)
	rig.WaitFor(t, "the leader to lose its lease", func() bool { return rig.Ready(t.Context(), leader.Addr) != nil })
	f.Redis.Start(t)
	f.CatchUp(leader)
	assert.Contains(t, leader.Log(), "restoring it from memory")
	assert.NoError(t, standby.AwaitReady())
	f.wantEachRowOnce()
}

// Without the gap, u's changes would take the numbers of t's in their shared queues, and be skipped.
func TestOtherSettingsGiveRepeatsNewNumbers(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.Configure(`topics: {rules: [{tables: 'DB\..*', topic: all}]}`)
	f.Exec("CREATE TABLE u LIKE t")
	f.Begin()
	restore := f.backUp()
	f.insert("t", 100)
	f.RelayAll()
	restore()
	f.insert("u", 20)
	f.Configure(`tables: {exclude: ['DB\.t']}`)
	assert.Contains(t, f.RelayAll(), "binrelay.seq leaves a gap")
	f.wantEachRowOnce()
}

func TestARollbackPastAGapIsReported(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := newRelayed(t)
	f.Begin()
	restore := f.backUp()
	f.Configure("messages: {ddl: all-partitions}")
	f.insert("t", 10)
	f.RelayAll()
	restore()
	assert.Contains(t, f.RelayAll(), "Redis has gone back past a gap")
	assert.Equal(t, len(f.Messages()), 10+10)
}

func TestALostSnapshotChunkCostsNoChange(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	early := f.copyTo(targetServer(t))
	early.Exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
	f.insert("t", 200)
	f.Begin()
	restore := f.backUp()
	relay := f.Start()
	f.Run("snapshot DB.t", 0)
	f.Exec("UPDATE t SET v = 'b' WHERE id <= 5")
	f.CatchUp(relay)
	f.Run("apply --once", 0)
	relay.Stop()

	restore()
	f.Exec("UPDATE t SET v = 'c' WHERE id <= 50")
	relay = f.Start()
	f.Run("snapshot DB.t", 0)
	f.CatchUp(relay)
	assert.Equal(t, len(f.Messages()), 200+5+5+50+200)
	f.Run("verify DB.t", 0)
	f.Run("apply --once", 1, "Redis was rolled back", "apply.skip_repeats")

	fresh := f.copyTo(f.MySQL)
	fresh.Exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
	f.Run("apply --once", 0)
	f.wantCopied(fresh, "SELECT * FROM t ORDER BY id")
}

// A kill leaves a broker's page cache alone, so the test itself takes the last marks away, as a power cut would.
func TestABrokerThatLostAcknowledgedMessagesIsNoticed(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.copyTo(targetServer(t)).Exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
	f.Begin()
	f.insert("t", 10)
	f.RelayAll()
	topic := "_binrelay_" + f.Name + "_marks"
	first := rocketmq.AppendMessage(nil, f.rocket.Read(t, topic)[0].Value, nil)
	f.rocket.Do(t, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) error {
		broker := brokers["broker-b"]
		deleted := client.DeleteTopic(ctx, broker, topic)
		created := client.PutTopic(ctx, broker, topic, rocketmq.TopicConfig{ReadQueues: 1, WriteQueues: 1, Permissions: rocketmq.Readable | rocketmq.Writable})
		_, err := client.Send(ctx, rocketmq.Queue{Topic: topic, Broker: broker}, first)
		return errors.Join(deleted, created, err)
	})
	assert.Contains(t, f.RelayAll(), "a broker has lost what it acknowledged", "broker=broker-b after_seq=0")
	f.Run("apply --once", 1, "a broker has lost what it acknowledged after binrelay.seq 0")
	assert.Equal(t, strings.Contains(f.RelayAll(), "has lost"), false)
}

// The leader begins several terms without the broker, and must still know what the broker had acknowledged.
func TestAPowerCutIsNoticedAfterAnOutage(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	rocket := rig.StartRocketMQ(t, rig.RocketMQOptions{Brokers: 2})
	f, broker := with(t, fixture.Options{RocketMQ: rocket}), rocket.Brokers[1]
	relay := f.Start()
	f.insert("t", 100)
	f.CatchUp(relay)
	restore := broker.BackUp(t)
	f.insert("t", 100)
	f.CatchUp(relay)
	broker.Kill(t)
	f.insert("t", 100)
	relay.AwaitLog("broker broker-b is away", 1)
	restore()
	broker.Start(t)
	f.CatchUp(relay)
	assert.Contains(t, relay.Log(), "a broker has lost what it acknowledged", "broker=broker-b")
	if count := len(f.Messages()); count >= 300 {
		t.Errorf("the queues have %d messages, so the broker has lost none", count)
	}
}

func TestABrokerThatIsAwayOrNewMovesNoKey(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	rocket := rig.StartRocketMQ(t, rig.RocketMQOptions{Brokers: 2})
	f := with(t, fixture.Options{RocketMQ: rocket})
	target := f.copyTo(targetServer(t))
	target.Exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
	relay := f.Start()
	f.insert("t", 100)
	f.CatchUp(relay)
	f.Run("apply --once", 0)

	rocket.Brokers[0].Kill(t)
	f.Exec("UPDATE t SET v = 'b'")
	rig.WaitFor(t, "the relay to wait for the broker", func() bool { return strings.Contains(relay.Log(), "broker broker-a is away") })
	f.Run("doctor", 3, "keys are pinned to broker-a")
	rocket.Brokers[0].Start(t)
	rocket.AddBroker(t)
	rocket.CreateTopic(t, f.Topic("DB.t"), 4) // so that clients would number every queue of broker-b anew
	relay.Stop()
	f.Exec("UPDATE t SET v = 'c'")
	assert.Equal(t, strings.Contains(f.RelayAll(), "a topic was deleted"), false)
	assert.Equal(t, f.wantKeysInPlace(), 3)
	assert.Equal(t, len(f.Messages()), 300)
	f.Run("apply --once", 0)
	f.wantCopied(target, "SELECT * FROM t ORDER BY id")
}
