package audit_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"binrelay/jobs/audit"
	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// load writes until the returned function is called.
func (s *audited) load() (stop func()) {
	done := make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() {
		for pace := time.Tick(100 * time.Millisecond); ; s.written += keys {
			select {
			case <-done:
				return
			case <-pace:
			}
			if err := s.SQL.Try(s.writeStatement()); err != nil {
				s.T.Error(err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); writing.Wait() })
	s.T.Cleanup(stop)
	return stop
}

func (s *audited) partitionsWritten(topic string) int {
	written := map[int32]bool{}
	for _, record := range s.Kafka.Read(s.T, topic) {
		written[record.Partition] = true
	}
	return len(written)
}

func TestGrowsUnderLoadWithoutReordering(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	group := rig.Unique("g")
	s.commit(group, s.orders)
	consumer := s.join(group, s.orders)
	stop := s.load()

	s.Configure("topics: {partitions: 8}")
	s.until(config.Undersized, s.orders, says(audit.Grow, "2 of its 2 partitions are in use, and the rules ask for 8"))
	assert.Equal(t, s.partitions(s.orders), 2)

	s.until(config.Undersized, s.orders, says(audit.Wait, "group "+group+" has neither a member nor an offset on partition 2"), "--apply")
	assert.Equal(t, s.partitions(s.orders), 8)
	assert.Equal(t, s.pin().Partitions, 2)
	assert.Equal(t, s.partitionsWritten(s.orders), 2)

	consumer.ForceMetadataRefresh()
	s.until(config.Undersized, s.orders, repaired, "--apply")
	stop()
	s.write()
	rig.WaitFor(t, "the consumer to have every change", func() bool { return len(consumer.seen()) >= s.written })
	s.wantInOrder(consumer.seen(), 1)
	assert.Equal(t, s.partitionsWritten(s.orders), 8)
	s.wantSettled("--apply")
}

func TestGrowingWaitsForGroupsButNotForMarkers(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	group := rig.Unique("g")
	s.Configure("{topics: {partitions: 4}, audit: {hold: 1s}}")
	s.commit(group, s.orders)
	s.send(s.orders)

	// Far behind: the report, which never holds, says so already.
	s.until(config.Undersized, s.orders, says(audit.Wait, "group "+group), "--apply")
	s.until(config.Undersized, s.orders, says(audit.Wait, "group "+group+" is behind"), "--stopped", group)

	// A little behind: the hold runs out, and the relay goes on.
	s.Configure("audit: {hold: 5s}")
	rig.WaitFor(t, "a hold that is tried", func() bool {
		s.commit(group, s.orders)
		s.send(s.orders)
		return slices.ContainsFunc(s.audit("--apply"), says(audit.Wait, "nor did it within audit.hold"))
	})
	s.send(s.orders)
	assert.Equal(t, s.pin().Partitions, 2)

	s.commit(group, s.orders)
	s.until(config.Undersized, s.orders, repaired, "--apply")
	s.send(s.orders)
	assert.Equal(t, s.partitionsWritten(s.orders), 4)
}

func TestAStoppedGroupGetsOffsetsOnNewPartitions(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	relay := s.Start()
	s.send(s.orders)
	group := rig.Unique("g")
	s.commit(group, s.orders)
	relay.Stop()

	s.Configure("topics: {partitions: 4}")
	s.until(config.Undersized, s.orders, says(audit.Wait, "neither a member nor an offset"), "--apply")
	s.write() // while no relay runs, so the auditor's mark must not pass it
	s.until(config.Undersized, s.orders, repaired, "--apply", "--stopped", group)
	s.Start()
	s.await(s.orders)
	assert.Equal(t, s.partitionsWritten(s.orders), 4)
	s.wantInOrder(s.unread(group, s.orders), 2)
}

func TestRefusesToSwitch(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.set(s.orders, "cleanup.policy", "compact")
	s.Configure("topics: {partitions: 4}")
	s.until(config.Undersized, s.orders, says(audit.Report, "compacted"), "--apply")

	s.set(s.orders, "cleanup.policy", "delete")
	s.Configure("kafka: {delivery: at-least-once}")
	s.until(config.Undersized, s.orders, says(audit.Report, "needs kafka.delivery: exactly-once"), "--apply")
	assert.Equal(t, s.partitions(s.orders), 2)
}

func TestAKeyChangesOnlyWhenMisroutedIsNamed(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.send(s.orders)
	s.Configure(fmt.Sprintf(`topics: {rules: [{tables: '%s', key: [tenant]}]}`, s.orders))
	s.until(config.Misrouted, s.orders, says(audit.Switch, "the key (id) where the rules give the key (tenant)"), "--apply")
	assert.Equal(t, s.pin().Key[0], "id")

	s.until(config.Misrouted, s.orders, repaired, "--apply=misrouted")
	s.send(s.orders)
	used := map[int32]bool{}
	for _, record := range s.Kafka.Read(t, s.orders) {
		if rowOf(record.Value).N == 2 {
			used[record.Partition] = true
		}
	}
	assert.Equal(t, len(used), 1) // all rows have one tenant
	s.wantSettled("--apply=misrouted")
}
