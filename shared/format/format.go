// Package format chooses among the layouts of a message, for writing and for reading.
package format

import (
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/canalproto"
	"binrelay/shared/format/column"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/maxwell"
	"binrelay/shared/format/message"
)

// PipelineHeader is the Kafka header that names the pipeline that wrote a
// message. It follows SeqHeader. Messages of the first release lack it.
const PipelineHeader = "binrelay.pipeline"

// Stamp is what a message says of its change besides the data.
type Stamp = message.Stamp

// Meter learns the size of a message without building it.
type Meter = message.Meter

// Table writes the rows of one table under one definition.
type Table interface {
	// AppendKey appends a row's Kafka key, or nothing if it has none.
	AppendKey(dst []byte, row *change.RowChange) []byte
	// AppendRows appends the message for rows of one kind. Only Canal's formats take several.
	AppendRows(dst []byte, stamp *Stamp, rows []change.RowChange) []byte
}

// Format is one layout, with its options.
type Format struct {
	// NewTable prepares a table that has a definition.
	NewTable func(change.Table) (Table, error)
	// Tells reports whether there is a message for this kind of DDL. Only then are the next two called.
	Tells              func(change.Kind) bool
	AppendStatementKey func(dst []byte, subject change.TableName, seq uint64) []byte
	AppendStatement    func(dst []byte, stamp *Stamp, statement change.Statement) []byte

	// Tombstones says that a delete is followed by its key without a value.
	Tombstones bool
	// NewKeyHeader and OldKeyHeader, if set, say that an update of the Kafka key
	// is a delete and an insert, and name the headers that hold each other's key.
	NewKeyHeader, OldKeyHeader string

	// lossy tells the columns of which some value does not read back.
	lossy func(change.Column) bool
}

// New gives the format that the settings name.
func New(settings config.Messages) Format {
	f := Format{
		Tells:              func(change.Kind) bool { return settings.SendsDDL() },
		AppendStatementKey: canal.AppendStatementKey, AppendStatement: canal.AppendStatement,
		lossy: func(c change.Column) bool { return settings.Values == config.TypedValues && column.HasEmptyLabel(c) },
	}
	switch settings.Format {
	case config.Maxwell:
		f.NewTable = func(t change.Table) (Table, error) { return maxwell.NewTable(t.Name, t.Definition, settings.Maxwell) }
		f.Tells = func(kind change.Kind) bool { return settings.SendsDDL() && maxwell.Tells(kind) }
		f.AppendStatementKey = func(dst []byte, _ change.TableName, _ uint64) []byte { return maxwell.AppendStatementKey(dst) }
		f.AppendStatement, f.lossy = maxwell.AppendStatement, maxwell.Lossy
	case config.Debezium:
		f.NewTable = func(t change.Table) (Table, error) {
			return debezium.NewTable(t.Name, t.Definition, t.Placement.Key, settings.Debezium)
		}
		f.Tombstones, f.lossy = !settings.Debezium.OmitTombstones, settings.Debezium.Lossy
		f.NewKeyHeader, f.OldKeyHeader = debezium.NewKeyHeader, debezium.OldKeyHeader
	case config.CanalProtobuf:
		f.NewTable = func(t change.Table) (Table, error) { return canalproto.NewTable(t.Name, t.Definition) }
		f.AppendStatement = canalproto.AppendStatement
	default:
		f.NewTable = func(t change.Table) (Table, error) {
			return canal.NewTable(t.Name, t.Definition, nil, settings.Values == config.TypedValues)
		}
	}
	return f
}
