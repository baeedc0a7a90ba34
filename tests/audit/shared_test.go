package audit_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/jobs/audit"
	"binrelay/shared/catalog"
	"binrelay/shared/config"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

// fleet is pipelines with a configuration each, whose tables orders share a topic and their keys.
type fleet struct {
	t      *testing.T
	topic  string
	shards []*audited
}

func newFleet(t *testing.T, size int) *fleet {
	f := &fleet{t: t}
	for range size {
		f.shards = append(f.shards, newAudited(t))
	}
	f.topic = f.shards[0].orders
	for _, s := range f.shards {
		s.Configure(fmt.Sprintf(`{topics: {hash: canal-key, rules: [{tables: 'DB\.orders', topic: %s}]}, audit: {hold: 30s}}`, f.topic))
		s.Relay = s.Start()
	}
	return f
}

// agree has the rules of all ask for a count, and all but the first shard say so.
func (f *fleet) agree(partitions int) {
	for i, s := range f.shards {
		s.Configure(fmt.Sprintf("topics: {partitions: %d}", partitions))
		if i > 0 {
			s.until(config.Undersized, f.topic, says(audit.Report, f.shards[0].Name), "--apply")
		}
	}
}

// inUse returns the count that all catalogs have.
func (f *fleet) inUse() int32 {
	f.t.Helper()
	var counts []int32
	for _, s := range f.shards {
		_, err := catalog.NewStore(s.client, s.Name).Entries(f.t.Context(), catalog.Whole) // waits for an open transaction
		assert.NoError(f.t, err)
		counts = append(counts, s.pin().Partitions)
	}
	if slices.Min(counts) != slices.Max(counts) {
		f.t.Fatalf("the pipelines use %v partitions", counts)
	}
	return counts[0]
}

func (f *fleet) recordsOf(s *audited) []rig.Record {
	return slices.DeleteFunc(s.Kafka.Read(f.t, f.topic), func(r rig.Record) bool {
		return !strings.Contains(string(r.Value), `"database":"`+s.Name+`"`)
	})
}

// placement waits for the shard's last changes, and returns the partition of each key.
func (f *fleet) placement(s *audited) map[int]int32 {
	f.t.Helper()
	placed := map[int]int32{}
	rig.WaitFor(f.t, "the last changes of "+s.Name, func() bool {
		for _, record := range f.recordsOf(s) {
			if r := rowOf(record.Value); r.N == s.written/keys {
				placed[r.ID] = record.Partition
			}
		}
		return len(placed) == keys
	})
	return placed
}

// wantAlike changes every key in each running shard, and checks that all place it alike, by the count of the catalogs.
func (f *fleet) wantAlike() {
	f.t.Helper()
	count := f.inUse()
	var first map[int]int32
	for _, s := range f.shards {
		if !s.Relay.Running() {
			continue
		}
		s.write()
		placed := f.placement(s)
		if first == nil {
			first = placed
		}
		if !maps.Equal(placed, first) || slices.Max(slices.Collect(maps.Values(placed))) != count-1 {
			f.t.Fatalf("with %d partitions in use, one pipeline places keys as %v, and another as %v", count, first, placed)
		}
		s.wantInOrder(rowsOf(rig.InSequence(f.recordsOf(s))), 1)
	}
}

// interrupt runs the first shard's audit up to a step of its transaction, acts while it waits there, and lets it end.
func (f *fleet) interrupt(at proxy.Step, act func(auditor *rig.Process, link *proxy.Link)) {
	f.t.Helper()
	s, reached, resume := f.shards[0], make(chan *proxy.Link, 1), make(chan struct{})
	var sprung atomic.Bool
	s.Env = []string{"BINRELAY_KAFKA_BROKERS=" + proxy.Kafka(f.t, s.Kafka.Brokers, func(step proxy.Step, link *proxy.Link) {
		if step == at && !sprung.Swap(true) {
			reached <- link
			<-resume
		}
	})[0].Addr}
	env, auditor := s.Env, s.Launch("audit", "--apply", "--findings-ok")
	rig.WaitFor(f.t, "the auditor to reach "+string(at), func() bool {
		if !auditor.Running() {
			f.t.Log("a safeguard made the audit wait: ", auditor.Log())
			s.Env = env
			auditor = s.Launch("audit", "--apply", "--findings-ok")
		}
		s.Env = nil
		return len(reached) > 0
	})
	func() {
		defer close(resume)
		act(auditor, <-reached)
	}()
	auditor.Wait()
}

// clearUp spares the test the time for which a dead auditor's leases, holds and transaction last.
func (f *fleet) clearUp() {
	first := f.shards[0]
	_, _, err := first.Kafka.Client(f.t, kgo.TransactionalID(catalog.TransactionalID(first.Name)+"/audit")).ProducerID(f.t.Context())
	assert.NoError(f.t, err)
	for _, s := range f.shards {
		for _, key := range []string{lease.Key(s.Name+"/audit", "lease"), lease.Key(s.Name+"/shared", "lease"), lease.Key(s.Name, "hold")} {
			assert.NoError(f.t, s.redis.Del(f.t.Context(), key).Err())
		}
	}
}

func killAuditor(auditor *rig.Process, link *proxy.Link) {
	auditor.Kill()
	link.Cut()
}

func TestASharedTopicGrowsInAllPipelinesOrInNone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3)
	a, b, idle := f.shards[0], f.shards[1], f.shards[2]
	idle.Relay.Stop()
	idle.write()
	f.agree(4)
	assert.Equal(t, a.partitions(f.topic), 2)

	// Killed when all pins are written and all leaders fenced.
	f.interrupt(proxy.Committing, killAuditor)
	f.clearUp()
	assert.Equal(t, f.inUse(), 2)
	f.wantAlike()

	// A leader's hold ends, and it sends changes that the auditor has not seen.
	f.interrupt(proxy.Producing, func(*rig.Process, *proxy.Link) {
		assert.NoError(t, b.redis.Del(t.Context(), lease.Key(b.Name, "hold")).Err())
		b.write()
		f.placement(b)
	})
	assert.Equal(t, f.inUse(), 2)

	// Killed after the commit, before any leader has heard of it.
	rig.WaitFor(t, "a transaction that no new term has overtaken", func() bool {
		f.interrupt(proxy.Committed, killAuditor)
		f.clearUp()
		return f.inUse() == 4
	})
	idle.Relay = idle.Start()
	f.wantAlike()
	idle.wantSettled("--apply")
	idle.WantText(idle.Call("audit", "--history").Stdout, "by the audit of pipeline "+a.Name)
}

func TestASharedTopicOutlastsDeathsDuringItsTransaction(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := newFleet(t, 2)
	a, b := f.shards[0], f.shards[1]
	f.agree(4)

	// Nobody clears up after this auditor.
	f.interrupt(proxy.Committing, killAuditor)
	f.wantAlike()
	assert.Equal(t, f.inUse(), 2)

	// A leader dies, and its successor has changes to send while the transaction is open.
	f.interrupt(proxy.Committing, func(*rig.Process, *proxy.Link) {
		b.Relay.Kill()
		b.write()
		assert.NoError(t, b.redis.Del(t.Context(), lease.Key(b.Name, "lease")).Err())
		b.Relay = b.Launch()
		rig.WaitFor(t, "the successor's lease", func() bool { return b.redis.Exists(t.Context(), lease.Key(b.Name, "lease")).Val() > 0 })
	})
	during := f.placement(b)
	f.wantAlike()
	assert.Equal(t, maps.Equal(during, f.placement(a)), true)
}

func TestASharedTopicGrowsUnderLoadWithoutReordering(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := newFleet(t, 2)
	a, b, group := f.shards[0], f.shards[1], rig.Unique("g")
	a.commit(group, f.topic)
	b.write()
	f.placement(b)
	f.agree(8)

	// The group has not read the other pipeline's changes.
	a.Configure("audit: {hold: 2s}")
	a.until(config.Undersized, f.topic, says(audit.Wait, "group "+group+" is behind"), "--apply", "--stopped", group)
	assert.Equal(t, f.inUse(), 2)

	a.Configure("audit: {hold: 30s}")
	consumer := a.join(group, f.topic)
	stopA, stopB := a.load(), b.load()
	a.until(config.Undersized, f.topic, repaired, "--apply")
	stopA()
	stopB()
	f.wantAlike()
	rig.WaitFor(t, "the consumer to have every change", func() bool { return len(consumer.seen()) >= a.written+b.written })
	for _, s := range f.shards {
		s.wantInOrder(consumer.seenOf(s.Name), 1)
		s.Relay.AwaitLog("a repair of shared topics ends this term", 1)
	}
}

func TestASharedTopicGrowsInOneAuditOfAllItsPipelines(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := newFleet(t, 2)
	a, b := f.shards[0], f.shards[1]
	b.WantExit(0, "pause")
	file := filepath.Join(t.TempDir(), "binrelay.yaml")
	assert.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `
mysql: {address: %q, user: %s, password: %s}
kafka: {brokers: [%q]}
redis: {url: %q}
topics: {hash: canal-key, partitions: 4, rules: [{tables: '.*', topic: %s}]}
pipelines: [{name: %[7]s, tables: {include: ['%[7]s\..*']}}, {name: %[8]s, tables: {include: ['%[8]s\..*']}}]`,
		a.MySQL.Addr, rig.User, rig.Password, a.Kafka.Brokers[0], a.Redis.URL, f.topic, a.Name, b.Name), 0o600))
	var findings []audit.Finding
	rig.WaitFor(t, "the switch", func() bool {
		result := rig.Command{Args: []string{"audit", "--apply=undersized", "--json", "-c", file}}.Call(t)
		assert.NoError(t, json.Unmarshal([]byte(result.Stdout), &findings))
		return slices.ContainsFunc(findings, repaired)
	})
	if len(findings) != 2 || !findings[0].Repaired || !findings[1].Repaired {
		t.Errorf("not both pipelines' findings count as repaired: %+v", findings)
	}
	mark, err := catalog.NewStore(b.client, b.Name).LastMark(t.Context(), catalog.Whole)
	assert.NoError(t, err)
	assert.Equal(t, mark.Paused(), true)
	b.WantExit(0, "resume")
	assert.Equal(t, f.inUse(), 4)
	f.wantAlike()
}
