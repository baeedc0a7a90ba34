package rocketmq_test

import (
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestSignalsAreNotRepeatedAfterRedisGoesBack(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := newRelayed(t)
	f.Configure("{messages: {format: debezium, transactions: true, heartbeat: 100ms, schema_changes: true}, functions: {batch: 64KiB}}")
	f.Begin()
	early, err := f.redis.Dump(t.Context(), f.checkpointKey()).Result()
	assert.NoError(t, err)
	relay := f.Start()
	f.insert("t", 1000)
	f.Exec("CREATE INDEX v ON t (v(1))")
	f.insert("t", 1)
	f.AwaitHeartbeat()
	relay.Stop()
	assert.NoError(t, f.redis.RestoreReplace(t.Context(), f.checkpointKey(), 0, early).Err())
	f.insert("t", 2)
	relay = f.Start()
	f.AwaitHeartbeat()
	assert.Contains(t, relay.Log(), "the queue is ahead of the checkpoint")
	assert.Lines(t, f.Transactions(), "t=1000", "t=1", "t=2")
	var statements int
	for _, record := range f.rocket.Read(t, f.Name) {
		if record.Topic == f.Name {
			statements++
		}
	}
	assert.Equal(t, statements, 1)
	f.Run("audit", 0)
}
