package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/checkpoint"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/lease"
)

const (
	checkRedis       = "redis.connection"
	checkPersistence = "redis.persistence"
	checkEviction    = "redis.eviction"
	checkTakeover    = "redis.takeover"
)

// tryWrite needs all that the lease does. It sets only a key that exists, and this one never does.
const tryWrite = `redis.call('SET', KEYS[1], '', 'XX', 'PX', 1) return 1`

func (r *report) checkRedis(ctx context.Context, pipeline config.Pipeline, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := lease.Connect(pipeline.Redis)
	if err != nil {
		r.Fail(checkRedis, err)
		return
	}
	defer client.Close()
	checkpoints := checkpoint.NewStore(client, pipeline.Name)
	if _, err := checkpoints.Progress(ctx); err != nil && !errors.Is(err, checkpoint.ErrDamaged) {
		r.Fail(checkRedis, err)
		return
	}
	key := lease.Key(pipeline.Name, "doctor")
	if err := client.Eval(ctx, tryWrite, []string{key}).Err(); errors.As(err, new(redis.Error)) {
		r.Add(checkRedis, checkup.Problem, "Redis refuses to write: "+err.Error(),
			"point redis.url at a master with free memory and disk, and allow its user ~binrelay:* +@read +@write +@scripting +@connection")
	} else if err != nil {
		r.Fail(checkRedis, lease.Explain(client, err))
	}
	if err := checkpoints.TrySave(ctx, key); err != nil && !r.Failed(checkRedis) {
		r.Add(checkRedis, checkup.Problem, "Redis refuses the script that saves the checkpoint: "+err.Error(),
			"use a Redis that runs scripts on several keys of one slot, or turn off its proxy's check of scripts")
	}
	r.Pass(checkRedis, "it takes writes and runs scripts")
	if pipeline.ExactlyOnce() && !r.Failed(checkRedis) {
		if !lease.CanWatch(ctx, client, pipeline.Name, timeout) {
			r.Add(checkTakeover, checkup.Warning, "Redis does not show a subscription, so after a crash a standby waits for redis.lease to run out",
				"allow its user &binrelay:* +subscribe +pubsub|numsub")
		}
		r.Pass(checkTakeover, "a standby notices a crashed leader at once")
	}

	info, err := infoOf(ctx, client, key)
	if err != nil {
		r.Skip(checkPersistence, "INFO fails: "+err.Error())
		r.Skip(checkEviction, "INFO fails: "+err.Error())
		return
	}
	r.checkPersistence(ctx, client, info["Persistence"], pipeline.StateInRedis())
	r.checkEviction(info["Memory"], pipeline.StateInRedis())
}

// infoOf asks the server that holds the key.
func infoOf(ctx context.Context, client redis.UniversalClient, key string) (info map[string]map[string]string, err error) {
	if cluster, is := client.(*redis.ClusterClient); is {
		if client, err = cluster.MasterForKey(ctx, key); err != nil {
			return nil, err
		}
	}
	command := redis.NewInfoCmd(ctx, "info")
	err = client.Process(ctx, command)
	return command.Val(), err
}

func (r *report) checkPersistence(ctx context.Context, client redis.UniversalClient, info map[string]string, holdsState bool) {
	snapshots, err := client.ConfigGet(ctx, "save").Result()
	switch {
	case info["aof_last_write_status"] == "err" || info["rdb_last_bgsave_status"] == "err":
		r.Add(checkPersistence, checkup.Problem, "Redis cannot save to its disk", "see its log, and free some space")
	case info["aof_enabled"] == "1":
		r.Pass(checkPersistence, "it keeps an append-only file")
	case err != nil:
		r.Skip(checkPersistence, "it keeps no append-only file, and does not tell whether it takes snapshots")
	case snapshots["save"] != "" && holdsState:
		r.Add(checkPersistence, checkup.Warning, "Redis only takes snapshots, so after a crash the relay reads the binlog again from the last one", "set appendonly yes")
	case snapshots["save"] != "":
		r.Pass(checkPersistence, "it takes snapshots")
	case holdsState:
		r.Add(checkPersistence, checkup.Problem, "Redis saves nothing, and has the only copy of the pins and the tables' definitions, so its restart can stop the pipeline", "set appendonly yes")
	default:
		r.Add(checkPersistence, checkup.Warning, "Redis saves nothing. That loses no change, since Kafka rebuilds the checkpoint, but leaves no copy should a state topic be deleted",
			"set appendonly yes")
	}
}

func (r *report) checkEviction(info map[string]string, holdsState bool) {
	const remedy = "set maxmemory-policy noeviction, or use a Redis that is no cache"
	switch policy := info["maxmemory_policy"]; {
	case policy == "":
		r.Skip(checkEviction, "the server does not tell its maxmemory-policy")
	case policy == "noeviction":
		r.Pass(checkEviction, "maxmemory-policy is noeviction")
	case holdsState && strings.HasPrefix(policy, "allkeys"):
		r.Add(checkEviction, checkup.Problem, fmt.Sprintf("maxmemory-policy %s may evict the checkpoint, which is the only copy of the pipeline's state", policy), remedy)
	case info["maxmemory"] == "0":
		r.Add(checkEviction, checkup.Warning, fmt.Sprintf("maxmemory-policy %s would evict the lease once a maxmemory is set", policy), remedy)
	default:
		r.Add(checkEviction, checkup.Problem, fmt.Sprintf("maxmemory-policy %s may evict the lease, and then relays interrupt each other", policy), remedy)
	}
}
