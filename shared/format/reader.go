package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/formats"
	"binrelay/shared/format/message"
)

// Reader reads our own messages back. It is safe for concurrent use.
type Reader struct {
	current Format
	all     []formats.Named
}

// NewReader makes a reader. It tells the formats apart by itself, and takes only their options from the settings.
func NewReader(settings config.Messages) *Reader {
	current := settings.Traits()
	return &Reader{*cmp.Or(current.Twin, &current), settings.Formats()}
}

// Fetch gets from the registry what Decode will need for a record. Its errors are transient.
func (r *Reader) Fetch(ctx context.Context, key, value []byte) error {
	m := message.Encoded{Key: key, Value: value}
	if value == nil { // a tombstone is known by its key
		m.Value = key
	}
	for i := range r.all {
		if f := &r.all[i]; f.Fetch != nil && f.Recognizes(m) {
			return f.Fetch(ctx, m)
		}
	}
	return nil
}

// Decode reads a record. Its errors quote nothing of the record.
func (r *Reader) Decode(record *change.Record) (*message.Message, error) {
	m, err := r.read(message.Encoded{Key: record.Key, Value: record.Value, Dates: DatesOf(record)})
	if err != nil {
		return nil, err
	}
	var numbered bool
	if m.Seq, numbered = record.Seq(); !numbered && !record.IsForeign() {
		return nil, errors.New("its header " + change.SeqHeader + " is no number")
	}
	return m, nil
}

// DatesOf returns the record's header message.DatesHeader, or nil.
func DatesOf(record *change.Record) []byte {
	for _, header := range record.Headers {
		if header.Key == message.DatesHeader {
			return header.Value
		}
	}
	return nil
}

func (r *Reader) read(m message.Encoded) (*message.Message, error) {
	if m.Value == nil {
		return &message.Message{Tombstone: true, Erased: r.readKey(m.Key)}, nil
	}
	if bytes.HasPrefix(m.Value, []byte("{")) {
		if !gjson.ValidBytes(m.Value) {
			return nil, errors.New("it is not JSON")
		}
		m.Fields = message.Fields(gjson.ParseBytes(m.Value))
	}
	for i := range r.all {
		if r.all[i].Recognizes(m) {
			return r.all[i].Read(m)
		}
	}
	if m.Fields == nil && m.Value[0] == 0 {
		return nil, errors.New("it is too short for Avro")
	}
	return nil, errors.New("it is JSON, but not Canal's, Maxwell's or Debezium's")
}

func (r *Reader) readKey(key []byte) (erased *message.Message) {
	for i := 0; i < len(r.all) && erased == nil; i++ {
		if read := r.all[i].ReadKey; read != nil {
			erased = read(key)
		}
	}
	return erased
}

// Lossy returns nil if the settings' format keeps every value of the column.
// Otherwise it returns what becomes of a cell that is written and read back.
func (r *Reader) Lossy(c change.Column) func(text []byte) ([]byte, change.State) {
	if !r.current.Lossy(c) {
		return nil
	}
	definition := &change.Definition{Columns: []change.Column{c}}
	table, _ := r.current.NewTable(change.Table{Definition: definition}) // only a key can be wrong, and it has none
	return func(text []byte) ([]byte, change.State) {
		cells := change.Cells{Text: text}
		cells.Close(change.Present)
		row := []change.RowChange{{Row: cells.Row(0)}}
		written := message.Encoded{Value: table.AppendRows(nil, &message.Stamp{Kind: change.Insert}, row)}
		if described, is := table.(message.Described); is {
			written.Dates = described.AppendDates(nil, change.Insert, &row[0])
		}
		if m, err := r.read(written); err == nil {
			if rows, err := m.Images(definition); err == nil {
				return rows[0].At(0)
			}
		}
		return text, change.Present // it does not read back at all, which the reader of the real message will report
	}
}
