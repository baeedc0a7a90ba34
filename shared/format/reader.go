package format

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/canalproto"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/maxwell"
	"binrelay/shared/format/message"
)

// SeqHeader is the Kafka header that holds a message's sequence number.
const SeqHeader = "binrelay.seq"

// Writer names the pipeline that wrote a record. It is empty for a message from
// before PipelineHeader, which counts for every pipeline, and for another program's.
func Writer(record *kgo.Record) string {
	for _, header := range record.Headers {
		if header.Key == PipelineHeader {
			return string(header.Value)
		}
	}
	return ""
}

// Reader reads our own messages back. It is safe for concurrent use.
type Reader struct{ settings config.Messages }

// NewReader makes a reader. It tells the formats apart by itself, and takes only their options from the settings.
func NewReader(settings config.Messages) *Reader { return &Reader{settings} }

// Read decodes a record. Its errors quote nothing of it.
func (r *Reader) Read(record *kgo.Record) (*message.Message, error) {
	m, err := r.read(record.Key, record.Value)
	if err != nil {
		return nil, err
	}
	for _, header := range record.Headers {
		if header.Key == SeqHeader {
			if m.Seq, err = strconv.ParseUint(string(header.Value), 10, 64); err != nil {
				return nil, errors.New("its header " + SeqHeader + " is no number")
			}
		}
	}
	return m, nil
}

func (r *Reader) read(key, value []byte) (*message.Message, error) {
	switch {
	case value == nil:
		return &message.Message{Tombstone: true}, nil
	case !bytes.HasPrefix(value, []byte("{")):
		return canalproto.Read(value)
	case !gjson.ValidBytes(value):
		return nil, errors.New("it is not JSON")
	}
	envelope := message.Fields(gjson.ParseBytes(value))
	switch kind := message.Find(envelope, "type", 0).Str; {
	case kind == "" && message.Find(envelope, "op", 0).Exists():
		return debezium.Read(key, envelope, r.settings.Debezium)
	case kind == "":
		return nil, errors.New("it is JSON, but not Canal's, Maxwell's or Debezium's")
	case kind == strings.ToLower(kind):
		return maxwell.Read(envelope)
	}
	return canal.Read(envelope, r.settings.Values == config.TypedValues)
}

// Lossy returns nil if the settings' format keeps every value of the column.
// Otherwise it returns what becomes of a cell that is written and read back.
func (r *Reader) Lossy(c change.Column) func(text []byte) ([]byte, change.State) {
	f := New(r.settings)
	if !f.lossy(c) {
		return nil
	}
	definition := &change.Definition{Columns: []change.Column{c}}
	table, _ := f.NewTable(change.Table{Definition: definition}) // only a key can be wrong, and it has none
	return func(text []byte) ([]byte, change.State) {
		cells := change.Cells{Text: text}
		cells.Close(change.Present)
		m, err := r.read(nil, table.AppendRows(nil, &message.Stamp{Kind: change.Insert}, []change.RowChange{{Row: cells.Row(0)}}))
		if err == nil {
			if rows, err := m.Images(definition); err == nil {
				return rows[0].At(0)
			}
		}
		return text, change.Present // it does not read back at all, which the reader of the real message will report
	}
}
