package status_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/infra/status"
	"binrelay/shared/kafka"
	"binrelay/tests/assert"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func binlogBytes(f *fixture.Pipeline) (total uint64) {
	for _, file := range f.SQL.Query("SHOW BINARY LOGS") {
		size, err := strconv.ParseUint(file[1].String, 10, 64)
		assert.NoError(f.T, err)
		total += size
	}
	return total
}

// purge leaves one new file. A dump that has just ended may hold an old one for a moment.
func purge(f *fixture.Pipeline) {
	f.Exec("FLUSH BINARY LOGS")
	rig.WaitFor(f.T, "the purge", func() bool {
		files := f.SQL.Query("SHOW BINARY LOGS")
		_ = f.SQL.Try("PURGE BINARY LOGS TO '" + files[len(files)-1][0].String + "'")
		return len(files) == 1
	})
}

func TestLagFromIdleToStoppedAndBack(t *testing.T) {
	t.Parallel()
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			mysql := rig.StartMySQL(t, version, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
			f := fixtureOn(t, mysql)
			awaitStatus(t, f.Pipeline, "no lag before the first start", func(r status.Report) bool { return r.State == status.NeverRun && r.Lag == nil })

			relay := f.Start()
			awaitLag(t, relay, "no lag on an idle source", none)
			stop := keepWriting(t, mysql.Session(t), f.Expand("INSERT INTO DB.b (id) VALUES (%d)"))
			awaitStatus(t, f.Pipeline, "no lag under uncaptured traffic", level)
			stop()
			awaitStatus(t, f.Pipeline, "the end of that traffic", level)
			if batches := relay.Metric("binrelay_batches_total"); batches > 2 {
				t.Errorf("%v batches, want the term's first, and perhaps a minute's mark", batches)
			}
			relay.Stop()

			// For binrelay's sessions the server's clock stands in 2001, five minutes after the commit.
			before := binlogBytes(f)
			f.Exec("SET GLOBAL init_connect = 'SET timestamp = 1000000300'",
				"SET timestamp = 999990000", "BEGIN", "INSERT INTO a (id) VALUES (1)", "SET timestamp = 1000000000", "COMMIT",
				"SET timestamp = 1000000200", "FLUSH BINARY LOGS", "INSERT INTO a (id) VALUES (2)", "SET timestamp = DEFAULT")
			r := awaitStatus(t, f.Pipeline, "the bytes that were written", func(r status.Report) bool {
				return r.Lag != nil && *r.Lag.Bytes == binlogBytes(f)-before
			})
			if r.State != status.Stopped || r.Leader != nil || r.Rate != nil || r.Lag.Seconds < 300 || r.Lag.Seconds > 301 {
				t.Errorf("got %+v with %v s, want a stopped pipeline that is 300 s behind", r, r.Lag.Seconds)
			}
			f.WantExit(3, "status", "--max-lag", "1h")
			f.Exec("SET GLOBAL init_connect = ''")

			relay = f.Start()
			awaitLag(t, relay, "the relay to catch up", none)
			relay.Stop()

			// With its file gone the position holds by its GTIDs alone, as on a new primary.
			purge(f)
			awaitStatus(t, f.Pipeline, "no lag by GTIDs", func(r status.Report) bool { return r.Lag != nil && *r.Lag.Bytes == 0 })
			before = binlogBytes(f)
			f.Exec("INSERT INTO a VALUES (3, REPEAT('x', 10000))")
			r = awaitStatus(t, f.Pipeline, "a lag by GTIDs", func(r status.Report) bool { return r.Lag != nil && *r.Lag.Bytes > 0 })
			if *r.Lag.Bytes < binlogBytes(f)-before || *r.Lag.Bytes > binlogBytes(f) {
				t.Errorf("%d bytes, want the %d that were written, and at most the file's head", *r.Lag.Bytes, binlogBytes(f)-before)
			}

			relay = f.Start()
			awaitLag(t, relay, "the relay to catch up", none)
			mysql.Kill(t)
			await(t, relay, "an unknown lag to be absent", func() bool {
				values := metrics(relay)
				_, seconds := values["binrelay_lag_seconds"]
				_, bytes := values["binrelay_lag_bytes"]
				return values["binrelay_lag_known"] == 0 && !seconds && !bytes
			})
			r = awaitStatus(t, f.Pipeline, "the fault", func(r status.Report) bool { return r.State == status.Retrying })
			if r.Lag != nil || r.Position == nil || !strings.Contains(r.LagError, mysql.Addr) || r.LastError.Permanent {
				t.Errorf("got %+v, want a position, a passing error, and no lag for want of MySQL", r)
			}
		})
	}
}

func TestLagOfAWedgedLeaderGrows(t *testing.T) {
	f := newFixture(t)
	// The route function freezes, so the relay leads on in good faith and commits nothing.
	functions := f.Start("serve")
	f.Configure(fmt.Sprintf("functions: {route_url: 'http://%s/route'}", functions.Addr))
	relay := f.Start()
	awaitLag(t, relay, "no lag", none)
	functions.Signal(syscall.SIGSTOP)
	f.Exec("INSERT INTO a (id) VALUES (1)")
	awaitLag(t, relay, "the lag to grow", func(seconds float64) bool { return seconds > 5 })
	if metrics(relay)["binrelay_lag_bytes"] == 0 {
		t.Error("a lag of seconds has no bytes")
	}
	functions.Signal(syscall.SIGCONT)
	awaitLag(t, relay, "the relay to catch up", none)
}

func TestLagGrowsWithoutRedis(t *testing.T) {
	f := newFixture(t)
	redis := proxy.Redis(t, rig.SharedRedis(t).Addr, func(proxy.Step, *proxy.Link) {})
	f.Configure(fmt.Sprintf("redis: {url: 'redis://%s', lease: 2s}", redis.Addr))
	relay := f.Start()
	redis.Redirect(proxy.Nowhere)
	relay.AwaitLog("retrying", 1)
	f.Exec("INSERT INTO a (id) VALUES (1)")
	awaitLag(t, relay, "a lag by Kafka's mark", func(seconds float64) bool { return seconds > 0 })
	result := f.WantExit(1, "status")
	f.WantText(strings.Join(strings.Fields(result.Stdout), " "), ": unknown", "Leader unknown", "Position mysql-bin.", "Cannot ask no answer from Redis")
	_, page := relay.Get("/")
	f.WantText(page, "retrying; ", "no answer from Redis")
}

// newDispatcher configures a pipeline that reads a new central topic.
func newDispatcher(t *testing.T) (p *rig.Pipeline, send func(table string, at time.Time)) {
	t.Helper()
	client, topic := rig.SharedKafka(t).Client(t), rig.Unique("central")
	_, err := kafka.Create(t.Context(), client, []kafka.Spec{{Name: topic, Partitions: 2}})
	assert.NoError(t, err)
	_, err = kafka.AwaitWritable(t.Context(), client, map[string]int32{topic: 2})
	assert.NoError(t, err)
	p = rig.NewDispatchPipeline(t, rig.SharedKafka(t), rig.SharedRedis(t))
	p.Configure("dispatch: {topic: " + topic + "}")
	send = func(table string, at time.Time) {
		value := `{"database":"shop","table":"` + table + `","type":"INSERT","isDdl":false,"pkNames":["id"],"data":[{"id":"1"}]}`
		assert.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value), Timestamp: at}).FirstErr())
	}
	return p, send
}

func TestDispatcherLagsAndReloads(t *testing.T) {
	t.Parallel()
	p, send := newDispatcher(t)
	p.Start("dispatch").Stop()
	send("orders", time.Now().Add(-time.Hour))
	send("orders", time.Now())
	r := awaitStatus(t, p, "the backlog", func(r status.Report) bool { return r.Lag != nil && *r.Lag.Messages >= 2 })
	if r.Lag.Seconds < 3600 || r.Lag.Seconds > 3900 || r.Lag.Bytes != nil {
		t.Errorf("got %+v, want an hour, and no count of bytes", r.Lag)
	}

	dispatcher := p.StartReloadable("dispatch")
	awaitLag(t, dispatcher.Process, "the dispatcher to catch up", none)
	p.Configure(`tables: {exclude: ['shop\.orders']}`)
	dispatcher.Reload()
	dispatcher.AwaitLog("msg=reloaded", 1)
	send("orders", time.Now())
	await(t, dispatcher.Process, "the message to be skipped", func() bool { return metrics(dispatcher.Process)["binrelay_dispatch_skipped_total"] == 1 })
	if sent := rig.SharedKafka(t).Read(t, p.Prefix+"shop.orders"); len(sent) != 2 {
		t.Errorf("%d messages, want the 2 from before the reload", len(sent))
	}
}
