package audit_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/jobs/audit"
	"binrelay/shared/config"
	"binrelay/shared/lease"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

const retireAtOnce = "audit: {idle_after: 1ms, grace: 0s}"

func TestRetiresInTwoStepsAndComesBack(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	relay := s.Start()
	s.send(s.orders)
	assert.Equal(t, len(s.audit()), 0)

	s.Configure("audit: {idle_after: 1ms}")
	s.until(config.Idle, s.orders, says(audit.Flag, "no write since"))
	s.until(config.Idle, s.orders, says(audit.Wait, "it is kept until"), "--apply")
	s.wantSettled("--apply")

	// A write clears the flag.
	s.send(s.orders)
	s.Configure(retireAtOnce)
	s.until(config.Idle, s.orders, says(audit.Flag, "no write since"))

	s.until(config.Idle, s.orders, repaired, "--apply")
	assert.Equal(t, s.partitions(s.orders), 0)
	var history []audit.Event
	assert.NoError(t, json.Unmarshal([]byte(s.Call("audit", "--history", "--json").Stdout), &history))
	assert.Equal(t, len(history), 3)
	assert.Equal(t, history[2].Action == audit.Delete && strings.Contains(history[2].Detail, "flagged at"), true)

	// The relay that wrote to the old id writes to the new one, without a fault.
	s.send(s.orders)
	s.wantInOrder(rowsOf(s.Kafka.Read(t, s.orders)), 3)
	_, metrics := relay.Get("/metrics")
	assert.Equal(t, strings.Contains(metrics, `binrelay_faults_total{pipeline="`+s.Name+`"} 0`), true)
	assert.Equal(t, strings.Contains(metrics, `binrelay_topics_lost_total{pipeline="`+s.Name+`"} 0`), true)
}

func TestARetiredTopicStaysAwayAndIsNotDeletedAgain(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	relay := s.Start()
	s.Configure(retireAtOnce)
	s.until(config.Idle, s.orders, repaired, "--apply")

	relay.Stop()
	assert.NoError(t, s.redis.Del(t.Context(), lease.Key(s.Name, "checkpoint"), lease.Key(s.Name, "sightings")).Err())
	s.Start()
	assert.Equal(t, s.Call("provision").Code, 0)
	assert.Equal(t, len(s.audit("--apply")), 0)
	assert.Equal(t, s.partitions(s.orders), 0)

	s.Kafka.CreateTopic(s.T, s.orders, 1, nil)
	group := rig.Unique("g")
	s.commit(group, s.orders)
	f := s.until(config.Resurrected, s.orders, says(audit.Report, group), "--apply")
	assert.Equal(t, strings.Contains(f.Detail, "allow.auto.create.topics=false"), true)
	assert.Equal(t, s.partitions(s.orders), 1)

	s.send(s.orders)
	assert.Equal(t, s.partitionsWritten(s.orders), 2)
}

func TestAnEmptiedTopicIsIdleOnlyAfterItsTime(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	s.send(s.orders)
	ends, err := s.admin.ListEndOffsets(t.Context(), s.orders)
	assert.NoError(t, err)
	_, err = s.admin.DeleteRecords(t.Context(), ends.Offsets())
	assert.NoError(t, err)
	assert.Equal(t, len(s.audit()), 0)
	s.Configure("audit: {idle_after: 1s}")
	s.until(config.Idle, s.orders, says(audit.Flag, "no write since"))
}

// Kafka 2 answers a request for the newest timestamp with the oldest.
func TestAnOldFirstMessageDoesNotMakeATopicIdle(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start()
	for partition := range int32(2) {
		old := &kgo.Record{Topic: s.orders, Partition: partition, Timestamp: time.Now().Add(-48 * time.Hour)}
		recent := &kgo.Record{Topic: s.orders, Partition: partition}
		assert.NoError(t, s.Kafka.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(t.Context(), old, recent).FirstErr())
	}
	s.Configure("audit: {idle_after: 1d}")
	assert.Equal(t, len(s.audit()), 0)
}

func TestRetiringSparesWhatIsInUse(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	protected, compacted := s.createTable("protected"), s.createTable("compacted")
	committed, joined, joinedNew := s.createTable("committed"), s.createTable("joined"), s.createTable("joined848")
	shared, stranger := s.createTable("shared"), s.Name+".stranger"
	s.Start()
	s.Kafka.CreateTopic(s.T, stranger, 1, nil)
	s.set(compacted, "cleanup.policy", "compact")
	s.commit(committed, committed)
	s.join(joined, joined)
	s.join(joinedNew, joinedNew, kgo.ServerSideBalancer())
	neighbour := newAudited(t)
	neighbour.Configure(fmt.Sprintf("topics: {rules: [{tables: '.*', topic: %s}]}", shared))
	neighbour.Start().Stop()

	s.Configure(retireAtOnce)
	s.Configure(`audit: {protect: ['.*\.protected']}`)
	s.until(config.Idle, s.orders, repaired, "--apply")
	spared := map[string]string{
		compacted: "compacted, and its table exists", shared: "catalog of pipeline " + neighbour.Name,
		committed: "on it: " + committed, joined: "on it: " + joined, joinedNew: "on it: " + joinedNew,
	}
	rig.WaitFor(t, "each topic's reason", func() bool {
		findings := s.audit("--apply")
		t.Logf("%+v", findings)
		return len(findings) == len(spared) && !slices.ContainsFunc(findings, func(f audit.Finding) bool { return !strings.Contains(f.Detail, spared[f.Topic]) })
	})
	assert.Equal(t, len(s.Topics()), len(spared)+len([]string{protected, stranger}))

	s.SQL.Exec("DROP TABLE " + compacted)
	s.until(config.Idle, compacted, repaired, "--apply")
}

func TestSilenceProvesNothingWhileTheRelayIsBehind(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.Start().Stop()
	s.write()
	s.Configure(retireAtOnce)
	s.until(config.Idle, s.orders, says(audit.Wait, "the checkpoint is behind"), "--apply")
	assert.Equal(t, s.partitions(s.orders), 2)
}

func TestDeletionsAreLimited(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	s.createTable("b")
	s.createTable("c")
	s.Start()
	s.Configure(retireAtOnce)
	s.Configure("audit: {max_deletions: 2}")
	rig.WaitFor(t, "the first deletions", func() bool { s.audit("--apply"); return len(s.Topics()) < 3 })
	assert.Equal(t, s.partitions(s.orders), 2) // the last of the three by name
	s.until(config.Idle, s.orders, repaired, "--apply")
}

// It is not parallel, since the catalog that it spoils would hold up every other test.
func TestCouldNotTellMeansInUse(t *testing.T) {
	s := newAudited(t)
	s.Start()
	spoiled := "_binrelay." + s.Name + ".next.catalog"
	s.Kafka.CreateTopic(s.T, spoiled, 1, nil)
	newer := &kgo.Record{Topic: spoiled, Key: []byte("pin/a/b"), Value: []byte(`{"version":999}`)}
	assert.NoError(t, s.client.ProduceSync(t.Context(), newer).FirstErr())
	s.Configure(retireAtOnce)
	s.until(config.Idle, s.orders, says(audit.Wait, "could not tell whether pipeline"), "--apply")
	s.deleteTopic(spoiled)
	s.SQL.Exec("FLUSH BINARY LOGS") // a binlog that ends without a transaction is caught up with too
	s.until(config.Idle, s.orders, repaired, "--apply")
}

func TestStraysAreReportedUntilAdopted(t *testing.T) {
	t.Parallel()
	s := newAudited(t)
	own := s.addPrefix()
	stray, other, stranger := s.canal()+"old", s.canal()+"other", s.Name+".stranger"
	for _, topic := range []string{stray, other, stranger, s.orders} {
		s.Kafka.CreateTopic(s.T, topic, 1, nil)
	}
	s.produce(stray)
	s.Start()
	s.Configure(retireAtOnce)
	s.Configure(fmt.Sprintf("audit: {protect: ['%s']}", own))
	findings := s.audit("--apply")
	assert.Equal(t, len(findings), 3)
	assert.Equal(t, findings[0].Topic == stray && findings[0].Kind == config.Stray && findings[0].Action == audit.Report, true)
	assert.Equal(t, findings[2].Topic == s.orders && findings[2].Kind == config.MissingPrefix && findings[2].Action == audit.Report, true)

	s.until(config.Stray, stray, repaired, "--adopt", `.*\.(old|stranger)`)
	assert.Equal(t, s.partitions(stray), 1)
	s.until(config.Idle, stray, repaired, "--apply")
	assert.Equal(t, s.partitions(stray), 0)
	assert.Equal(t, s.partitions(other)+s.partitions(stranger)+s.partitions(s.orders), 3)
}
