package memredis_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/simulation/memredis"
	"binrelay/tests/simulation/network"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTheRealAndTheSimulatedRedisKeepOneContract(t *testing.T) {
	for name, connect := range map[string]func(*testing.T) redis.UniversalClient{
		"real": func(t *testing.T) redis.UniversalClient {
			client, err := lease.Connect(config.Redis{URL: config.Secret(rig.SharedRedis(t).URL)})
			assert.NoError(t, err)
			return client
		},
		"simulated": func(*testing.T) redis.UniversalClient {
			return memredis.NewServer().Connect(network.New(1, nil).Link("test"))
		},
	} {
		for promise, test := range map[string]func(*testing.T, redis.UniversalClient, string){
			"leases": keepsLeases, "checkpoints": keepsCheckpoints, "holds": keepsHolds, "counts": keepsCounts, "subscribers": countsSubscribers,
		} {
			t.Run(name+"/"+promise, func(t *testing.T) {
				client := connect(t)
				defer client.Close()
				test(t, client, rig.Unique("p"))
			})
		}
	}
}

func acquire(t *testing.T, client redis.UniversalClient, pipeline string, patience time.Duration) (*lease.Lease, context.Context) {
	held, tenure, err := lease.Acquire(t.Context(), client, pipeline, time.Minute, patience)
	assert.NoError(t, err)
	return held, tenure
}

func keepsLeases(t *testing.T, client redis.UniversalClient, pipeline string) {
	first, _ := acquire(t, client, pipeline, 0)
	_, _, err := lease.Acquire(t.Context(), client, pipeline, time.Minute, 0)
	assert.Equal(t, errors.Is(err, lease.ErrHeld), true)
	first.Release()
	assert.Equal(t, client.Exists(t.Context(), first.Key).Val(), 0)

	assert.NoError(t, client.Set(t.Context(), first.Key, "a dead leader's", 50*time.Millisecond).Err())
	second, _ := acquire(t, client, pipeline, time.Minute)
	defer second.Release()
	assert.Equal(t, client.Get(t.Context(), first.Key).Val(), second.Token)
}

func keepsCheckpoints(t *testing.T, client redis.UniversalClient, pipeline string) {
	ctx, store := t.Context(), checkpoint.NewStore(client, pipeline)
	held, tenure := acquire(t, client, pipeline, 0)
	saver := store.StartSaver(tenure, held, checkpoint.Checkpoint{Entries: change.Entries{}}, false, slog.New(slog.DiscardHandler))
	defer saver.Stop()
	save := func(mark string, changes change.Entries) error {
		return saver.Save(ctx, checkpoint.Progress{Mark: change.Mark{ID: mark}}, changes)
	}
	want := func(mark string, entries change.Entries) {
		t.Helper()
		saved, err := store.Load(ctx)
		assert.NoError(t, err)
		assert.Equal(t, saved.Mark.ID, mark)
		assert.Equal(t, saved.Entries, entries)
	}
	want("", change.Entries{})
	odd := []byte("\r\n\x00\xff")
	assert.NoError(t, save("first", change.Entries{"a": []byte("1"), "b": odd}))
	assert.NoError(t, save("second", change.Entries{"a": nil}))
	want("second", change.Entries{"b": odd})

	assert.Equal(t, client.Del(ctx, lease.Key(pipeline, "checkpoint")).Val(), 1)
	large := make([]byte, 100_000) // more than one write of the client
	assert.NoError(t, save("third", change.Entries{"c": large}))
	held.Release()
	assert.Equal(t, errors.Is(save("fourth", nil), lease.ErrLost), true)
	want("third", change.Entries{"b": odd, "c": large})
}

func keepsHolds(t *testing.T, client redis.UniversalClient, pipeline string) {
	ctx, channel := t.Context(), control.New(client, pipeline)
	asked, granted := control.Hold{ID: "h", Stage: control.Asked}, control.Hold{ID: "h", Stage: control.Granted}
	assert.NoError(t, channel.PostHold(ctx, asked))
	assert.NoError(t, channel.SwapHold(ctx, asked, granted))
	assert.Equal(t, errors.Is(channel.SwapHold(ctx, asked, granted), control.ErrLapsed), true)
	next, err := channel.NextHold(ctx, asked)
	assert.NoError(t, err)
	assert.Equal(t, next, granted)
	assert.NoError(t, channel.SwapHold(ctx, granted, control.Hold{}))
	next, err = channel.NextHold(ctx, granted)
	assert.NoError(t, err)
	assert.Equal(t, next, control.Hold{})
}

func keepsCounts(t *testing.T, client redis.UniversalClient, key string) {
	_, err := client.Pipelined(t.Context(), func(pipe redis.Pipeliner) error {
		pipe.HIncrBy(t.Context(), key, "a", 2)
		pipe.HIncrBy(t.Context(), key, "a", 3)
		return nil
	})
	assert.NoError(t, err)
	assert.Equal(t, client.HGetAll(t.Context(), key).Val(), map[string]string{"a": "5"})
}

func countsSubscribers(t *testing.T, client redis.UniversalClient, channel string) {
	count := func() []string {
		const script = `return {KEYS[1], tostring(redis.pcall('PUBSUB', 'NUMSUB', KEYS[1])[2])}`
		answer, err := client.Eval(t.Context(), script, []string{channel}).StringSlice()
		assert.NoError(t, err)
		return answer
	}
	subscription := client.Subscribe(t.Context(), channel)
	_, err := subscription.Receive(t.Context())
	assert.NoError(t, err)
	assert.Lines(t, count(), channel, "1")
	assert.NoError(t, subscription.Close())
	rig.WaitFor(t, "the subscriber to be gone", func() bool { return count()[1] == "0" })
}
