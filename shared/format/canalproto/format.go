package canalproto

import (
	"bytes"

	"binrelay/shared/change"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/message"
)

// Format describes Canal's protobuf, which has the keys and the partitioning of Canal's JSON.
func Format() message.Format {
	f := canal.Format(false)
	f.NewTable = func(t change.Table) (message.Table, error) { return NewTable(t.Name, t.Definition) }
	f.AppendStatement, f.OnlyStrings, f.Events = AppendStatement, true, true
	f.Recognizes = func(m message.Encoded) bool { return m.Fields == nil && !bytes.HasPrefix(m.Value, []byte{0}) } // Avro begins so
	f.Read = func(m message.Encoded) (*message.Message, error) { return Read(m.Value) }
	return f
}
