package bench_test

import (
	"fmt"
	"testing"

	"binrelay/tests/rig"
)

// BenchmarkSnapshot sends the same million rows twice: as inserts from the binlog, and as a snapshot.
func BenchmarkSnapshot(b *testing.B) {
	const rows = 1_000_000
	mysql := rig.StartMySQL(b, rig.MySQL84, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	w := newWorkload(b, mysql)
	for first := 0; first < rows; first += 1000 {
		w.Exec(fmt.Sprintf(`INSERT INTO t WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
			SELECT i, CRC32(i) %% 1000000, LEFT(SHA2(i, 512), 120), LEFT(SHA2(i, 256), 60), CRC32(i) / 100, NOW() FROM n`, first, first+1000))
	}
	b.Run("binlog", func(b *testing.B) { catchUp(b, mysql, rows) })
	b.Run("snapshot", func(b *testing.B) { takeSnapshot(b, mysql, rows) })
}

// takeSnapshot measures as catchUp does.
func takeSnapshot(b *testing.B, mysql *rig.MySQL, rows int) {
	b.Helper()
	rig.RequireApacheKafka(b)
	kafka := rig.StartKafka(b, rig.KafkaOptions{JVM: []string{"-Xms1g", "-Xmx1g"}})
	var peak float64
	for b.Loop() {
		b.StopTimer()
		pipeline := rig.NewPipeline(b, mysql, kafka, rig.SharedRedis(b))
		pipeline.Binary = rig.ReleaseBinary(b)
		pipeline.Configure(`{snapshot: {initial: true}, tables: {include: ['bench\.t']}, topics: {partitions: 6}}`)
		b.StartTimer()
		relay := pipeline.Start()
		awaitChanges(b, relay, rows)
		b.StopTimer()
		peak = max(peak, peakResidentMB(b, relay))
		relay.Stop()
		consume(b, kafka, pipeline.Prefix+"bench.t", rows)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
	b.ReportMetric(peak, "peak-MB")
}
