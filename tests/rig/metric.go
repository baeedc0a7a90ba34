package rig

import (
	"strconv"
	"strings"

	"binrelay/tests/assert"
)

// Metric returns the value of the first series on /metrics that begins with the
// text, and fails the test if there is none.
func (p *Process) Metric(series string) float64 {
	p.tb.Helper()
	_, page := p.Get("/metrics")
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); strings.HasPrefix(line, series) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			assert.NoError(p.tb, err)
			return value
		}
	}
	p.tb.Fatalf("/metrics has no series %s", series)
	return 0
}
