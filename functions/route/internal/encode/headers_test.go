package encode

import (
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

func TestEveryMessageNamesItsPipelineOnce(t *testing.T) {
	statement := updates(1, 1, false)
	statement.Statements, statement.Changes = []change.Statement{{}}, []change.Change{{Kind: change.AlterTable}}
	upstream := []change.Header{{Key: change.PipelineHeader, Value: []byte("upstream")}}
	copies := updates(1, 1, false)
	copies.Messages = []change.Message{
		{Value: []byte(`{"database":"d","table":"t","type":"insert","data":{"id":1}}`), Headers: upstream},
		{Value: []byte("?"), Unreadable: "it is not JSON", Headers: upstream},
	}
	for name, test := range map[string]struct {
		messages config.Messages
		batch    *change.Batch
		records  int
	}{
		"rows":             {settings, updates(1, 3, false), 2},
		"DDL":              {config.Messages{MaxBytes: 1 << 20, DDL: config.AllPartitions}, statement, 3},
		"packs":            {config.Messages{MaxBytes: 1 << 20, Pack: true}, updates(1, 30, false), 3},
		"tombstones":       {config.Messages{MaxBytes: 1 << 20, Format: config.Debezium}, updates(1, 2, true), 3},
		"notices":          {config.Messages{MaxBytes: 10, DeadLetterTopic: "dead"}, updates(1, 2, false), 1},
		"copies and stray": {config.Messages{MaxBytes: 1 << 20, DeadLetterTopic: "dead"}, copies, 2},
	} {
		records := encode(t, New("shop", test.messages), test.batch, 0).Records
		if len(records) != test.records {
			t.Errorf("%s: %d records, want %d", name, len(records), test.records)
		}
		for _, record := range records {
			var names string
			for _, header := range record.Headers {
				if header.Key == change.PipelineHeader {
					names += string(header.Value)
				}
			}
			if names != "shop" || record.Headers[0].Key != change.SeqHeader {
				t.Errorf("%s: the headers are %s", name, record.Headers)
			}
		}
	}
}

func TestOwnHeadersFitInTheRoomThatTopicsLeave(t *testing.T) {
	const longestName, largest = 100, 100 << 20
	encoder := New(strings.Repeat("n", longestName), settings)
	record := kmsg.Record{Length: largest}
	for _, header := range encode(t, encoder, updates(1, 2, false), math.MaxUint64-1).Records[0].Headers {
		record.Headers = append(record.Headers, kmsg.Header(header))
	}
	if size := len((&kmsg.RecordBatch{Records: record.AppendTo(nil)}).AppendTo(nil)); size > change.RecordOverhead/2 {
		t.Errorf("the headers and the framing take %d bytes of %d", size, change.RecordOverhead)
	}
}
