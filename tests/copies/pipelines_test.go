package copies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/format"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// beside makes a stage for the same database name and topics on another server.
func (s *stage) beside(server *rig.MySQL, settings string) *stage {
	other := &stage{t: s.t, version: s.version, db: s.db, server: server}
	other.Pipeline = rig.NewPipeline(s.t, server, rig.SharedKafka(s.t), rig.SharedRedis(s.t))
	other.Prefix = s.Prefix
	other.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, topics: {prefix: %q}}`, s.db, s.Prefix))
	other.Configure(settings)
	other.source = other.session(server)
	other.exec("CREATE DATABASE "+s.db, "USE "+s.db)
	return other
}

// rename stops the relay, and configures the same pipeline under a new name. It returns the old one.
func (s *stage) rename() (former string) {
	s.CatchUp(s.relay)
	s.relay.Stop()
	former, s.Name = s.Name, rig.Unique("p")
	s.Configure("name: " + s.Name)
	name := s.Name
	s.t.Cleanup(func() { rig.SharedKafka(s.t).DeleteTopics(s.t, "_binrelay."+name+".") })
	return former
}

// trim deletes all that a table's topic holds, as retention would.
func (s *stage) trim(table string) {
	admin := rig.SharedKafka(s.t).Admin(s.t)
	ends, err := admin.ListEndOffsets(s.t.Context(), s.Prefix+s.db+"."+table)
	if err == nil {
		_, err = admin.DeleteRecords(s.t.Context(), ends.Offsets())
	}
	assert.NoError(s.t, err)
}

func (s *stage) wantCall(status int, args ...string) rig.Result {
	s.t.Helper()
	result := s.Call(args...)
	if result.Code != status {
		s.t.Fatalf("%q exited %d, want %d:\n%s%s", args, result.Code, status, result.Stdout, result.Stderr)
	}
	return result
}

// produceUnnamed writes a row of table t as a release without the header binrelay.pipeline did.
func (s *stage) produceUnnamed(seq uint64, id int) {
	s.t.Helper()
	client := rig.SharedKafka(s.t).Client(s.t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	value := fmt.Appendf(nil, `{"data":[{"id":"%d"}],"database":%q,"pkNames":["id"],"table":"t","type":"INSERT"}`, id, s.db)
	record := &kgo.Record{Topic: s.Prefix + s.db + ".t", Value: value, Headers: []kgo.RecordHeader{{Key: format.SeqHeader, Value: fmt.Append(nil, seq)}}}
	assert.NoError(s.t, client.ProduceSync(s.t.Context(), record).FirstErr())
}

func TestAnotherServersMessagesAreLeftOut(t *testing.T) {
	settings := "messages: {max_bytes: 2KiB, dead_letter_topic: " + rig.Unique("dead") + "}"
	east := onFirstVersion(t, settings).withTarget("").start()
	west := east.beside(east.targetServer(), settings).start()
	for _, s := range []*stage{east, west} {
		s.exec("CREATE TABLE t (id int PRIMARY KEY, note text)", "CREATE TABLE gone (id int)", "INSERT INTO gone VALUES (1)")
	}
	east.fill("t", 1, 20, "#, 'east'")
	east.CatchUp(east.relay)
	west.fill("t", 10, 200, "#, 'west'")
	west.exec("INSERT INTO t VALUES (999, REPEAT('x', 5000))", "TRUNCATE t", "DROP TABLE gone", "INSERT INTO t VALUES (1, 'west')")
	west.CatchUp(west.relay)
	east.fill("t", 21, 30, "#, 'east'")

	east.apply(0)
	east.wantEqual("t", "gone")
	east.verify(0)
	west.verify(0)
	lines := east.wantCall(0, "tail", east.db+".t", "--since=earliest", "--follow=false").Stdout
	if strings.Count(lines, "note=east") != 30 || strings.Count(lines, "\n") != 31 {
		t.Errorf("tail prints:\n%s", lines)
	}
}

func TestMessagesWithoutAPipelineStillCount(t *testing.T) {
	s := onFirstVersion(t, "topics: {partitions: 1}").withTarget("")
	s.exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE other (id int)")
	s.target.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	s.start().CatchUp(s.relay)
	s.unlogged("INSERT INTO t VALUES (1)")
	s.produceUnnamed(1, 1)
	s.exec("INSERT INTO t VALUES (2)")
	s.apply(0)
	s.wantEqual("t")
	s.verify(0)
	s.wantText(s.wantCall(0, "tail", s.db+".t", "--since=earliest", "--follow=false").Stdout, "id=1", "id=2")

	// This one cannot be ours, and the next of ours waits behind it.
	s.produceUnnamed(1<<60, 3)
	s.exec("INSERT INTO t VALUES (4)")
	s.wantText(s.apply(1), "for another pipeline")
}

func TestAPipelineGoesOnUnderANewName(t *testing.T) {
	s := onFirstVersion(t, "").withTarget("").start()
	s.exec("CREATE TABLE t (id int PRIMARY KEY, v int)", "CREATE TABLE bag (n int)", "INSERT INTO t VALUES (1, 1), (2, 1)", "INSERT INTO bag VALUES (1)")
	s.apply(0)
	s.exec("INSERT INTO bag VALUES (2)", "DELETE FROM t WHERE id = 2")
	s.rename()
	s.start().exec("UPDATE t SET v = 2", "INSERT INTO bag VALUES (3)")
	s.apply(0)
	s.wantEqual("t", "bag")
	s.verify(0)

	// A new target gets the changes under both names.
	s.target.Exec("DROP TABLE t, bag")
	s.Configure("apply: {state_database: copy_" + s.db + "}")
	s.apply(0)
	s.wantEqual("t", "bag")

	// What retention deletes now was applied under the former name.
	s.trim("bag")
	s.rename()
	s.start().apply(0)

	s.rename()
	s.exec("INSERT INTO t VALUES (3, 1)")
	s.start()
	for range 2 {
		s.wantText(s.apply(1), "former name", s.db+`.t" may have been skipped`)
	}
	s.wantFindings(s.verify(3)["t"], "missing 3 [] 1")
	s.Configure("apply: {accept_lost_messages: true}")
	s.wantCall(0, "snapshot", s.db+".t")
	s.apply(0)
	s.wantEqual("t", "bag")
}

func TestAFormerNameWithoutMarksIsNotGuessed(t *testing.T) {
	s := onFirstVersion(t, "").withTarget("").start()
	s.exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	s.apply(0)
	s.exec("INSERT INTO t VALUES (2)")
	former := s.rename()
	rig.SharedKafka(t).DeleteTopics(t, "_binrelay."+former+".")
	s.start().exec("INSERT INTO t VALUES (3)")
	s.wantText(s.apply(1), former, "apply.former_names")
	s.wantUnknown(s.verify(1)["t"], 2, "apply.former_names")

	s.Configure("apply: {former_names: [" + former + "], accept_lost_messages: true}")
	s.apply(0)
	s.wantEqual("t")
	s.verify(0)
}
