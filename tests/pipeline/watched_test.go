package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

type acquirer func(context.Context, redis.UniversalClient, string, time.Duration, time.Duration) (*lease.Lease, context.Context, error)

// takes reports whether the lease can be had without waiting for it to run out.
func takes(t *testing.T, acquire acquirer, client *redis.Client, name string) bool {
	t.Helper()
	held, _, err := acquire(t.Context(), client, name, time.Hour, 0)
	if errors.Is(err, lease.ErrHeld) {
		return false
	}
	assert.NoError(t, err)
	held.Release()
	return true
}

func awaitSubscribers(t *testing.T, client *redis.Client, held *lease.Lease, want int64) {
	t.Helper()
	rig.WaitFor(t, "the number of subscribers", func() bool { return client.PubSubNumSub(t.Context(), held.Key).Val()[held.Key] == want })
}

func TestOnlyAWatchedLeaseEndsWithItsHoldersConnections(t *testing.T) {
	t.Parallel()
	server := rig.StartRedis(t, strings.Fields("--user mute on nopass ~* &* +@all -subscribe --user blind on nopass ~* &* +@all -pubsub")...)
	for name, c := range map[string]struct {
		user           string
		holder, suitor acquirer
		ends           bool
	}{
		"both can fence":      {"", lease.AcquireWatched, lease.AcquireWatched, true},
		"the holder cannot":   {"", lease.Acquire, lease.AcquireWatched, false},
		"the suitor cannot":   {"", lease.AcquireWatched, lease.Acquire, false},
		"no right to listen":  {"mute", lease.AcquireWatched, lease.AcquireWatched, false},
		"no right to look on": {"blind", lease.AcquireWatched, lease.AcquireWatched, false},
	} {
		t.Run(name, func(t *testing.T) {
			pipeline, others := rig.Unique("p"), connect(t, server)
			options := redis.Options{Addr: server.Addr, Username: c.user, ContextTimeoutEnabled: true}
			if c.user != "" {
				options.Password = "any"
			}
			dying := redis.NewClient(&options)
			held, _, err := c.holder(t.Context(), dying, pipeline, time.Hour, 0)
			assert.NoError(t, err)
			defer held.Release()
			assert.Equal(t, takes(t, c.suitor, others, pipeline), false)

			assert.NoError(t, dying.Close())
			awaitSubscribers(t, others, held, 0)
			assert.Equal(t, takes(t, c.suitor, others, pipeline), c.ends)
		})
	}
}

func TestALivingHolderReplacesAClosedConnection(t *testing.T) {
	t.Parallel()
	server := rig.StartRedis(t)
	others := connect(t, server)
	held, _, err := lease.AcquireWatched(t.Context(), connect(t, server), "p", time.Hour, 0)
	assert.NoError(t, err)
	assert.Equal(t, others.ClientKillByFilter(t.Context(), "TYPE", "pubsub").Val(), 1)
	awaitSubscribers(t, others, held, 1)
	assert.Equal(t, takes(t, lease.AcquireWatched, others, "p"), false)
	held.Release()
	awaitSubscribers(t, others, held, 0)
}

func TestALeaderThatCannotBeFencedKeepsItsLeaseInDeath(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure("{kafka: {delivery: at-least-once}, redis: {lease: 1h}}")
	f.Start().Kill()
	assert.Equal(t, takes(t, lease.AcquireWatched, connect(t, f.Redis), f.Name), false)
}
