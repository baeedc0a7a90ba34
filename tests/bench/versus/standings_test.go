package versus_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"binrelay/tests/assert"
)

// standings has each contender's results, one for each round.
type standings map[string][]result

// figure picks one number from a result.
type figure func(result) float64

var (
	perSecond    figure = func(r result) float64 { return r.perSecond }
	perCPUSecond figure = func(r result) float64 { return r.perCPUSecond }
	peakMB       figure = func(r result) float64 { return r.peakMB }
)

// spread is a figure of each round, in rising order.
type spread []float64

func (s spread) median() float64 { return s[len(s)/2] }

func (s spread) format(digits int) string {
	if len(s) == 0 {
		return ""
	}
	return fmt.Sprintf("%.*f (%.*f-%.*f)", digits, s.median(), digits, s[0], digits, s[len(s)-1])
}

func (f figure) of(results []result) (s spread) {
	for _, r := range results {
		s = append(s, f(r))
	}
	slices.Sort(s)
	return s
}

// ratios divides within each round, since the machine's speed drifts from one round to the next.
func (f figure) ratios(above, below []result) (s spread) {
	for round := range min(len(above), len(below)) {
		s = append(s, f(above[round])/f(below[round]))
	}
	slices.Sort(s)
	return s
}

// best takes each figure of each round from the variant of the peer that has the best.
func (s standings) best(peer string) (top []result) {
	for name, results := range s {
		if peer == "" || !strings.HasPrefix(name, peer) {
			continue
		}
		top = append(top, make([]result, len(results)-len(top))...)
		for round, r := range results {
			t := top[round]
			top[round] = result{max(t.perSecond, r.perSecond), max(t.perCPUSecond, r.perCPUSecond), min(cmp.Or(t.peakMB, r.peakMB), r.peakMB)}
		}
	}
	return top
}

func (s standings) print(w workload, field []contender) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "\n%s, median (range) of %d\trows/s\trows/CPU s\tpeak MB\tx dump's CPU\tx peer's rows/s\tx rows/CPU s\tx memory\n", w.name, *rounds)
	for _, c := range field {
		own, peer := s[c.name], s.best(c.like)
		fmt.Fprintln(table, strings.Join([]string{
			c.name, perSecond.of(own).format(0), perCPUSecond.of(own).format(0), peakMB.of(own).format(0), perCPUSecond.ratios(s[dump.name], own).format(1),
			perSecond.ratios(own, peer).format(1), perCPUSecond.ratios(own, peer).format(1), peakMB.ratios(own, peer).format(2),
		}, "\t"))
	}
}

func TestRatiosAreTakenWithinARound(t *testing.T) {
	s := standings{
		"ours":         {{perSecond: 10}, {perSecond: 60}, {perSecond: 30}},
		"peer":         {{perSecond: 5}, {perSecond: 10}, {perSecond: 10}},
		"peer, serial": {{perSecond: 1}, {perSecond: 15}, {perSecond: 1}},
	}
	assert.Equal(t, perSecond.ratios(s["ours"], s.best("peer")).format(1), "3.0 (2.0-4.0)")
	assert.Equal(t, perSecond.ratios(s["ours"], s.best("absent")).format(1), "")
}
