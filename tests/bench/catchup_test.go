package bench_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// BenchmarkHugeTransaction lets the binary catch up on one transaction of 2 GiB, which waits on disk.
func BenchmarkHugeTransaction(b *testing.B) {
	const statements, rowsPerStatement, rowBytes = 525, 1000, 4096
	mysql := rig.StartMySQL(b, rig.MySQL84)
	w := newWorkload(b, mysql)
	w.Exec("ALTER TABLE t ADD body text")
	w.Exec("BEGIN")
	for i := range statements {
		w.Exec(fmt.Sprintf(`INSERT INTO t (id, body) WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
			SELECT i, REPEAT(SHA2(i, 256), %d) FROM n`, i*rowsPerStatement, (i+1)*rowsPerStatement, rowBytes/64))
	}
	w.Exec("COMMIT")
	catchUp(b, mysql, statements*rowsPerStatement)
}

// catchUp reports figures that include the relay's start. A run counts only if a consumer finds every row.
func catchUp(b *testing.B, mysql *rig.MySQL, changes int) {
	b.Helper()
	rig.RequireApacheKafka(b)
	kafka := rig.StartKafka(b, rig.KafkaOptions{JVM: []string{"-Xms1g", "-Xmx1g"}})
	var cpu, peak float64
	for b.Loop() {
		b.StopTimer()
		pipeline := rig.NewPipeline(b, mysql, kafka, rig.SharedRedis(b))
		pipeline.Binary = rig.ReleaseBinary(b)
		pipeline.Configure(`{mysql: {start: earliest}, tables: {include: ['bench\.t']}, topics: {partitions: 6}, messages: {ddl: none}}`)
		b.StartTimer()
		relay := pipeline.Start()
		awaitChanges(b, relay, changes)
		b.StopTimer()
		cpu += relay.Metric("process_cpu_seconds_total")
		peak = max(peak, peakResidentMB(b, relay))
		pipeline.CatchUp(relay)
		relay.Stop()
		consume(b, kafka, pipeline.Prefix+"bench.t", changes)
		b.StartTimer()
	}
	rows := float64(b.N * changes)
	b.ReportMetric(rows/b.Elapsed().Seconds(), "rows/s")
	b.ReportMetric(rows/cpu, "rows/cpu-s")
	b.ReportMetric(peak, "peak-MB")
}

func awaitChanges(b *testing.B, relay *rig.Process, changes int) {
	b.Helper()
	assert.NoError(b, relay.Await(10*time.Minute, func() error {
		if sent := relay.Metric("binrelay_changes_total"); sent < float64(changes) {
			time.Sleep(20 * time.Millisecond) // each look costs the relay CPU
			return fmt.Errorf("only %.0f changes are sent", sent)
		}
		return nil
	}))
}

func consume(b *testing.B, kafka *rig.Kafka, topic string, want int) {
	b.Helper()
	client := kafka.Client(b, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(4<<20))
	defer client.Close()
	found := 0
	for found < want {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		fetches := client.PollFetches(ctx)
		cancel()
		if found += fetches.NumRecords(); fetches.Err() != nil || found > want {
			b.Fatalf("a consumer found %d of %d rows: %v", found, want, fetches.Err())
		}
	}
}

func peakResidentMB(b *testing.B, relay *rig.Process) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", relay.PID()))
	if err != nil {
		b.Skip("peak memory is read from Linux's /proc")
	}
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	assert.NoError(b, err)
	return kibibytes * 1024 / 1e6
}
