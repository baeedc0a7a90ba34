package rocketmq_test

import (
	"testing"

	"binrelay/tests/assert"
)

func TestAPauseOutlastsARollbackAndDestroyLeavesNothing(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	relay := f.Start()
	restore := f.backUp()
	f.insert("t", 5)
	f.CatchUp(relay)
	f.Run("pause", 0)
	relay.Stop()
	restore()
	f.insert("t", 5)
	relay = f.Start()
	relay.AwaitLog("paused; nothing is sent", 1)
	f.Run("resume", 0)
	f.CatchUp(relay)
	relay.Stop()
	f.wantEachRowOnce()

	f.Run("destroy --topics --yes", 0, f.Topic("DB.t"), "_binrelay."+f.Name+".marks", "Done")
	keys, err := f.redis.Keys(t.Context(), "*"+f.Name+"*").Result()
	assert.NoError(t, err)
	assert.Equal(t, len(keys)+len(f.rocket.Topics(t, "")), 0)

	// The name is free again.
	f.Begin()
}
