package versus_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
)

var (
	rounds = flag.Int("rounds", 5, "how often each contender runs")
	part   = flag.Int("part", 1, "divides the workloads' changes, for a trial")
	only   = flag.String("contenders", "", "a regular expression for those that run")
)

var (
	bulk  = workload{"bulk", 1_000_000, 1000, 1, 6, sysbench}
	small = workload{"small", 200_000, 1, 1, 6, sysbench}
	// Each topic has one partition, since one broker is slow to create thousands.
	manyTables = workload{"tables1000", 200_000, 10, 1000, 1, sysbench}
)

// BenchmarkCatchUp lets every contender catch up on the same binlog into the same Kafka.
func BenchmarkCatchUp(b *testing.B) {
	catchUp(b, startKafka(b), contenders, bulk, small, workload{"wide", 100_000, 100, 1, 6, wide}, manyTables)
}

// BenchmarkRocketMQ is BenchmarkCatchUp into RocketMQ, to which of the peers only Canal can send.
func BenchmarkRocketMQ(b *testing.B) {
	catchUp(b, startRocketMQ(b), []contender{packed, parallelCanal, serialCanal, rowByRow}, bulk, small)
}

func catchUp(b *testing.B, to destination, all []contender, workloads ...workload) {
	b.Helper()
	chosen := regexp.MustCompile(*only)
	field := slices.DeleteFunc(slices.Clone(all), func(c contender) bool { return !chosen.MatchString(c.name) })
	for _, w := range workloads {
		w.changes /= *part
		b.Run(w.name, func(b *testing.B) { compete(b, to, w, field).print(w, field) })
	}
}

// BenchmarkScale compares binrelay with itself, on ten times the rows and ten times the tables.
func BenchmarkScale(b *testing.B) {
	kafka := startKafka(b)
	for name, pair := range map[string][2]workload{
		"rows":   {{"rows200k", 200_000, 1000, 1, 6, sysbench}, {"rows2m", 2_000_000, 1000, 1, 6, sysbench}},
		"tables": {{"tables100", manyTables.changes, 10, 100, 1, sysbench}, manyTables},
	} {
		b.Run(name, func(b *testing.B) {
			field := []contender{rowByRow}
			few, many := compete(b, kafka, pair[0], field)[rowByRow.name], compete(b, kafka, pair[1], field)[rowByRow.name]
			b.ReportMetric(perSecond.ratios(few, many).median(), "x-time/row")
			b.ReportMetric(perCPUSecond.ratios(few, many).median(), "x-cpu/row")
			b.ReportMetric(peakMB.ratios(many, few).median(), "x-memory")
		})
	}
}

// compete runs the contenders in turn, round after round.
func compete(b *testing.B, to destination, w workload, field []contender) standings {
	b.Helper()
	a := newArena(b, to, w)
	warmUp := rowByRow.enter(b, a)
	var runs []run
	for range *rounds {
		for _, c := range field {
			runs = append(runs, c.enter(b, a))
		}
	}
	a.writeRows(b)
	warmUp(b) // for the broker's compiler and the page cache
	results := standings{}
	for i, run := range runs {
		name, r := field[i%len(field)].name, run(b)
		results[name] = append(results[name], r)
		fmt.Printf("%s, %s: %.0f rows/s, %.0f rows/CPU s, %.0f MB\n", w.name, name, r.perSecond, r.perCPUSecond, r.peakMB)
	}
	return results
}
