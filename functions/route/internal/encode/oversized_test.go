package encode

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/debezium"
)

// withAvro gives the default settings for Avro, with a registry that lasts as long as the test.
func withAvro(t *testing.T) config.Messages {
	t.Helper()
	registry := srfake.New()
	t.Cleanup(registry.Close)
	loaded, err := config.Load("", []string{"BINRELAY_MESSAGES_FORMAT=debezium-avro", "BINRELAY_REGISTRY_URL=" + registry.URL()})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Pipelines[0].Messages
}

func layouts(t *testing.T) []config.Messages {
	t.Helper()
	return []config.Messages{
		{}, {Pack: true}, {Values: config.TypedValues}, {Format: config.CanalProtobuf}, {Format: config.CanalProtobuf, Pack: true},
		{Format: config.Maxwell}, {Format: config.Debezium}, {Format: config.Debezium, Debezium: debezium.Options{Schemas: true}}, withAvro(t),
	}
}

// largeUpdate changes a column of the type from one value to another.
func largeUpdate(columnType string, before, after []byte) *change.Batch {
	batch := updates(1, 1, false)
	table := &batch.Tables[0]
	table.Definition.Columns[1], table.Placement.TopicMaxBytes = change.Column{Name: "v", Type: columnType, FullType: columnType}, 1<<30
	batch.Changes = []change.Change{{Kind: change.Update}}
	for _, cell := range [][]byte{[]byte("1"), before, []byte("1"), after} {
		batch.Cells.Text = append(batch.Cells.Text, cell...)
		batch.Cells.Close(change.Present)
	}
	return batch
}

func noticeOf(t *testing.T, layout config.Messages, batch *change.Batch) (n notice) {
	t.Helper()
	layout.DeadLetterTopic = "dead"
	records := encode(t, New("", layout), batch, 0).Records
	if len(records) != 1 || records[0].Topic != "dead" || json.Unmarshal(records[0].Value, &n) != nil {
		t.Fatalf("%+v: %d records, the first for topic %s", layout, len(records), records[0].Topic)
	}
	return n
}

func TestAMeasuredMessageHasTheSizeOfTheBuiltOne(t *testing.T) {
	const size = measuredFrom/2 + 1
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() []byte {
		value := make([]byte, size+random.IntN(3))
		for i := range value {
			value[i] = byte(random.Uint32())
		}
		return value
	}
	line := func() []byte {
		value := binary.LittleEndian.AppendUint32([]byte{0, 0, 0, 0, 1, 2, 0, 0, 0}, size/16+1)
		for range 2 * (size/16 + 1) {
			value = binary.LittleEndian.AppendUint64(value, math.Float64bits(random.Float64()))
		}
		return value
	}
	for _, column := range []struct {
		kind  string
		value func() []byte
	}{
		{"longblob", noise},
		{"longtext", func() []byte { return bytes.ToValidUTF8(noise(), []byte("é\"")) }},
		{"json", func() []byte { return []byte(`["` + strings.Repeat(`é\n`, size/4+1+random.IntN(999)) + `"]`) }},
		{"linestring", line},
		{"geometry", noise},
	} {
		batch := largeUpdate(column.kind, column.value(), column.value())
		for _, layout := range layouts(t) {
			layout.MaxBytes = 96 << 20
			record := encode(t, New("", layout), batch, 0).Records[0]
			built, short := len(record.Key)+len(record.Value), 0
			if layout.Format == config.CanalProtobuf {
				short = 16
			}
			layout.MaxBytes = config.Size(built)
			if !bytes.Equal(encode(t, New("", layout), batch, 0).Records[0].Value, record.Value) {
				t.Errorf("%s, %+v: a message of exactly the limit differs", column.kind, layout)
			}
			for _, limit := range []int{built - 1, 1000} {
				layout.MaxBytes = config.Size(limit)
				if told := noticeOf(t, layout, batch).Bytes; told > built || told < built-short {
					t.Errorf("%s, %+v: the notice says %d bytes of %d", column.kind, layout, told, built)
				}
			}
		}
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAMessageThatIsTooLargeIsNeverBuilt(t *testing.T) {
	const size = 4 << 20
	batch := largeUpdate("longblob", make([]byte, size), bytes.Repeat([]byte{1}, size))
	for _, layout := range layouts(t) {
		layout.MaxBytes = size
		key := string(noticeOf(t, layout, batch).Key) // which also registers Avro's schemas
		if layout.IsDebezium() && key != `{"id":1}` {
			t.Errorf("%+v: the notice has the key %s", layout, key)
		}
		if took := allocatedBy(func() { noticeOf(t, layout, batch) }); took > size/4 {
			t.Errorf("%+v: a notice took %d bytes", layout, took)
		}
		var err error
		took := allocatedBy(func() { _, err = New("", layout).Encode(t.Context(), batch, 0, time.Unix(0, 0), &kept{}) })
		if took > size/4 || !fault.IsPermanent(err) || errors.Is(err, change.ErrSnapshotRow) {
			t.Errorf("%+v: %d bytes to say: %v", layout, took, err)
		}
	}
}

func TestANoticeFitsItsTopicWhateverTheKey(t *testing.T) {
	for _, size := range []int{5000, 2 * measuredFrom} {
		for _, layout := range layouts(t) {
			layout.MaxBytes, layout.DeadLetterTopic = 1<<10, "dead"
			batch := largeUpdate("longblob", make([]byte, size), bytes.Repeat([]byte{1}, size))
			batch.Tables[0].Definition.PrimaryKey = []string{"v"}
			out := kept{deadLetterLimit: 2 << 10}
			if _, err := New("", layout).Encode(t.Context(), batch, 0, time.Unix(0, 0), &out); err != nil || len(out.Records) == 0 {
				t.Fatalf("%+v: %d records, and the error %v", layout, len(out.Records), err)
			}
			for _, record := range out.Records {
				if got := len(record.Key) + len(record.Value); record.Topic != "dead" || got > 1<<10 {
					t.Errorf("%+v: %d bytes for topic %s", layout, got, record.Topic)
				}
			}
		}
	}
}

// tally is an outlet that notes the most that it had to hold.
type tally struct {
	kept
	records, held, most int
}

func (o *tally) Send(records []change.Record) {
	for _, record := range records {
		o.records++
		o.held += recordBytes + len(record.Value)
	}
	o.most = max(o.most, o.held)
}

func (o *tally) Flush() error {
	o.held = 0
	return nil
}

func TestABatchThatExpandsIsStoredAsItIsEncoded(t *testing.T) {
	const partitions = 1000
	batch := updates(1, 1, false)
	batch.Tables[0].Placement.Partitions = partitions
	batch.Statements = []change.Statement{{SQL: strings.Repeat("x", 200_000)}, {SQL: "y"}}
	batch.Changes = []change.Change{{Kind: change.AlterTable}, {Kind: change.AlterTable, Index: 1}}
	var out tally
	_, err := New("", config.Messages{DDL: config.AllPartitions, MaxBytes: 1 << 20}).Encode(t.Context(), batch, 0, time.Unix(0, 0), &out)
	if err != nil || out.records != 2*partitions || out.most > mostWaiting+1<<20 {
		t.Errorf("%+v: %v", out, err)
	}
}
