package bench_test

import (
	"flag"
	"testing"

	"binrelay/tests/rig"
)

var baseline = flag.String("baseline", "", "another build of binrelay, which BenchmarkTransforms also runs without transforms")

// BenchmarkTransforms compares the relay's CPU time for a row. The variants take turns on one binlog, so that
// other load on the machine meets them alike, and each figure is a median. Every row meets the condition.
func BenchmarkTransforms(b *testing.B) {
	const changes = 300_000
	mysql := rig.StartMySQL(b, rig.MySQL84)
	w := newWorkload(b, mysql)
	w.Exec("ALTER TABLE t ADD email varchar(50) AS (CONCAT(LEFT(pad, 18), '@example.org')) STORED INVISIBLE")
	w.bulk(changes)
	rig.RequireApacheKafka(b)
	kafka, binary := rig.StartKafka(b, rig.KafkaOptions{JVM: []string{"-Xms1g", "-Xmx1g"}}), rig.ReleaseBinary(b)
	type variant struct{ name, binary, settings string }
	variants := []variant{
		{"plain", binary, "{}"},
		{"transformed", binary, `{transforms: [{tables: 'bench\.t', where: amount >= 0, hash: [email]}], hashing: {key: 0123456789abcdef}}`},
	}
	if *baseline != "" {
		variants = append(variants, variant{"baseline", *baseline, "{}"})
	}
	seconds := map[string][]float64{}
	for b.Loop() {
		for _, v := range variants {
			pipeline := rig.NewPipeline(b, mysql, kafka, rig.SharedRedis(b))
			pipeline.Binary = v.binary
			pipeline.Configure(`{mysql: {start: earliest}, tables: {include: ['bench\.t']}, topics: {partitions: 6}, messages: {ddl: none}}`)
			pipeline.Configure(v.settings)
			relay := pipeline.Start()
			awaitChanges(b, relay, changes)
			seconds[v.name] = append(seconds[v.name], relay.Metric("process_cpu_seconds_total"))
			relay.Stop()
			kafka.DeleteTopics(b, pipeline.Prefix)
		}
	}
	for name, times := range seconds {
		b.Logf("%s: %.2f s", name, times)
		ratios := make([]float64, len(times))
		for round := range times {
			ratios[round] = times[round] / seconds["plain"][round]
		}
		b.ReportMetric(median(times)/changes*1e9, name+"-cpu-ns/row")
		b.ReportMetric(median(ratios), name+"/plain")
	}
}
