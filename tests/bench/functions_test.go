package bench_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"binrelay/infra/remote"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// BenchmarkFunctions catches up on the same changes in one process and through
// one `binrelay serve`, in turns, so that both meet the same load on the machine.
func BenchmarkFunctions(b *testing.B) {
	const changes = 300_000
	rig.RequireApacheKafka(b)
	mysql := rig.StartMySQL(b, rig.MySQL84)
	newWorkload(b, mysql).bulk(changes)
	kafka := rig.StartKafka(b, rig.KafkaOptions{JVM: []string{"-Xms1g", "-Xmx1g"}})
	timeCatchUp(b, mysql, kafka, changes, false) // warms the broker
	var local, http []float64
	var localCPU, httpCPU float64
	for b.Loop() {
		seconds, cpu := timeCatchUp(b, mysql, kafka, changes, false)
		local, localCPU = append(local, changes/seconds), localCPU+cpu
		seconds, cpu = timeCatchUp(b, mysql, kafka, changes, true)
		http, httpCPU = append(http, changes/seconds), httpCPU+cpu
	}
	b.ReportMetric(median(local), "in-process-rows/s")
	b.ReportMetric(median(http), "http-rows/s")
	b.ReportMetric(100*median(http)/median(local), "http-%")
	b.ReportMetric(float64(b.N*changes)/localCPU, "in-process-rows/cpu-s")
	b.ReportMetric(float64(b.N*changes)/httpCPU, "http-rows/cpu-s")
}

// timeCatchUp counts from when the relay leads. The CPU is that of the relay and the function together.
func timeCatchUp(b *testing.B, mysql *rig.MySQL, kafka *rig.Kafka, changes int, overHTTP bool) (seconds, cpu float64) {
	b.Helper()
	pipeline := rig.NewPipeline(b, mysql, kafka, rig.SharedRedis(b))
	pipeline.Binary = rig.ReleaseBinary(b)
	pipeline.Configure(`{mysql: {start: earliest}, tables: {include: ['bench\.t']}, topics: {partitions: 6}, messages: {ddl: none}}`)
	var processes []*rig.Process
	if overHTTP {
		processes = append(processes, pipeline.Start("serve"))
		pipeline.Configure(fmt.Sprintf("functions: {route_url: http://%[1]s/route, ddl_url: http://%[1]s/ddl}", processes[0].Addr))
	}
	relay := pipeline.Start()
	began := time.Now()
	awaitChanges(b, relay, changes)
	seconds = time.Since(began).Seconds()
	for _, process := range slices.Backward(append(processes, relay)) {
		cpu += process.Metric("process_cpu_seconds_total")
		process.Stop()
	}
	consume(b, kafka, pipeline.Prefix+"bench.t", changes)
	kafka.DeleteTopics(b, pipeline.Prefix)
	return seconds, cpu
}

// BenchmarkColdStart times a new instance of route, from exec until it has committed a row to a running pipeline.
func BenchmarkColdStart(b *testing.B) {
	rig.RequireApacheKafka(b)
	kafka, address := rig.StartKafka(b, rig.KafkaOptions{}), rig.FreeAddr(b)
	serve := rig.Command{Binary: rig.ReleaseBinary(b), Args: []string{"serve", "route"}, Env: []string{
		"BINRELAY_KAFKA_BROKERS=" + kafka.Brokers[0], "BINRELAY_HTTP_LISTEN=" + address, "BINRELAY_FUNCTIONS_ROUTE_URL=http://" + address + "/route",
	}}
	settings, err := config.Load("", serve.Env)
	assert.NoError(b, err)
	route, err := remote.NewRoute(settings.Pipelines[0])
	assert.NoError(b, err)
	_, err = kafka.Admin(b).CreateTopic(b.Context(), 1, 1, nil, "t")
	assert.NoError(b, err)
	batch := oneRow()
	coldCommit := func() float64 {
		batch.Follows, batch.Mark.ID = batch.Mark.ID, rand.Text()
		began := time.Now()
		function := serve.Launch(b, address)
		defer function.Stop()
		defer route.Close()
		assert.NoError(b, function.Await(time.Minute, func() error { return dial(address) }))
		receipt, err := route.Commit(b.Context(), batch)
		if assert.NoError(b, err); receipt.Conflict {
			b.Fatalf("conflict with %+v", receipt.Mark)
		}
		return float64(time.Since(began).Milliseconds())
	}
	coldCommit() // makes the state topics, and Kafka's transaction log
	var times []float64
	for b.Loop() {
		times = append(times, coldCommit())
	}
	b.ReportMetric(median(times), "median-ms")
	b.ReportMetric(slices.Max(times), "max-ms")
}

func oneRow() *change.Batch {
	batch := &change.Batch{Changes: []change.Change{{Kind: change.Insert}}, Tables: []change.Table{{
		Name:       change.TableName{Database: "d", Table: "t"},
		Definition: &change.Definition{Columns: []change.Column{{Name: "v", Type: "text", FullType: "text"}}},
		Placement:  change.Placement{Pin: change.Pin{Topic: "t", Partitions: 1}, TopicMaxBytes: 1 << 20},
	}}}
	batch.Cells.Close(change.Null)
	return batch
}

func dial(address string) error {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
