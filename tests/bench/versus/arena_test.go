package versus_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// startKafka starts a broker with the heap and collector that Kafka ships with. Its clock times the runs.
func startKafka(b *testing.B) *rig.Kafka {
	b.Helper()
	rig.RequireApacheKafka(b)
	syscall.Sync() // what an earlier benchmark wrote would stall this one
	return rig.StartKafka(b, rig.KafkaOptions{
		JVM:      []string{"-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"},
		Settings: map[string]string{"log.message.timestamp.type": "LogAppendTime"},
	})
}

// rowsFile is the binlog file at which a workload's rows begin. The one before has its tables.
const rowsFile = "mysql-bin.000002"

// arena is the servers on which the contenders catch up on one workload, in turn.
type arena struct {
	workload
	mysql *rig.MySQL
	kafka *rig.Kafka
	want  tally
}

// newArena creates the workload's tables, and writes no row yet.
func newArena(b *testing.B, kafka *rig.Kafka, w workload) *arena {
	b.Helper()
	a := &arena{workload: w, kafka: kafka, mysql: peers.StartMySQL(b, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")}
	w.create(a.mysql.Session(b))
	return a
}

func (a *arena) writeRows(b *testing.B) {
	b.Helper()
	session := a.mysql.Session(b)
	session.Exec("USE " + a.name)
	session.Exec("FLUSH BINARY LOGS")
	a.want = a.write(session)
	syscall.Sync() // or some run would pay for it
}

// topics are those of a contender, with the last table's first.
func (a *arena) topics(prefix string) []string {
	names := a.tableNames()
	for i, table := range names {
		names[i] = prefix + a.name + "_" + table
	}
	return names
}

// createTopics makes them once for all runs, since no peer creates its own.
func (a *arena) createTopics(b *testing.B, prefix string) {
	b.Helper()
	if len(a.kafka.Topics(b, prefix+a.name+"_")) > 0 {
		return
	}
	admin := a.kafka.Admin(b)
	admin.SetTimeoutMillis(60_000)
	created, err := admin.CreateTopics(b.Context(), a.partitions, 1, nil, a.topics(prefix)...)
	assert.NoError(b, err)
	assert.NoError(b, created.Error())
	rig.WaitFor(b, "the topics", func() bool {
		ends, err := admin.ListEndOffsets(b.Context(), a.topics(prefix)...)
		return err == nil && ends.Error() == nil
	})
	b.Cleanup(func() { a.kafka.DeleteTopics(b, prefix+a.name+"_") })
}

func (a *arena) emptyTopics(b *testing.B, prefix string) {
	b.Helper()
	admin := a.kafka.Admin(b)
	ends, err := admin.ListEndOffsets(b.Context(), a.topics(prefix)...)
	assert.NoError(b, err)
	emptied, err := admin.DeleteRecords(b.Context(), ends.Offsets())
	assert.NoError(b, err)
	assert.NoError(b, emptied.Error())
}

// span is when the broker stored the first and the last message.
type span struct{ first, last time.Time }

// awaitRows fails unless a read_committed consumer finds exactly the workload. It
// reads nothing until the last table's row is there, so as to take no CPU from the run.
func (a *arena) awaitRows(b *testing.B, prefix, format string) (stored span) {
	b.Helper()
	topics := a.topics(prefix)
	consume(b, a.kafka, topics[:1], func(*kgo.Record) bool { return false })
	var found tally
	consume(b, a.kafka, topics, func(record *kgo.Record) bool {
		found.addMessage(format, record.Value)
		if stored.first.IsZero() || record.Timestamp.Before(stored.first) {
			stored.first = record.Timestamp
		}
		if record.Timestamp.After(stored.last) {
			stored.last = record.Timestamp
		}
		return found.rows() < a.want.rows()
	})
	if found != a.want {
		b.Fatalf("a consumer found %+v, want %+v", found, a.want)
	}
	return stored
}

// consume visits committed records, and ends with the fetch in which visit returns false.
func consume(b *testing.B, kafka *rig.Kafka, topics []string, visit func(*kgo.Record) bool) {
	b.Helper()
	client := kafka.Client(b, kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(8<<20))
	defer client.Close()
	for more := true; more; {
		ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
		fetches := client.PollFetches(ctx)
		cancel()
		assert.NoError(b, fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { more = visit(record) && more })
	}
}
