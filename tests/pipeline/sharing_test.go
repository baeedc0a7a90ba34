package pipeline_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"binrelay/shared/kafka"
	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// renamePipeline makes the processes that start from now on those of another pipeline, with the same topics.
func renamePipeline(f *fixture.Pipeline) {
	name := rig.Unique("p")
	f.Configure("name: " + name)
	f.T.Cleanup(func() { f.Kafka.DeleteTopics(f.T, "_binrelay."+name+".") })
}

func relayStatements(f *fixture.Pipeline, statements ...string) {
	f.T.Helper()
	relay := f.Start()
	f.Exec(statements...)
	f.CatchUp(relay)
	relay.Stop()
}

func TestANewNameGoesOnAboveTheOldNumbers(t *testing.T) {
	t.Parallel()
	for _, delivery := range []string{"exactly-once", "at-least-once"} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.Configure("{topics: {partitions: 1}, kafka: {delivery: " + delivery + "}}")
			f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
			relayStatements(f, "INSERT INTO t VALUES (1), (2)")

			// Only the topics remain to tell of the old pipeline.
			f.DeleteTopics("_binrelay." + f.Name + ".")
			renamePipeline(f)
			relayStatements(f, "DELETE FROM t WHERE id = 1")
			f.WantMessages("INSERT t id=1", "INSERT t id=2", "DELETE t id=1")
		})
	}
}

func TestATopicThatIsAdoptedLaterRaisesTheNumbers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure("topics: {partitions: 1}")
	relayStatements(f, "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1), (2), (3), (4)", "DROP TABLE t")
	f.DeleteTopics(f.Prefix + "rig.")
	renamePipeline(f)
	f.Configure("functions: {token: hunter2}")
	functions := f.Start("serve")
	f.Configure(fmt.Sprintf("functions: {route_url: 'http://%[1]s/route', ddl_url: 'http://%[1]s/ddl'}", functions.Addr))

	relayStatements(f, "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (5)")
	f.WantMessages("CREATE t", "INSERT t id=1", "INSERT t id=2", "INSERT t id=3", "INSERT t id=4", "ERASE t", "CREATE t", "INSERT t id=5")
}

func TestARepeatOnANewTopicKeepsItsNumber(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84)) // where no other test's CatchUp takes a number
	f.Configure("{topics: {partitions: 1}, kafka: {delivery: at-least-once}}")
	f.Configure(fixture.ShortLease)
	f.Begin()
	// The table is gone at the next start, so that only its CREATE can give it a pin.
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "DROP TABLE t")

	var victim atomic.Pointer[rig.Process]
	f.Env = []string{"BINRELAY_KAFKA_BROKERS=" + proxy.Kafka(t, f.Kafka.Brokers, func(step proxy.Step, _ *proxy.Link) {
		if step == proxy.Produced && len(f.Records()) > 0 {
			victim.Load().Kill()
		}
	})[0].Addr}
	victim.Store(f.Launch())
	victim.Load().Wait()
	f.Env = nil
	f.RelayAll()

	var numbers []string
	for _, record := range f.Records() {
		numbers = append(numbers, record.Headers["binrelay.seq"])
	}
	if len(numbers) < 3 || !slices.Equal(numbers[len(numbers)-2:], []string{"1", "2"}) {
		t.Errorf("the numbers are %v, want 1 and 2 with a repeat", numbers)
	}
}

func TestPipelinesThatShareATopicUseOneCount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, n int)")
	relayStatements(f, "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 0)")
	topic := f.Topic("DB.t")
	assert.NoError(t, kafka.Grow(t.Context(), f.Kafka.Client(t), map[string]int32{topic: 7})[topic])

	renamePipeline(f)
	f.Configure("topics: {partitions: 7}")
	relayStatements(f, "UPDATE t SET n = 1")
	partitions, messages := map[string]int32{}, f.Messages()
	for _, m := range messages {
		if first, seen := partitions[string(m.Key)]; seen && first != m.Partition {
			t.Errorf("key %s is in the partitions %d and %d", m.Key, first, m.Partition)
		}
		partitions[string(m.Key)] = m.Partition
	}
	if len(partitions) != 6 || len(messages) != 12 {
		t.Errorf("%d messages with %d keys", len(messages), len(partitions))
	}
}
