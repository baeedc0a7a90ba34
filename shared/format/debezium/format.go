package debezium

import (
	"context"

	"binrelay/shared/change"
	"binrelay/shared/format/avro"
	"binrelay/shared/format/message"
)

// Format describes Debezium's JSON. It reads messages with and without schemas, whatever it writes.
func Format(options Options) message.Format {
	f, typed := withoutSchemas(options), &jsonReader{}
	recognizes, read := f.Recognizes, f.Read
	f.Recognizes = func(m message.Encoded) bool { return hasSchema(m) || recognizes(m) }
	f.Read = func(m message.Encoded) (*message.Message, error) {
		if hasSchema(m) {
			return typed.read(m)
		}
		return read(m)
	}
	f.ReadKey = typed.readKey
	if options.Schemas {
		f.NewTable = func(t change.Table) (message.Table, error) { return newJSONTable(t, options) }
		f.NewFrame, f.Journals, f.Unappliable = newJSONFrame, true, ""
	}
	return f
}

// AvroFormat describes Debezium's messages as Avro, in Confluent's wire format.
func AvroFormat(options Options, registry Registry) message.Format {
	options.Schemas = true
	twin, reader := Format(options), &avroReader{client: registry.Client}
	f, met := twin, shards{}
	f.NewTable = func(t change.Table) (message.Table, error) { return newAvroTable(t, options) }
	f.Prepare = func(ctx context.Context, t message.Table) error { return t.(*avroTable).register(ctx, registry, met) }
	f.Subjects = func(ctx context.Context, t message.Table) ([]string, error) {
		return t.(*avroTable).subjects(ctx, registry)
	}
	f.Recognizes = func(m message.Encoded) bool {
		_, isAvro := avro.SchemaID(m.Value)
		return isAvro
	}
	f.NewFrame, f.Fetch, f.Read, f.Twin = registry.newFrame, reader.fetch, reader.read, &twin
	f.ReadKey = reader.readKey
	return f
}

func withoutSchemas(options Options) message.Format {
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
		Unappliable: "tells neither DDL nor the scale of its numbers and times unless messages.debezium.schemas is true",
	}
}
