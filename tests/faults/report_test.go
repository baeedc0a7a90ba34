package faults

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"binrelay/tests/faults/judge"
)

// report collects the counts and times of several rounds. No test depends on a time.
type report struct {
	// faults holds, by name, how long each took until the pipeline was whole again.
	faults map[string][]time.Duration
	// takeovers are by signal.
	takeovers map[string][]time.Duration
	// repeats counts the repeated changes by fault, on RocketMQ.
	repeats map[string]int
	rounds  []outcome
}

type outcome struct {
	round   string
	faults  int
	verdict judge.Verdict
}

func newReport() *report {
	return &report{faults: map[string][]time.Duration{}, takeovers: map[string][]time.Duration{}, repeats: map[string]int{}}
}

func (r *report) countFault(name string, took time.Duration) {
	r.faults[name] = append(r.faults[name], took)
}

func (r *report) timeTakeover(signal string, took time.Duration) {
	r.takeovers[signal] = append(r.takeovers[signal], took)
}

func (r *report) addRound(played round, verdict judge.Verdict) {
	r.rounds = append(r.rounds, outcome{played.name, len(played.faults), verdict})
}

func (r *report) print(to io.Writer, title string) {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	defer func() { _ = table.Flush() }()
	fmt.Fprintf(table, "\n== %s, seed %d\n", title, *seed)
	printTimes(table, "fault, until all is whole again", r.faults)

	fmt.Fprintln(table, "\nround\tfaults\tchanges\trows read\tlost\trepeated\treordered\twrong")
	for _, o := range append(slices.Clip(r.rounds), r.total()) {
		v := o.verdict
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", o.round, o.faults, v.Changes, v.Reads, v.Lost, v.Repeated, v.Reordered, v.Wrong)
	}
	if len(r.repeats) > 0 {
		fmt.Fprintln(table, "\nfault that caused repeats\tchanges")
	}
	for _, name := range slices.Sorted(maps.Keys(r.repeats)) {
		fmt.Fprintf(table, "%s\t%d\n", name, r.repeats[name])
	}
	printTimes(table, "default lease, until the next committed message", r.takeovers)
}

func (r *report) total() outcome {
	sum := outcome{round: "total"}
	for _, o := range r.rounds {
		sum.faults += o.faults
		sum.verdict.Changes += o.verdict.Changes
		sum.verdict.Reads += o.verdict.Reads
		sum.verdict.Lost += o.verdict.Lost
		sum.verdict.Repeated += o.verdict.Repeated
		sum.verdict.Reordered += o.verdict.Reordered
		sum.verdict.Wrong += o.verdict.Wrong
	}
	return sum
}

func printTimes(to io.Writer, heading string, times map[string][]time.Duration) {
	if len(times) == 0 {
		return
	}
	fmt.Fprintf(to, "\n%s\tcount\tmedian\tmax\n", heading)
	for _, name := range slices.Sorted(maps.Keys(times)) {
		sorted := slices.Sorted(slices.Values(times[name]))
		fmt.Fprintf(to, "%s\t%d\t%.2f s\t%.2f s\n", name, len(sorted), sorted[len(sorted)/2].Seconds(), slices.Max(sorted).Seconds())
	}
}
