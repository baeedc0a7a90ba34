package bench_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/functions/route"
	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/canal"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// BenchmarkBinlogToMessages takes a binlog file in memory to Kafka records, with no network. It is the one to profile.
// As in the relay, one goroutine decodes while another encodes, so -cpu 1,2 shows what a second core gives.
func BenchmarkBinlogToMessages(b *testing.B) {
	const changes = 200_000
	mysql := rig.StartMySQL(b, rig.MySQL84)
	newWorkload(b, mysql).bulk(changes)
	mysql.Stop(b)
	file, err := os.ReadFile(filepath.Join(mysql.BinlogDir(), "mysql-bin.000001"))
	assert.NoError(b, err)
	registry := srfake.New()
	b.Cleanup(registry.Close)
	settings, err := config.Load("", []string{"BINRELAY_REGISTRY_URL=" + registry.URL()})
	assert.NoError(b, err)

	for _, layout := range []string{"row-per-message", "packed", string(config.Debezium), string(config.DebeziumAvro)} {
		b.Run(layout, func(b *testing.B) {
			pipeline := settings.Pipelines[0]
			pipeline.Messages.Pack = layout == "packed"
			want := uint64(changes + 1) // with the CREATE
			if strings.HasPrefix(layout, "debezium") {
				pipeline.Messages.Format, pipeline.Messages.Debezium.OmitTombstones, want = config.Format(layout), true, changes
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				if got := encodeAll(b, pipeline, file); got != want {
					b.Fatalf("%d changes were encoded, want %d", got, want)
				}
			}
			runtime.ReadMemStats(&after)
			rows := float64(b.N * changes)
			b.ReportMetric(rows/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric(float64(after.Mallocs-before.Mallocs)/rows, "allocs/row")
		})
	}
}

func encodeAll(b *testing.B, pipeline config.Pipeline, file []byte) (seq uint64) {
	b.Helper()
	options := capture.Options{Pipeline: pipeline, Server: &source.Server{}, Zone: time.UTC, Log: slog.New(slog.DiscardHandler)}
	reader := capture.NewReader(options, capture.Position{}, &schema.Schema{})
	defer reader.Close()
	ended := make(chan error, 1)
	go func() { ended <- decodeAll(b.Context(), reader, file) }()

	encoder, batch := route.NewEncoder(pipeline.Messages), &change.Batch{}
	placement := change.Placement{Pin: change.Pin{Topic: "bench.t", Partitions: 6, Hash: canal.Hash, Key: []string{"id"}}, TopicMaxBytes: 1 << 20}
	for last := false; !last; {
		select {
		case <-reader.Outbox().Filled():
		case err := <-ended:
			assert.NoError(b, err)
			last = true
		}
		batch, _ = reader.Outbox().Take(batch)
		for i := range batch.Tables {
			batch.Tables[i].Placement = placement
		}
		encoded, err := encoder.Encode(batch, seq, time.Now())
		assert.NoError(b, err)
		seq = encoded.Seq
	}
	return seq
}

func decodeAll(ctx context.Context, reader *capture.Reader, file []byte) error {
	cursor, err := binlog.NewCursor(binlog.Point{}, schema.Dialect{}, func(step *binlog.Step) error { return reader.Step(ctx, step) })
	if err != nil {
		return err
	}
	parser := replication.NewBinlogParser()
	parser.SetRawMode(true)
	parser.SetVerifyChecksum(true)
	err = cursor.HandleEvent(&replication.BinlogEvent{
		Header: &replication.EventHeader{}, Event: &replication.RotateEvent{NextLogName: []byte("mysql-bin.000001"), Position: binlog.FirstOffset},
	})
	for rest := file[binlog.FirstOffset:]; err == nil && len(rest) > 0; {
		var header replication.EventHeader
		if err := header.Decode(rest); err != nil {
			return err
		}
		var event *replication.BinlogEvent
		if event, err = parser.Parse(rest[:header.EventSize]); err == nil {
			err = cursor.HandleEvent(event)
		}
		rest = rest[header.EventSize:]
	}
	return err
}
