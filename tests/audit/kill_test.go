package audit_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"binrelay/jobs/audit"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

// killer runs auditors through proxies, and kills each at one of its steps.
type killer struct {
	*audited
	env    []string
	victim atomic.Pointer[rig.Process]
	// stepsLeft counts down to the kill.
	stepsLeft atomic.Int32
}

func (s *audited) killer() *killer {
	k := &killer{audited: s}
	watch := func(step proxy.Step, _ *proxy.Link) {
		// Each of these has taken effect, or does once the watcher returns.
		if slices.Contains([]proxy.Step{proxy.Altered, proxy.Produced, proxy.Committed, proxy.Holding}, step) && k.stepsLeft.Add(-1) == 0 {
			rig.WaitFor(s.T, "the auditor's process", func() bool { return k.victim.Load() != nil })
			k.victim.Load().Kill()
		}
	}
	k.env = []string{
		"BINRELAY_KAFKA_BROKERS=" + proxy.Kafka(s.T, s.Kafka.Brokers, watch)[0].Addr,
		"BINRELAY_REDIS_URL=redis://" + proxy.Redis(s.T, rig.SharedRedis(s.T).Addr, watch).Addr,
	}
	return k
}

// killAt reports whether the auditor came as far as the step.
func (k *killer) killAt(step int32, args ...string) bool {
	k.victim.Store(nil)
	k.stepsLeft.Store(step)
	k.Env = k.env
	k.victim.Store(k.Launch(append([]string{"audit", "--findings-ok"}, args...)...))
	k.Env = nil
	code := k.victim.Load().Wait()
	if code > 0 {
		k.T.Fatalf("the auditor failed: %s", k.victim.Load().Log())
	}
	// Spare the next one the wait for its turn to expire.
	assert.NoError(k.T, k.redis.Del(k.T.Context(), lease.Key(k.Name+"/audit", "lease")).Err())
	return code < 0
}

// progress sums up what lasts of the steps so far.
func (s *audited) progress() string {
	entries := s.entries()
	maps.DeleteFunc(entries, func(key string, _ []byte) bool {
		return !strings.HasPrefix(key, "topic/") && !strings.HasPrefix(key, "pin/")
	})
	return fmt.Sprint(entries, s.Topics(), s.Kafka.Topics(s.T, s.canal()), len(s.Kafka.Read(s.T, s.canal())) > 0)
}

// killAtEveryStep kills one auditor after another, each a step later than the
// last, and counts from the first step again whenever the repair has advanced.
// It ends when the repair is done and an auditor has outlived its last step.
func (s *audited) killAtEveryStep(relay *rig.Process, afterKill func(), done func() bool, args ...string) {
	s.T.Helper()
	k, kills := s.killer(), 0
	for step, before, runs := int32(1), s.progress(), 0; ; runs++ {
		killed := k.killAt(step, args...)
		if !killed && done() {
			break
		}
		if runs > 100 {
			s.T.Fatalf("the repair does not end: %s", k.victim.Load().Log())
		}
		if !killed {
			continue // a safeguard made it wait
		}
		kills++
		if relay == nil {
			assert.NoError(s.T, s.redis.Del(s.T.Context(), lease.Key(s.Name, "lease")).Err())
		} else {
			s.endHold()
		}
		afterKill()
		if now := s.progress(); now != before {
			step, before = 0, now
		}
		step++
	}
	s.T.Logf("killed %d times", kills)
	assert.Equal(s.T, kills > 0, true)
}

// endHold spares the test a dead auditor's hold, which TestAHoldEndsWithoutItsAuditor sits out. What it had decided stands.
func (s *audited) endHold() {
	key := lease.Key(s.Name, "hold")
	rig.WaitFor(s.T, "the leader to answer", func() bool {
		request := s.redis.Get(s.T.Context(), key).Val()
		return !strings.Contains(request, `"stage":"asked"`) && !strings.Contains(request, `"stage":"decided"`)
	})
	assert.NoError(s.T, s.redis.Del(s.T.Context(), key).Err())
}

// eitherWay runs a test with a relay that commits for the auditor, and with none.
func eitherWay(t *testing.T, test func(s *audited, relay *rig.Process, resume func())) {
	t.Parallel()
	t.Run("beside a relay", func(t *testing.T) {
		t.Parallel()
		s := newAudited(t)
		relay := s.Start()
		s.send(s.orders)
		test(s, relay, func() {})
	})
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		mysql := rig.SharedMySQL(t, rig.MySQL84)
		if strings.Contains(t.Name(), "Retiring") {
			mysql = rig.StartMySQL(t, rig.MariaDB) // where no other test moves the binlog's end
		}
		s := newAuditedOn(t, mysql)
		relay := s.Start()
		s.send(s.orders)
		relay.Stop()
		test(s, nil, func() { s.Start() })
	})
}

func TestKilledWhileGrowing(t *testing.T) {
	eitherWay(t, func(s *audited, relay *rig.Process, resume func()) {
		s.Configure("topics: {partitions: 4}")
		s.killAtEveryStep(relay, s.write, func() bool { return s.pin().Partitions == 4 }, "--apply")
		resume()
		s.send(s.orders)
		s.wantInOrder(s.inSequence(s.orders), 1)
		assert.Equal(s.T, s.partitionsWritten(s.orders), 4)
	})
}

// inSequence replays a topic that has grown, as the manual says to.
func (s *audited) inSequence(topic string) []row {
	return rowsOf(rig.InSequence(s.Kafka.Read(s.T, topic)))
}

func TestKilledWhileMoving(t *testing.T) {
	eitherWay(t, func(s *audited, relay *rig.Process, resume func()) {
		group := rig.Unique("g")
		s.commit(group, s.orders)
		moved := s.addPrefix()
		s.killAtEveryStep(relay, s.write, func() bool { return s.pin().Topic == moved }, "--apply=missing-prefix", "--stopped", group)
		resume()
		s.send(moved)
		s.wantCopied(s.orders, moved)
		s.wantInOrder(rowsOf(s.Kafka.Read(s.T, moved)), 1)
		s.wantInOrder(s.unread(group, moved), 2)
	})
}

func TestKilledWhileRetiring(t *testing.T) {
	eitherWay(t, func(s *audited, relay *rig.Process, resume func()) {
		s.Configure(retireAtOnce)
		gone := func() bool { return s.partitions(s.orders) == 0 }
		s.killAtEveryStep(relay, func() { assert.Equal(s.T, gone() && !s.pin().Retired, false) }, gone, "--apply")
		resume()
		s.send(s.orders)
		s.wantInOrder(rowsOf(s.Kafka.Read(s.T, s.orders)), 2)
	})
}

func TestKilledWhileRestoringAndConfiguring(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	drifting := s.createTable("drifting")
	relay := s.Start()
	s.deleteTopic(s.orders)
	s.Configure("topics: {settings: {retention.ms: 86400000}}")
	s.killAtEveryStep(relay, func() {}, func() bool { return len(s.audit()) == 0 }, "--apply")
	assert.Equal(t, s.Setting(drifting, "retention.ms"), "86400000")
	s.send(s.orders)
}

func TestTheRelayIsKilledWhileItCommitsARepair(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	k := s.killer()
	// Its steps: it grants the hold, produces the pin, commits it, and answers.
	for step := range int32(4) {
		k.stepsLeft.Store(0)
		s.Env = k.env
		relay := s.Start()
		s.Env = nil
		s.send(s.orders)
		partitions := 3 + step
		assert.NoError(t, kafka.Grow(t.Context(), s.client, map[string]int32{s.orders: partitions})[s.orders])
		s.Configure(fmt.Sprintf("topics: {partitions: %d}", partitions))
		k.victim.Store(relay)
		k.stepsLeft.Store(step + 1)
		auditor := s.Launch("audit", "--apply", "--findings-ok")
		rig.WaitFor(t, "the kill", func() bool {
			if !auditor.Running() && relay.Running() {
				s.audit("--apply") // a safeguard made it wait
			}
			return !relay.Running()
		})
		assert.NoError(t, s.redis.Del(t.Context(), lease.Key(s.Name, "lease")).Err())
		assert.Equal(t, auditor.Wait(), 0)
		rig.WaitFor(t, "the switch", func() bool { return len(s.audit("--apply")) == 0 })
		assert.Equal(t, s.pin().Partitions, partitions)
	}
	s.Start()
	s.send(s.orders)
	s.wantInOrder(s.inSequence(s.orders), 1)
}

// interruptRetiring kills an auditor between retiring the topic of orders and deleting it.
func (s *audited) interruptRetiring() {
	s.Configure("audit: {idle_after: 1ms}")
	s.until(config.Idle, s.orders, says(audit.Wait, "it is kept until"), "--apply=idle")
	s.Configure(retireAtOnce)
	k := s.killer()
	for step := int32(1); !s.pin().Retired; s.endHold() {
		if k.killAt(step, "--apply=idle") {
			step = step%3 + 1 // asking, deciding, and deciding again if Redis lacked the script
		}
	}
	assert.Equal(s.T, s.partitions(s.orders), 2)
}

func TestAHoldEndsWithoutItsAuditor(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	relay := s.Start()
	s.Configure("audit: {idle_after: 1ms, hold: 1s}")
	k := s.killer()
	rig.WaitFor(t, "an auditor to ask for a hold", func() bool { return k.killAt(1, "--apply") })
	rig.WaitFor(t, "the hold to run out", func() bool { return strings.Contains(relay.Log(), "did not decide within audit.hold") })
	s.send(s.orders)
}
