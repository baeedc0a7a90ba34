package versus_test

import (
	"context"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// toKafka gives all runs the same topics, which are emptied in between.
type toKafka struct{ kafka *rig.Kafka }

// startKafka starts a broker with the heap and collector that Kafka ships with.
func startKafka(b *testing.B) toKafka {
	b.Helper()
	rig.RequireApacheKafka(b)
	syscall.Sync() // what an earlier benchmark wrote would stall this one
	return toKafka{rig.StartKafka(b, rig.KafkaOptions{
		JVM:      []string{"-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"},
		Settings: map[string]string{"log.message.timestamp.type": "LogAppendTime"},
	})}
}

func (to toKafka) queue() rig.Queue      { return to.kafka }
func (to toKafka) forRelay() destination { return to }

func (toKafka) marksTopic(pipeline string) string { return "_binrelay." + pipeline + ".marks" }

// createTopics makes them once for all runs, since no peer creates its own.
func (to toKafka) createTopics(b *testing.B, topics []string, partitions int32) {
	b.Helper()
	prefix := strings.TrimSuffix(topics[0], lastTable)
	if len(to.kafka.Topics(b, prefix)) > 0 {
		return
	}
	admin := to.kafka.Admin(b)
	admin.SetTimeoutMillis(60_000)
	created, err := admin.CreateTopics(b.Context(), partitions, 1, nil, topics...)
	assert.NoError(b, err)
	assert.NoError(b, created.Error())
	rig.WaitFor(b, "the topics", func() bool {
		ends, err := admin.ListEndOffsets(b.Context(), topics...)
		return err == nil && ends.Error() == nil
	})
	b.Cleanup(func() { to.kafka.DeleteTopics(b, prefix) })
}

func (to toKafka) emptyTopics(b *testing.B, topics []string) {
	b.Helper()
	admin := to.kafka.Admin(b)
	ends, err := admin.ListEndOffsets(b.Context(), topics...)
	assert.NoError(b, err)
	emptied, err := admin.DeleteRecords(b.Context(), ends.Offsets())
	assert.NoError(b, err)
	assert.NoError(b, emptied.Error())
}

// consume visits only committed records.
func (to toKafka) consume(b *testing.B, topics []string, visit func([]byte, time.Time) bool) {
	b.Helper()
	client := to.kafka.Client(b, kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(8<<20))
	defer client.Close()
	for more := true; more; {
		ctx, cancel := context.WithTimeout(b.Context(), patience)
		fetches := client.PollFetches(ctx)
		cancel()
		assert.NoError(b, fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { more = visit(record.Value, record.Timestamp) && more })
	}
}
