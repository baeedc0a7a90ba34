package peers

import (
	_ "embed"
	"strings"
	"testing"

	"binrelay/tests/assert"
)

//go:embed FlinkSum.java
var flinkSum string

const flinkResult = "result: "

// StartFlink runs a Flink 2.3 SQL job with the Kafka connector, and returns once the query, of two columns, has a result.
func StartFlink(tb testing.TB, createTable, query string) *Peer {
	tb.Helper()
	java, err := jars(tb, "flink-sql").WithClass(tb.Context(), "FlinkSum", flinkSum)
	assert.NoError(tb, err)
	return start(tb, java, flinkResult, "FlinkSum", createTable, query)
}

// FlinkResult returns the latest result of StartFlink's query, with a space between the columns.
func (p *Peer) FlinkResult() string {
	log := p.Log()
	result, _, _ := strings.Cut(log[strings.LastIndex(log, flinkResult)+len(flinkResult):], "\n")
	return result
}
