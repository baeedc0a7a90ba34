package versus_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// BenchmarkLatency times each row from before its INSERT is sent until a read_committed consumer has it.
func BenchmarkLatency(b *testing.B) {
	const rowsPerSecond, perTransaction = 5000, 5
	const warmUp, rows = 20 * rowsPerSecond, 50 * rowsPerSecond // the broker's compiler needs the first
	a := newArena(b, startKafka(b), workload{"live", rows, perTransaction, 1, 6, sysbench})
	relay := a.newPipeline(b, "canal", "").Start()
	session := a.mysql.Session(b)
	session.Exec("USE " + a.name)

	began, sentAfter := time.Now(), make([]atomic.Int64, rows/perTransaction)
	var writing errgroup.Group
	writing.Go(func() error {
		for id := 0; id < rows; id += perTransaction {
			time.Sleep(time.Duration(id)*time.Second/rowsPerSecond - time.Since(began))
			sentAfter[id/perTransaction].Store(int64(time.Since(began)))
			if err := session.Try(a.statement(inserted, "t0", id, id+perTransaction)); err != nil {
				return err
			}
		}
		return nil
	})
	var delays []time.Duration
	seen := 0
	a.to.consume(b, a.topics(""), func(value []byte, _ time.Time) bool {
		if id := int(gjson.GetBytes(value, "data.0.id").Int()); id >= warmUp {
			delays = append(delays, time.Since(began)-time.Duration(sentAfter[id/perTransaction].Load()))
		}
		seen++
		return seen < rows
	})
	assert.NoError(b, writing.Wait())
	cpu, err := cpuTime(relay.PID())
	assert.NoError(b, err)
	slices.Sort(delays)
	for _, percentile := range []int{50, 99} {
		b.ReportMetric(delays[len(delays)*percentile/100].Seconds()*1000, fmt.Sprintf("p%d-ms", percentile))
	}
	b.ReportMetric(rows/time.Since(began).Seconds(), "rows/s")
	b.ReportMetric(100*cpu.Seconds()/time.Since(began).Seconds(), "%-of-a-core")
}

// BenchmarkIdle watches a relay for longer than the minute after which a moved position gets a mark.
func BenchmarkIdle(b *testing.B) {
	const watched = 70 * time.Second
	a := newArena(b, startKafka(b), workload{"idle", 1000, 10, 100, 1, sysbench})
	pipeline := a.newPipeline(b, "canal", "")
	relay := pipeline.Start()
	a.writeRows(b)
	a.awaitRows(b, "", "canal")
	usage, records := startMeter(b, relay.PID()), countRecords(b, a.to.queue())
	began := time.Now()
	time.Sleep(watched)
	usage.stop()
	b.ReportMetric(100*usage.between(span{began, time.Now()}).Seconds()/watched.Seconds(), "%-of-a-core")
	b.ReportMetric(float64(countRecords(b, a.to.queue())-records), "kafka-writes")
}

// countRecords counts the committed records of all topics, ours too.
func countRecords(b *testing.B, queue rig.Queue) int { return len(queue.Read(b, "")) }
