package faults

import (
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

var (
	redisEmptied           = fault{name: "Redis: restarted empty", inject: emptyRedis}
	redisEmptiedAtTakeover = fault{name: "Redis: restarted empty, with kill -9", inject: emptyRedisAtTakeover}
	redisRewound           = fault{name: "Redis: rolled back, and later kill -9", inject: rewindRedis}
	redisRewoundAtTakeover = fault{name: "Redis: rolled back, with kill -9", inject: rewindRedisAtTakeover}
	redisCutOff            = fault{name: "Redis: cut off from the leader", inject: isolateLeader}
	redisFailover          = fault{name: "Redis: failed over by Sentinel", inject: func(s *system) { s.sentinels.failOver() }}
)

func emptyRedis(s *system) {
	s.redis.Kill(s.t)
	s.redis.Start(s.t)
}

func emptyRedisAtTakeover(s *system) {
	leader := s.leader()
	s.redis.Kill(s.t)
	leader.kill()
	s.redis.Start(s.t)
}

// rewindRedis leaves the leader to notice. Its successor must not get a new position with old definitions.
func rewindRedis(s *system) {
	rewind := s.outdateCheckpoint()
	rewind()
	s.awaitFlow()
	s.leader().kill()
}

func rewindRedisAtTakeover(s *system) {
	rewind := s.outdateCheckpoint()
	s.leader().kill()
	rewind()
}

// outdateCheckpoint copies the checkpoint, and lets rows, DDL and a new table pass. The function puts the copy back.
func (s *system) outdateCheckpoint() (rewind func()) {
	rewind = s.backUpCheckpoint()
	s.load.Touch(s.load.AddTable())
	s.load.Alter()
	s.awaitFlow()
	return rewind
}

func (s *system) backUpCheckpoint() (restore func()) {
	var old string
	s.await("a checkpoint", func() bool {
		old = s.redisClient.Dump(s.t.Context(), s.key("checkpoint")).Val()
		return old != ""
	})
	return func() {
		assert.NoError(s.t, s.redisClient.RestoreReplace(s.t.Context(), s.key("checkpoint"), 0, old).Err())
	}
}

// isolateLeader leaves the leader MySQL and the queue. It must stop by its own clock.
func isolateLeader(s *system) {
	leader := s.leader()
	leader.redis.Silence()
	s.await("the leader to stop, and another to take over", func() bool {
		return !leader.leads() && slices.ContainsFunc(s.relays, (*relay).leads)
	})
	s.awaitFlow()
	leader.redis.Redirect(s.redis.Addr)
}

func connectRedis(t *testing.T, server *rig.Redis) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}
