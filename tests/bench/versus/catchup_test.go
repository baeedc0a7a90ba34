package versus_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
)

var (
	rounds = flag.Int("rounds", 3, "how often each contender runs")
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
		b.Run(w.name, func(b *testing.B) { printMedians(w, field, compete(b, to, w, field)) })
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
			b.ReportMetric(few.perSecond/many.perSecond, "x-time/row")
			b.ReportMetric(few.perCPUSecond/many.perCPUSecond, "x-cpu/row")
			b.ReportMetric(many.peakMB/few.peakMB, "x-memory")
		})
	}
}

// compete runs the contenders in turn, round after round, and returns their medians by name.
func compete(b *testing.B, to destination, w workload, field []contender) map[string]result {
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
	results := map[string][]result{}
	for i, run := range runs {
		name, r := field[i%len(field)].name, run(b)
		results[name] = append(results[name], r)
		fmt.Printf("%s, %s: %.0f rows/s, %.0f rows/CPU s, %.0f MB\n", w.name, name, r.perSecond, r.perCPUSecond, r.peakMB)
	}
	medians := map[string]result{}
	for name, all := range results {
		medians[name] = result{
			median(all, func(r result) float64 { return r.perSecond }),
			median(all, func(r result) float64 { return r.perCPUSecond }),
			median(all, func(r result) float64 { return r.peakMB }),
		}
	}
	return medians
}

func median(results []result, figure func(result) float64) float64 {
	var figures []float64
	for _, r := range results {
		figures = append(figures, figure(r))
	}
	return slices.Sorted(slices.Values(figures))[len(figures)/2]
}

// best takes each figure from the peer that has the best.
func best(medians map[string]result, peer string) (top result) {
	for name, r := range medians {
		if peer != "" && strings.HasPrefix(name, peer) {
			top = result{max(top.perSecond, r.perSecond), max(top.perCPUSecond, r.perCPUSecond), min(cmp.Or(top.peakMB, r.peakMB), r.peakMB)}
		}
	}
	return top
}

func printMedians(w workload, field []contender, medians map[string]result) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "\n%s, median of %d\trows/s\trows/CPU s\tpeak MB\tx dump's CPU\tx peer's rows/s\tx rows/CPU s\tx memory\n", w.name, *rounds)
	for _, c := range field {
		own := medians[c.name]
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.0f\t", c.name, own.perSecond, own.perCPUSecond, own.peakMB)
		if bare, ran := medians[dump.name]; ran {
			fmt.Fprintf(table, "%.1f", bare.perCPUSecond/own.perCPUSecond)
		}
		fmt.Fprint(table, "\t")
		if like := best(medians, c.like); like.perSecond > 0 {
			fmt.Fprintf(table, "%.1f\t%.1f\t%.2f\n", own.perSecond/like.perSecond, own.perCPUSecond/like.perCPUSecond, own.peakMB/like.peakMB)
		} else {
			fmt.Fprintln(table, "\t\t")
		}
	}
}
