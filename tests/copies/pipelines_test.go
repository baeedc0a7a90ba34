package copies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/format"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// beside makes a pipeline for the same database name and topics on another server.
func (s *copied) beside(server *rig.MySQL, settings string) *copied {
	other := &copied{Pipeline: fixture.With(s.T, fixture.Options{MySQL: server, Database: s.DB})}
	other.Prefix = s.Prefix
	other.Configure(fmt.Sprintf(`topics: {prefix: %q}`, s.Prefix))
	other.Configure(settings)
	other.Exec(sessionSettings)
	return other
}

// rename stops the relay, and configures the same pipeline under a new name. It returns the old one.
func (s *copied) rename() (former string) {
	s.CatchUp(s.Relay)
	s.Relay.Stop()
	former, s.Name = s.Name, rig.Unique("p")
	s.Configure("name: " + s.Name)
	name := s.Name
	s.T.Cleanup(func() { s.Kafka.DeleteTopics(s.T, "_binrelay."+name+".") })
	return former
}

// trim deletes all that a table's topic holds, as retention would.
func (s *copied) trim(table string) {
	admin := s.Kafka.Admin(s.T)
	ends, err := admin.ListEndOffsets(s.T.Context(), s.Prefix+s.DB+"."+table)
	if err == nil {
		_, err = admin.DeleteRecords(s.T.Context(), ends.Offsets())
	}
	assert.NoError(s.T, err)
}

// produceUnnamed writes a row of table t as a release without the header binrelay.pipeline did.
func (s *copied) produceUnnamed(seq uint64, id int) {
	s.T.Helper()
	client := s.Kafka.Client(s.T, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	value := fmt.Appendf(nil, `{"data":[{"id":"%d"}],"database":%q,"pkNames":["id"],"table":"t","type":"INSERT"}`, id, s.DB)
	record := &kgo.Record{Topic: s.Prefix + s.DB + ".t", Value: value, Headers: []kgo.RecordHeader{{Key: format.SeqHeader, Value: fmt.Append(nil, seq)}}}
	assert.NoError(s.T, client.ProduceSync(s.T.Context(), record).FirstErr())
}

func TestAnotherServersMessagesAreLeftOut(t *testing.T) {
	t.Parallel()
	settings := "messages: {max_bytes: 2KiB, dead_letter_topic: " + rig.Unique("dead") + "}"
	east := onFirstVersion(t, settings).withTarget("").start()
	west := east.beside(east.targetServer(), settings).start()
	for _, s := range []*copied{east, west} {
		s.Exec("CREATE TABLE t (id int PRIMARY KEY, note text)", "CREATE TABLE gone (id int)", "INSERT INTO gone VALUES (1)")
	}
	east.fill("t", 1, 20, "#, 'east'")
	east.CatchUp(east.Relay)
	west.fill("t", 10, 200, "#, 'west'")
	west.Exec("INSERT INTO t VALUES (999, REPEAT('x', 5000))", "TRUNCATE t", "DROP TABLE gone", "INSERT INTO t VALUES (1, 'west')")
	west.CatchUp(west.Relay)
	east.fill("t", 21, 30, "#, 'east'")

	east.apply(0)
	east.wantEqual("t", "gone")
	east.verify(0)
	west.verify(0)
	lines := east.WantExit(0, "tail", east.DB+".t", "--since=earliest", "--follow=false").Stdout
	if strings.Count(lines, "note=east") != 30 || strings.Count(lines, "\n") != 31 {
		t.Errorf("tail prints:\n%s", lines)
	}
}

func TestMessagesWithoutAPipelineStillCount(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "topics: {partitions: 1}").withTarget("")
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE other (id int)")
	s.target.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	s.start().CatchUp(s.Relay)
	s.unlogged("INSERT INTO t VALUES (1)")
	s.produceUnnamed(1, 1)
	s.Exec("INSERT INTO t VALUES (2)")
	s.apply(0)
	s.wantEqual("t")
	s.verify(0)
	s.WantText(s.WantExit(0, "tail", s.DB+".t", "--since=earliest", "--follow=false").Stdout, "id=1", "id=2")

	// This one cannot be ours, and the next of ours waits behind it.
	s.produceUnnamed(1<<60, 3)
	s.Exec("INSERT INTO t VALUES (4)")
	s.WantText(s.apply(1), "for another pipeline")
}

func TestAPipelineGoesOnUnderANewName(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, v int)", "CREATE TABLE bag (n int)", "INSERT INTO t VALUES (1, 1), (2, 1)", "INSERT INTO bag VALUES (1)")
	s.apply(0)
	s.Exec("INSERT INTO bag VALUES (2)", "DELETE FROM t WHERE id = 2")
	s.rename()
	s.start().Exec("UPDATE t SET v = 2", "INSERT INTO bag VALUES (3)")
	s.apply(0)
	s.wantEqual("t", "bag")
	s.verify(0)

	// A new target gets the changes under both names.
	s.target.Exec("DROP TABLE t, bag")
	s.Configure("apply: {state_database: copy_" + s.DB + "}")
	s.apply(0)
	s.wantEqual("t", "bag")

	// What retention deletes now was applied under the former name.
	s.trim("bag")
	s.rename()
	s.start().apply(0)

	s.rename()
	s.Exec("INSERT INTO t VALUES (3, 1)")
	s.start()
	for range 2 {
		s.WantText(s.apply(1), "former name", s.DB+`.t" may have been skipped`)
	}
	s.wantFindings(s.verify(3)["t"], "missing 3 [] 1")
	s.Configure("apply: {accept_lost_messages: true}")
	s.WantExit(0, "snapshot", s.DB+".t")
	s.apply(0)
	s.wantEqual("t", "bag")
}

func TestAFormerNameWithoutMarksIsNotGuessed(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	s.apply(0)
	s.Exec("INSERT INTO t VALUES (2)")
	former := s.rename()
	s.DeleteTopics("_binrelay." + former + ".")
	s.start().Exec("INSERT INTO t VALUES (3)")
	s.WantText(s.apply(1), former, "apply.former_names")
	s.wantUnknown(s.verify(1)["t"], 2, "apply.former_names")

	s.Configure("apply: {former_names: [" + former + "], accept_lost_messages: true}")
	s.apply(0)
	s.wantEqual("t")
	s.verify(0)
}

// The new pipeline numbers on above the topic's messages, so the numbers show no gap.
func TestApplyDoesNotFollowAPipelineThatWasDestroyedAndBegunAgain(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "{}").withTarget("{}")
	s.start().Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
	s.apply(0)
	s.Relay.Stop()
	s.Run("destroy --yes", 0, "Done")
	s.Exec("DELETE FROM t WHERE id = 1")
	s.start().Exec("INSERT INTO t VALUES (3)")
	s.WantText(s.apply(1), "begun anew", "verify --repair")

	s.Configure(quickRepairs)
	s.Relay.Stop()
	s.start().verify(0, "--repair")
	for _, table := range []string{"applied_tables", "applied_offsets"} {
		s.target.Exec("DELETE FROM binrelay." + table + " WHERE pipeline = '" + s.Name + "'")
	}
	s.target.Exec("DROP TABLE t")
	s.apply(0)
	s.wantEqual("t")
}
