// Package formats is the table of message formats. A new format is a package
// beside this one that returns a message.Format, and one line of the table.
package formats

import (
	"binrelay/shared/format/canal"
	"binrelay/shared/format/canalproto"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/maxwell"
	"binrelay/shared/format/message"
)

// Options are the settings under messages that formats take.
type Options struct {
	Typed    bool
	Maxwell  maxwell.Options
	Debezium debezium.Options
	Registry debezium.Registry
}

// Named is a format with its value of messages.format.
type Named struct {
	Name string
	message.Format
}

// All lists the formats. The first is the default.
func All(o Options) []Named {
	return []Named{
		{"canal", canal.Format(o.Typed)},
		{"canal-protobuf", canalproto.Format()},
		{"maxwell", maxwell.Format(o.Maxwell)},
		{"debezium", debezium.Format(o.Debezium)},
		{"debezium-avro", debezium.AvroFormat(o.Debezium, o.Registry)},
	}
}
