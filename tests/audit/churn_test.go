package audit_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// churn creates, fills and drops the tables tmp0, tmp1 and so on.
func (s *audited) churn(tables int) {
	for i := range tables {
		table := fmt.Sprintf("%s.tmp%d", s.Name, i)
		s.SQL.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY) ENGINE=MyISAM")
		s.SQL.Exec("INSERT INTO " + table + " VALUES (1)")
		s.SQL.Exec("DROP TABLE " + table)
	}
}

// traces lists the keys, in the catalog and in the checkpoint, that name one of those tables or their topics.
func (s *audited) traces() []string {
	keys := slices.AppendSeq(s.redis.HKeys(s.T.Context(), lease.Key(s.Name, "checkpoint")).Val(), maps.Keys(s.entries()))
	return slices.DeleteFunc(keys, func(key string) bool {
		return !strings.Contains(key, s.Name+"/tmp") && !strings.Contains(key, s.Name+".tmp")
	})
}

func (s *audited) shareTemporaryTopic() {
	s.Configure(fmt.Sprintf(`topics: {rules: [{tables: '.*\.tmp\d+', topic: %s.tmp, partitions: 1}]}`, s.Name))
}

func TestStateFollowsTheLivingTables(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.shareTemporaryTopic()
	s.Configure("audit: {grace: 0s, protect: '.*orders'}")
	relay := s.Start()
	s.createTable("tmp99")
	assert.Equal(t, s.Call("snapshot", s.Name+".tmp99").Code, 0)
	s.SQL.Exec("DROP TABLE " + s.Name + ".tmp99")
	s.churn(10)
	s.send(s.orders)

	// With no audit, one pin remains to speak for the topic, in both places.
	rig.WaitFor(t, "the pins to go", func() bool { return len(s.traces()) == 2 })
	s.Configure(retireAtOnce)
	rig.WaitFor(t, "the topic's state to go", func() bool { s.audit("--apply"); return len(s.traces()) == 0 })
	assert.Equal(t, s.partitions(s.Name+".tmp"), 0)

	s.churn(1)
	s.send(s.orders)
	assert.Equal(t, len(s.Kafka.Read(t, s.Name+".tmp")), 3)
	assert.Equal(t, strings.Contains(relay.Log(), "are lost"), false)
}

func TestAReloadedDumpKeepsItsPins(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start().Stop()
	rig.WaitFor(t, "the first pin to be readable", func() bool { return s.pin().Topic != "" })
	before := s.pin()
	s.Configure(fmt.Sprintf("topics: {rules: [{tables: '.*orders', topic: %s.other, partitions: 5}]}", s.Name))
	s.Start()
	s.SQL.Exec("DROP TABLE " + s.orders)
	rig.WaitFor(t, "the DROP", func() bool { return s.pin().Gone != nil })
	s.audit("--apply")

	s.createTable("orders")
	s.send(s.orders)
	rig.WaitFor(t, "the pin as it was", func() bool { return fmt.Sprint(s.pin()) == fmt.Sprint(before) })
}

// The tables come and go while the relay is down, so that it meets more of them at once than topics.max allows.
func TestTheAuditorFreesAPipelineThatTopicsMaxHasStopped(t *testing.T) {
	t.Parallel()
	const most, tables = 4, 6 // orders leaves room for three
	s := newAudited(t)
	s.Configure(fmt.Sprintf("topics: {max: %d, partitions: 1}", most))
	s.Start().Stop()
	s.churn(tables)
	s.write()
	if result := s.Call("run"); result.Code != 1 || !strings.Contains(result.Stderr, "audit --apply=idle") {
		t.Fatalf("%+v", result)
	}

	s.Configure(retireAtOnce)
	s.Configure("audit: {protect: '.*orders'}")
	assert.Equal(t, len(s.Topics()), 1+3)
	rig.WaitFor(t, "the deletions", func() bool { s.audit("--apply"); return len(s.Topics()) == 1 })
	s.Start()
	s.await(s.orders)
	assert.Equal(t, len(s.Kafka.Read(t, s.Name+".tmp")), 3*3)
}
