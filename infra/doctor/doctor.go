// Package doctor checks a pipeline's servers and settings. It writes nothing
// anywhere, and disturbs no running relay.
package doctor

import (
	"context"
	"slices"
	"sync"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
)

// Verdict is how a check came out.
type Verdict checkup.Verdict

// The verdicts.
const (
	OK      = Verdict(checkup.OK)
	Warning = Verdict(checkup.Warning)
	Problem = Verdict(checkup.Problem)
	Skipped = Verdict(checkup.Skipped)
)

// report has doctor's own checks as its methods.
type report struct{ checkup.Report }

// Result is one check's outcome. A check may have several.
type Result struct {
	Pipeline string  `json:"pipeline"`
	Check    string  `json:"check"`
	Verdict  Verdict `json:"verdict"`
	// Server is set where mysql.address lists several.
	Server string `json:"server,omitempty"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
	// Acknowledged marks a problem that doctor.acknowledge has made a warning.
	Acknowledged bool `json:"acknowledged,omitempty"`
}

// slowFactor is how many timeouts a server that keeps answering has for all its checks.
const slowFactor = 12

// Examine checks all pipelines and all their servers at once. A server that is silent for timeout counts as dead.
func Examine(ctx context.Context, pipelines []config.Pipeline, timeout time.Duration) []Result {
	ctx, cancel := context.WithTimeout(ctx, slowFactor*timeout)
	defer cancel()
	reports, layouts := make([]report, len(pipelines)), make([]*layout, len(pipelines))
	var all sync.WaitGroup
	for i, pipeline := range pipelines {
		all.Go(func() {
			pipeline.MySQL.Timeout = config.Duration(timeout)
			reports[i], layouts[i] = examine(ctx, pipeline, timeout)
		})
	}
	all.Wait()

	var results []Result
	for i, pipeline := range pipelines {
		if own := layouts[i]; own != nil {
			// A pipeline of this configuration counts also before its first start.
			for n, other := range layouts {
				if n != i && other != nil && other.clusterID == own.clusterID {
					own.others[pipelines[n].Name] = other.pins
				}
			}
			reports[i].checkShared(queueCheck(pipeline, checkShared), pipeline.Messages.Traits().BareKeys, *own)
		}
		for _, result := range reports[i].results(pipeline.Doctor.Acknowledge) {
			result.Pipeline = pipeline.Name
			results = append(results, result)
		}
	}
	return results
}

// examine returns no layout if the queue does not answer.
func examine(ctx context.Context, pipeline config.Pipeline, timeout time.Duration) (_ report, placed *layout) {
	var mysql, columns, cluster, redis, functions, registry report
	list := sync.OnceValue(func() inventory {
		if pipeline.Dispatch.Topic != "" {
			return inventory{}
		}
		return mysql.checkSource(ctx, pipeline)
	})
	sent := func(entries change.Entries) []change.Table { return columns.checkSent(pipeline, list(), entries) }
	var all sync.WaitGroup
	all.Go(func() { list() })
	all.Go(func() { placed = cluster.checkQueue(ctx, pipeline, timeout, sent) })
	all.Go(func() { redis.checkRedis(ctx, pipeline, timeout) })
	all.Go(func() { functions.checkFunctions(ctx, pipeline, timeout) })
	all.Go(func() { registry.checkRegistry(ctx, pipeline, timeout) })
	all.Wait()
	if placed == nil {
		sent(nil)
	}
	if pipeline.Dispatch.Topic == "" {
		if mysql.Failed(checkConnection, checkBinlog, checkGrants) || placed == nil {
			mysql.Skip(checkPosition, "it needs MySQL's binlog and "+pipeline.QueueName())
		} else {
			mysql.checkPosition(ctx, pipeline)
		}
	}
	return report{slices.Concat(mysql.Report, columns.Report, cluster.Report, redis.Report, functions.Report, registry.Report)}, placed
}
