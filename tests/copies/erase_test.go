package copies_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

const compactAtOnce = `{cleanup.policy: compact, segment.ms: 100, min.cleanable.dirty.ratio: 0, delete.retention.ms: 3600000}`

// The applier is away while Kafka's cleaner runs, so it finds tombstones without their deletes.
func TestCompactionErasesADeletedRow(t *testing.T) {
	rig.Thorough(t)
	rig.RequireApacheKafka(t)
	for _, format := range []string{"canal", "maxwell", "debezium, debezium: {schemas: true}", "debezium-avro"} {
		t.Run(strings.Split(format, ",")[0], func(t *testing.T) {
			t.Parallel()
			s := onFirstVersion(t, `{messages: {tombstones: true, format: `+format+`}, topics: {partitions: 1, settings: `+compactAtOnce+`}}`).withTarget("{}")
			if format == "debezium-avro" {
				registry := srfake.New()
				t.Cleanup(registry.Close)
				s.Configure("registry: {url: '" + registry.URL() + "'}")
			}
			const table = "CREATE TABLE customer (Id int, since date, email varchar(40), PRIMARY KEY (Id, since))"
			s.Exec(table)
			s.target.Exec(table)
			s.start().fill("customer", 1, 3, "#, '2020-01-0#', 'person#@example.org'")
			s.apply(0)
			s.Exec("DELETE FROM customer WHERE id = 1", "UPDATE customer SET id = 20, email = 'new@example.org' WHERE id = 2")
			s.CatchUp(s.Relay)
			remains := func(r rig.Record) bool {
				return strings.Contains(string(r.Value), "person1@") || strings.Contains(string(r.Value), "person2@")
			}
			rig.WaitFor(t, "compaction", func() bool {
				// Kafka closes a segment only at a later write.
				s.Exec("UPDATE customer SET email = UUID() WHERE id = 3")
				return !slices.ContainsFunc(s.Records(), remains)
			})
			s.apply(0)
			s.wantEqual("customer")
			s.verify(0)
		})
	}
}

func TestTheApplierIsWatchedAndMindsTombstones(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `{messages: {tombstones: true}, topics: {partitions: 1, settings: {cleanup.policy: compact}}}`).withTarget("{}")
	s.start().Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)", "DELETE FROM t WHERE id = 1")
	s.CatchUp(s.Relay)
	watched := func() *rig.Process {
		address := rig.FreeAddr(t)
		s.Configure(fmt.Sprintf("apply: {listen: %q}", address))
		applier := s.Launch("apply")
		applier.Addr = address
		assert.NoError(t, applier.AwaitReady())
		return applier
	}
	applier := watched()
	rig.WaitFor(t, "three rows", func() bool { return applier.Metric(`binrelay_apply_rows_total{pipeline="`+s.Name+`"}`) == 3 })
	standby := watched()
	_, health := standby.Get("/healthz")
	assert.Contains(t, health, `"standby"`)
	standby.Stop()
	note := " WHERE source_table = 'current ' AND pipeline = '" + s.Name + "'"
	rig.WaitFor(t, "the note", func() bool { return len(s.target.Query("SELECT 1 FROM binrelay.applied_tables"+note)) == 1 })
	applier.Stop()
	s.wantEqual("t")

	// Two days pass, and the topic keeps a tombstone for one.
	s.target.Exec("UPDATE binrelay.applied_tables SET seq = seq - 2 * 86400" + note)
	s.Exec("INSERT INTO t VALUES (3)")
	s.WantText(s.apply(1), "deletes may be lost", "delete.retention.ms")
	s.Configure("apply: {accept_lost_messages: true}")
	s.apply(0)
	s.wantEqual("t")
}

func TestAFirstLoadThatWasCutShortMindsTombstones(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `{messages: {tombstones: true}, topics: {partitions: 1, settings: {cleanup.policy: compact}}}`).withTarget("apply: {ddl: stop}")
	const table = "CREATE TABLE t (id int PRIMARY KEY)"
	s.Exec(table)
	s.target.Exec(table)
	s.start().Exec("INSERT INTO t VALUES (1)", "ALTER TABLE t ADD n int", "INSERT INTO t VALUES (2, 2)")
	s.WantText(s.apply(1), "apply.ddl is stop")

	s.target.Exec("UPDATE binrelay.applied_tables SET seq = seq - 2 * 86400 WHERE source_table = 'current ' AND pipeline = '" + s.Name + "'")
	s.Configure("apply: {ddl: follow}")
	s.WantText(s.apply(1), "deletes may be lost")
}

// Debezium's keys name no table, so only the delete before a tombstone tells whose it is.
func TestAFormerNamesTombstoneSparesAnotherTable(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `{messages: {format: debezium, debezium: {schemas: true}}, topics: {partitions: 1, rules: [{tables: 'DB\..*', topic: both}]}}`).withTarget("{}")
	const table = "CREATE TABLE kept (id int PRIMARY KEY)"
	s.Exec(table, "CREATE TABLE other LIKE kept")
	s.target.Exec(table)
	s.start().Exec("INSERT INTO kept VALUES (1)", "INSERT INTO other VALUES (1)", "DELETE FROM other")
	s.rename()
	s.Configure(`tables: {exclude: ['DB\.other']}`)
	s.start().Exec("INSERT INTO kept VALUES (2)")
	s.apply(0)
	s.wantEqual("kept")
}

func TestARowWithoutAKeyIsKeptOffACompactedTopic(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `{messages: {format: maxwell, tombstones: true}, topics: {partitions: 1, settings: {cleanup.policy: compact}}}`)
	s.Exec("CREATE TABLE visits (email text)")
	s.Run("doctor", 3, "no tombstone can erase", "DB.visits")
	s.Begin()
	s.Exec("INSERT INTO visits VALUES ('person@example.org')")
	s.WantStop("DB.visits", "give the table a primary key")
	assert.Equal(t, len(s.Records()), 0)
}

// A check that Kafka's cleaner overtakes reads a row, and then its tombstone without the delete.
func TestVerifyFollowsATombstoneWhoseKeyDoesNotTellTheRow(t *testing.T) {
	for name, settings := range map[string]string{
		"routed": `{messages: {tombstones: true}, topics: {partitions: 1, rules: [{tables: 'DB\.t', topic: 't_{row.region}'}]}}`,
		"shared": `{messages: {format: debezium}, topics: {partitions: 1, rules: [{tables: 'DB\..*', topic: both}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onFirstVersion(t, settings)
			s.start().Exec("CREATE TABLE t (id int PRIMARY KEY, region char(2))", "CREATE TABLE u LIKE t",
				"INSERT INTO t VALUES (1, 'gg'), (2, 'gg')", "INSERT INTO u VALUES (7, 'us'), (8, 'us')")
			s.CatchUp(s.Relay)
			s.unlogged("DELETE FROM t")
			records := rig.InSequence(s.Records())
			first := records[slices.IndexFunc(records, func(r rig.Record) bool { return strings.Contains(string(r.Value), `"gg"`) })]
			headers := []kgo.RecordHeader{{Key: change.SeqHeader, Value: []byte("1000")}}
			tombstone := &kgo.Record{Topic: first.Topic, Key: first.Key, Headers: headers}
			assert.NoError(t, s.Kafka.Client(t).ProduceSync(t.Context(), tombstone).FirstErr())
			s.Run("verify DB.t", 3, "0 missing, 1 extra", "id=2")
			s.Run("verify DB.u", 0)
		})
	}
}
