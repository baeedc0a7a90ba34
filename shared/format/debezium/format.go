package debezium

import (
	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// Format describes Debezium's JSON without schemas.
func Format(options Options) message.Format {
	return message.Format{
		NewTable: func(t change.Table) (message.Table, error) {
			return NewTable(t.Name, t.Definition, t.Placement.Key, options)
		},
		Tells:      func(change.Kind) bool { return false },
		Recognizes: func(m message.Encoded) bool { return message.Find(m.Fields, "op", 0).Exists() },
		Read:       func(m message.Encoded) (*message.Message, error) { return Read(m.Key, m.Fields, options) },
		Lossy:      options.Lossy, Hash: options.HashName(),
		Tombstones: !options.OmitTombstones, NewKeyHeader: NewKeyHeader, OldKeyHeader: OldKeyHeader, BareKeys: true,
		Labels: true, Events: true,
		Zone:        message.AlwaysUTC, // its values name their zone, so no setting may shift them
		Unappliable: "tells neither DDL nor the scale of its numbers and times",
	}
}
