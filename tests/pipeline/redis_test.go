package pipeline_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// handOver shows that the lease and the checkpoint both work: a standby waits, and then resumes from Redis.
func handOver(f *fixture.Pipeline) {
	f.T.Helper()
	f.Configure(`redis: {lease: 1m}`) // only a release can free it in time
	f.Exec("CREATE TABLE t (id int)")
	leader, standby := f.Start(), f.Start()
	_, health := standby.Get("/readyz")
	f.WantText(health, `"state":"standby"`)
	f.Exec("INSERT INTO t VALUES (1)")
	f.CatchUp(leader)
	leader.Stop()
	f.Exec("INSERT INTO t VALUES (2)")
	f.CatchUp(standby)
	standby.Stop()
	f.WantMessages("INSERT t id=1", "INSERT t id=2")
	if log := leader.Log() + standby.Log(); strings.Contains(log, "rebuilt") || strings.Contains(log, "hunter2") {
		f.T.Errorf("the checkpoint was not used, or a password is shown:\n%s", log)
	}
}

// takeOver shows that a standby need not wait for the lease of a leader whose process has died.
func takeOver(f *fixture.Pipeline) {
	f.T.Helper()
	f.Configure(`redis: {lease: 1h}`)
	leader, standby := f.Start(), f.Start()
	leader.Kill()
	f.Exec("INSERT INTO t VALUES (3)")
	f.CatchUp(standby)
	f.WantMessages("INSERT t id=1", "INSERT t id=2", "INSERT t id=3")
}

func TestValkeyWithAPassword(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	server := rig.StartValkey(t, "--requirepass", "hunter2")
	f.Configure(fmt.Sprintf("redis: {url: %q}", server.URL))
	f.WantStop("password in redis.url")
	f.Configure(fmt.Sprintf("redis: {url: 'redis://:hunter2@%s/1'}", server.Addr))
	handOver(f)
	takeOver(f)
}

func TestRedisWithACLAndTLS(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	address := rig.FreeAddr(t)
	authority := rig.NewAuthority(t)
	server := authority.Issue(t, "redis")
	rig.StartRedis(t, append(strings.Fields("--user relay on >hunter2 ~binrelay:* +@read +@write +@scripting +@connection "+
		"--user watcher on >hunter2 ~binrelay:* &binrelay:* +@read +@write +@scripting +@connection +subscribe +pubsub|numsub "+
		"--user reader on >hunter2 ~* +@read +@connection --tls-auth-clients no"),
		"--tls-port", portOf(address), "--tls-cert-file", server.CertFile, "--tls-key-file", server.KeyFile)...)
	f.Configure(fmt.Sprintf("redis: {url: 'rediss://reader:hunter2@%s/0'}", address))
	f.WantStop("certificate", "redis.tls.ca_file")
	f.Configure(fmt.Sprintf("redis: {tls: {ca_file: %q}}", authority.CertFile))
	f.WantStop("Redis refused a command", "@scripting")
	f.Configure(fmt.Sprintf("redis: {url: 'rediss://relay:hunter2@%s/0'}", address))
	handOver(f)
	f.Configure(fmt.Sprintf("redis: {url: 'rediss://watcher:hunter2@%s/0'}", address))
	takeOver(f)
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func connect(t testing.TB, server *rig.Redis) *redis.Client {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	bus := portOf(rig.FreeAddr(t))
	owner := rig.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", bus)
	seed := rig.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", portOf(rig.FreeAddr(t)))
	nodes := []*redis.Client{connect(t, owner), connect(t, seed)}
	// The seed has no slots, so every key is on the other node.
	if err := errors.Join(nodes[0].ClusterAddSlotsRange(t.Context(), 0, 16383).Err(),
		nodes[1].Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", portOf(owner.Addr), bus).Err()); err != nil {
		t.Fatal(err)
	}
	for _, node := range nodes {
		rig.WaitFor(t, "the cluster", func() bool { return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}
	f.Configure(fmt.Sprintf("redis: {url: %q}", seed.URL))
	f.WantStop("redis.cluster: true")
	f.Configure(`redis: {cluster: true}`)
	handOver(f)
	takeOver(f)
}

func TestLeaderThatCannotRenewStopsByItsOwnClock(t *testing.T) {
	t.Parallel()
	server := rig.StartRedis(t)
	held, tenure, err := lease.Acquire(t.Context(), connect(t, server), "p", 2*time.Second, 0)
	assert.NoError(t, err)
	defer held.Release()
	server.Signal(syscall.SIGSTOP)
	defer server.Signal(syscall.SIGCONT)
	rig.WaitFor(t, "the tenure to end", func() bool { return tenure.Err() != nil })
	if err := held.Check(); !errors.Is(err, lease.ErrLost) {
		t.Errorf("Check gives %v after the tenure", err)
	}
}

func TestOnlyTheLeaseHolderWritesTheCheckpoint(t *testing.T) {
	t.Parallel()
	client, name := connect(t, rig.SharedRedis(t)), rig.Unique("p")
	store := checkpoint.NewStore(client, name)
	held, tenure, err := lease.Acquire(t.Context(), client, name, time.Minute, 0)
	assert.NoError(t, err)
	defer held.Release()
	// save claims that Redis holds the checkpoint of the mark base, with one entry of that name.
	save := func(base, mark string) string {
		from := checkpoint.Checkpoint{Progress: checkpoint.Progress{Mark: change.Mark{ID: base}}, Entries: change.Entries{base: []byte("1")}}
		saver := store.StartSaver(tenure, held, from, true, slog.New(slog.DiscardHandler))
		saver.Update(checkpoint.Progress{Mark: change.Mark{ID: mark}}, change.Entries{mark: []byte("2")})
		saver.Stop()
		loaded, err := store.Load(t.Context())
		return fmt.Sprintf("%s %s %v", loaded.Mark.ID, loaded.Entries, err)
	}
	got := []string{save("a", "b"), save("b", "c"), save("x", "y")}
	client.Set(t.Context(), held.Key, "another", time.Minute)
	assert.Lines(t, append(got, save("y", "z")),
		"b map[a:1 b:2] <nil>",
		"c map[a:1 b:2 c:2] <nil>", // only the change is written
		"y map[x:1 y:2] <nil>",     // but never onto another mark's checkpoint
		"y map[x:1 y:2] <nil>")
}
