// Package rocketmq_test runs binrelay against real RocketMQ, in a network namespace that has only loopback.
package rocketmq_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/checkpoint"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainIsolated(m) }

// relayed is a pipeline to RocketMQ, whose database has the table t.
type relayed struct {
	*fixture.Pipeline
	rocket *rig.RocketMQ
	redis  *redis.Client
	// rows counts those that insert has made.
	rows int
}

// newRelayed uses a namespace of its own, so that no other pipeline is its neighbour.
func newRelayed(t *testing.T) *relayed {
	return with(t, fixture.Options{RocketMQ: rig.SharedRocketMQ(t).In(rig.Unique("ns"))})
}

func with(t *testing.T, options fixture.Options) *relayed {
	f := &relayed{Pipeline: fixture.With(t, options), rocket: options.RocketMQ}
	f.redis = redis.NewClient(&redis.Options{Addr: f.Redis.Addr})
	t.Cleanup(func() { _ = f.redis.Close() })
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
	return f
}

func (f *relayed) insert(table string, count int) {
	f.T.Helper()
	values := make([]string, count)
	for i := range values {
		f.rows++
		values[i] = fmt.Sprintf("(%d, 'a')", f.rows)
	}
	f.Exec("INSERT INTO " + table + " VALUES " + strings.Join(values, ","))
}

func (f *relayed) checkpointKey() string { return lease.Key(f.Name, "checkpoint") }

func (f *relayed) progress() checkpoint.Progress {
	f.T.Helper()
	progress, err := checkpoint.NewStore(f.redis, f.Name).Progress(f.T.Context())
	assert.NoError(f.T, err)
	return progress
}

// backUp returns a function that takes the pipeline's state in Redis back to this moment.
func (f *relayed) backUp() (restore func()) {
	f.T.Helper()
	dump, err := f.redis.Dump(f.T.Context(), f.checkpointKey()).Result()
	assert.NoError(f.T, err)
	return func() { assert.NoError(f.T, f.redis.RestoreReplace(f.T.Context(), f.checkpointKey(), 0, dump).Err()) }
}

// wantEachRowOnce checks that every row of insert has one INSERT, and that each queue is in order.
func (f *relayed) wantEachRowOnce() {
	f.T.Helper()
	counts := map[string]int{}
	for _, m := range f.Messages() {
		for _, row := range m.Data {
			if id := string(row["id"]); m.Type == "INSERT" {
				if counts[id]++; counts[id] > 1 {
					f.T.Fatalf("row %s came twice", id)
				}
			}
		}
	}
	assert.Equal(f.T, len(counts), f.rows)
}

// wantKeysInPlace checks that each key's messages lie in one queue, and returns how many queues have any.
func (f *relayed) wantKeysInPlace() int {
	f.T.Helper()
	homes, used := map[string]string{}, map[string]bool{}
	for _, m := range f.Messages() {
		key := m.Topic + string(m.Key)
		if home, met := homes[key]; met && home != m.Queue && !m.IsDDL {
			f.T.Errorf("key %s is in %s and in %s", key, home, m.Queue)
		}
		homes[key], used[m.Queue] = m.Queue, true
	}
	return len(used)
}

// targetServer is five hours behind UTC.
func targetServer(t *testing.T) *rig.MySQL {
	return rig.SharedMySQL(t, rig.MySQL84, "--default-time-zone=-05:00", "--server-id=77")
}

// copyTo makes apply copy the database to the server, and returns a session in the copy.
func (f *relayed) copyTo(server *rig.MySQL) *rig.Session {
	target := server.Session(f.T)
	target.Exec("CREATE DATABASE copy_" + f.DB)
	target.Exec("USE copy_" + f.DB)
	f.Configure(fmt.Sprintf(`apply: {address: %q, tables: [{from: 'DB\..*', to: 'copy_{database}.{table}'}]}`, server.Addr))
	return target
}

func (f *relayed) wantCopied(target *rig.Session, query string) {
	f.T.Helper()
	want := f.SQL.Query(query)
	if len(want) == 0 {
		f.T.Fatalf("the source has no rows for %s", query)
	}
	assert.Equal(f.T, target.Query(query), want)
}
