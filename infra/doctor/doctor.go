// Package doctor checks a pipeline's servers and settings. It writes nothing
// anywhere, and disturbs no running relay.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	OK Verdict = "ok"
	// Warning is a risk that a working pipeline may live with.
	Warning Verdict = "warning"
	Problem Verdict = "problem"
	// Skipped is a check that could not be made.
	Skipped Verdict = "skipped"
)

// Result is one check's outcome. A check may have several.
type Result struct {
	Pipeline string  `json:"pipeline"`
	Check    string  `json:"check"`
	Verdict  Verdict `json:"verdict"`
	// Server is set where mysql.address lists several.
	Server string `json:"server,omitempty"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// slowFactor is how many timeouts a server that keeps answering has for all its checks.
const slowFactor = 12

// Examine checks all pipelines and all their servers at once. A server that is silent for timeout counts as dead.
func Examine(ctx context.Context, pipelines []config.Pipeline, timeout time.Duration) []Result {
	ctx, cancel := context.WithTimeout(ctx, slowFactor*timeout)
	defer cancel()
	results := make([][]Result, len(pipelines))
	var all sync.WaitGroup
	for i, pipeline := range pipelines {
		all.Go(func() {
			pipeline.MySQL.Timeout = config.Duration(timeout)
			results[i] = examine(ctx, pipeline, timeout)
			for n := range results[i] {
				results[i][n].Pipeline = pipeline.Name
			}
		})
	}
	all.Wait()
	return slices.Concat(results...)
}

func examine(ctx context.Context, pipeline config.Pipeline, timeout time.Duration) []Result {
	var mysql, kafka, redis, functions report
	var tables []change.Table
	var all sync.WaitGroup
	listed := make(chan struct{})
	all.Go(func() {
		defer close(listed)
		if pipeline.Dispatch.Topic == "" {
			tables = mysql.checkSource(ctx, pipeline)
		}
	})
	all.Go(func() { kafka.checkKafka(ctx, pipeline, timeout, func() []change.Table { <-listed; return tables }) })
	all.Go(func() { redis.checkRedis(ctx, pipeline, timeout) })
	all.Go(func() { functions.checkFunctions(ctx, pipeline, timeout) })
	all.Wait()
	if pipeline.Dispatch.Topic == "" {
		if mysql.failed(checkConnection, checkBinlog, checkGrants) || kafka.failed(checkBrokers) {
			mysql.skip(checkPosition, "it needs MySQL's binlog and Kafka")
		} else {
			mysql.checkPosition(ctx, pipeline)
		}
	}
	return slices.Concat(mysql, kafka, redis, functions)
}

// report collects the results of one goroutine.
type report []Result

func (r *report) add(check string, verdict Verdict, detail, remedy string) {
	*r = append(*r, Result{Check: check, Verdict: verdict, Detail: detail, Remedy: remedy})
}

func (r *report) skip(check, why string) { r.add(check, Skipped, why, "") }

// pass adds a good result, unless the check has one already.
func (r *report) pass(check, format string, args ...any) {
	if !slices.ContainsFunc(*r, func(result Result) bool { return result.Check == check }) {
		r.add(check, OK, fmt.Sprintf(format, args...), "")
	}
}

// fail takes an error that ends, as ours do, with a semicolon and the remedy.
func (r *report) fail(check string, err error) {
	detail, remedy := err.Error(), "see the server's log"
	if i := strings.LastIndex(detail, "; "); i >= 0 {
		detail, remedy = detail[:i], detail[i+2:]
	} else if errors.Is(err, context.DeadlineExceeded) {
		remedy = "check the server's load, or raise --timeout"
	}
	r.add(check, Problem, detail, remedy)
}

func (r *report) failed(checks ...string) bool {
	return slices.ContainsFunc(*r, func(result Result) bool { return result.Verdict == Problem && slices.Contains(checks, result.Check) })
}

// list names the first few of many.
func list(names []string) string {
	const shown = 10
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
