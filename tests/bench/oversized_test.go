package bench_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"binrelay/infra/protocol"
	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// BenchmarkOversizedRow gives the peak memory for three UPDATEs in a row of a blob whose messages go to the dead-letter topic.
func BenchmarkOversizedRow(b *testing.B) {
	const updates = 3
	mysql := rig.StartMySQL(b, rig.MariaDB, "--max-allowed-packet=1G")
	session, kafka := mysql.Session(b), rig.SharedKafka(b)
	session.Exec("CREATE DATABASE large")
	session.Exec("CREATE TABLE large.t (id int PRIMARY KEY, v longblob)")
	session.Exec("SET sql_log_bin = 0")
	for _, mebibytes := range []int{2, 6, 20, 60} {
		for _, layout := range []struct{ name, messages string }{
			{"canal", "format: canal"}, {"packed", "pack: true"}, {"protobuf", "format: canal-protobuf"},
			{"maxwell", "format: maxwell"}, {"debezium", "format: debezium"}, {"served", "format: canal"},
		} {
			b.Run(fmt.Sprintf("%dMiB/%s", mebibytes, layout.name), func(b *testing.B) {
				for b.Loop() {
					session.Exec(fmt.Sprintf("REPLACE INTO large.t VALUES (1, REPEAT(x'00', %d << 20))", mebibytes))
					p := rig.NewPipeline(b, mysql, kafka, rig.SharedRedis(b))
					p.Binary = rig.ReleaseBinary(b)
					p.Configure(fmt.Sprintf(`{tables: {include: ['large\.t']}, redis: {lease: 30s}, messages: {%s, max_bytes: %d, dead_letter_topic: %sdead}}`,
						layout.messages, min(mebibytes, 16)<<20, p.Prefix))
					var function *rig.Process
					if layout.name == "served" {
						function = p.Start("serve")
						p.Configure(fmt.Sprintf("functions: {route_url: http://%s/route}", function.Addr))
					}
					relay, writer := p.Start(), mysql.Session(b)
					for i := range updates {
						writer.Exec(fmt.Sprintf("UPDATE large.t SET v = REPEAT(x'0%d', %d << 20)", i+1, mebibytes))
					}
					rig.WaitFor(b, "the notices", func() bool { return len(kafka.Read(b, p.Prefix+"dead")) == updates })
					b.ReportMetric(peakResidentMB(b, relay), "peak-MB")
					if function != nil {
						b.ReportMetric(peakResidentMB(b, function), "function-MB")
					}
					relay.Stop()
				}
			})
		}
	}
}

// BenchmarkRefusedBodies gives the peak memory of serve, and the time until its last answer, for calls that it must refuse.
func BenchmarkRefusedBodies(b *testing.B) {
	for _, share := range []int{1, 10} {
		batch := oneRow()
		batch.Mark.ID, batch.Statements, batch.Changes = "m", []change.Statement{{SQL: strings.Repeat("x", 200_000/share)}, {}}, nil
		for i := range int32(10_000 / share) {
			batch.Changes = append(batch.Changes, change.Change{Kind: change.AlterTable, Index: i % 2})
		}
		wire, err := batch.Wire(1 << 20)
		assert.NoError(b, err)
		order := []byte(`{"tables":[` + strings.Repeat("{},", 10_000_000/share) + "{}]}")
		for _, call := range []struct {
			name, path string
			kind       protocol.Type
			body       []byte
			callers    int
		}{
			{"batch", "/route", protocol.Commit, wire, 1}, {"order", "/ddl", protocol.Provision, order, 1}, {"16-orders", "/ddl", protocol.Provision, order, 16},
		} {
			b.Run(fmt.Sprintf("%s/%dKB", call.name, len(call.body)/1000), func(b *testing.B) {
				for b.Loop() {
					p := rig.NewDispatchPipeline(b, rig.SharedKafka(b), rig.SharedRedis(b))
					p.Binary = rig.ReleaseBinary(b)
					function := p.Start("serve")
					began := time.Now()
					var callers sync.WaitGroup
					for range call.callers {
						callers.Go(func() { wantRefusal(b, "http://"+function.Addr+call.path, call.kind, call.body, call.callers > 1) })
					}
					callers.Wait()
					b.ReportMetric(float64(time.Since(began).Milliseconds()), "answer-ms")
					b.ReportMetric(peakResidentMB(b, function), "peak-MB")
				}
			})
		}
	}
}

func wantRefusal(b *testing.B, url string, kind protocol.Type, body []byte, mayBeBusy bool) {
	request, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	request.Header = protocol.Event{SpecVersion: "1.0", ID: "1", Source: "/bench", Type: kind}.Header("")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		b.Error(err)
		return
	}
	defer response.Body.Close()
	status := response.StatusCode
	busy := mayBeBusy && status == http.StatusServiceUnavailable // its turn did not come in time
	if !busy && status != http.StatusBadRequest && status != http.StatusRequestEntityTooLarge {
		b.Errorf("status %d", status)
	}
}
