package message

import (
	"context"
	"errors"

	"binrelay/shared/change"
	"binrelay/shared/format/connect"
)

// Format is one layout of messages, with its options applied. The rest of
// binrelay asks these fields, and never a format's name.
type Format struct {
	// NewTable makes the writer for a table that has a definition. It does no I/O, and its error stops the pipeline.
	NewTable func(change.Table) (Table, error)
	// Prepare, if set, is called before a writer's first row, for work such as registering
	// a schema. Its error is transient unless it comes from fault.Permanentf.
	Prepare func(context.Context, Table) error
	// Subjects is set in a format with a registry. It names the subjects that a writer has, or would get, and registers nothing.
	Subjects func(context.Context, Table) ([]string, error)
	// NewFrame is set in a format with schemas. Call it through Frame.
	NewFrame func(ctx context.Context, topic string, isKey bool, schema connect.Schema) (Frame, error)
	// Tells reports whether there is a message for this kind of DDL. Only then are the next two called.
	Tells              func(change.Kind) bool
	AppendStatementKey func(dst []byte, subject change.TableName, seq uint64) []byte
	AppendStatement    func(dst []byte, stamp *Stamp, statement change.Statement) []byte

	// Recognizes reports whether a message is in this format. Only then is Read called.
	Recognizes func(Encoded) bool
	Read       func(Encoded) (*Message, error)
	// ReadKey, if set, returns the delete that a tombstone stands for, or nil if its key is not in this format.
	ReadKey func(key []byte) *Message
	// Fetch, if set, gets what Read will need from a registry. It returns only transient errors, and leaves the others to Read.
	Fetch func(context.Context, Encoded) error
	// Lossy reports whether some value of the column reads back as another.
	Lossy func(change.Column) bool
	// Twin is set with Fetch. It is a format that alters the same values, and needs no registry.
	Twin *Format

	// Hash names the partitioning that a new pin records.
	Hash string
	// Tombstones says that a delete is followed by its key without a value.
	Tombstones bool
	// NewKeyHeader and OldKeyHeader, if set, say that an update of the message key
	// is a delete and an insert, and name the headers that hold each other's key.
	NewKeyHeader, OldKeyHeader string
	// BareKeys says that a message key names neither the database nor the table.
	BareKeys bool
	// Packs says that a message can hold several rows, and OnlyStrings that messages.values: typed is refused.
	Packs, OnlyStrings bool
	// Labels says that ENUM and SET are written as their labels, whatever messages.values says.
	Labels bool
	// Events says that a message tells its place in the binlog and its transaction.
	Events bool
	// Shapes says that a DDL message describes the table before and after the statement.
	Shapes bool
	// Journals says that the catalog keeps the DDL, for which the topics have no message.
	Journals bool
	// Zone is the time zone of TIMESTAMP values.
	Zone Zone
	// Unappliable, if set, says what the messages lack that binrelay apply needs.
	Unappliable string
}

// Table writes the rows of one table under one definition.
type Table interface {
	// AppendKey appends a row's message key, or nothing if it has none.
	AppendKey(dst []byte, row *change.RowChange) []byte
	// AppendRows appends the message for rows of one kind. Only a format that Packs gets several.
	AppendRows(dst []byte, stamp *Stamp, rows []change.RowChange) []byte
}

// Described is a Table of a format with schemas.
type Described interface {
	// AppendPlainKey appends a row's key as JSON without a schema, for headers, notices and errors.
	AppendPlainKey(dst []byte, row *change.RowChange) []byte
	// AppendDates appends the value of DatesHeader, or nothing if the row's message needs none.
	AppendDates(dst []byte, kind change.Kind, row *change.RowChange) []byte
}

// DatesHeader has the dates that are on no calendar, such as 0000-00-00, and so are null in a message with a schema.
const DatesHeader = "binrelay.dates"

// Frame appends a key or value, which is given as plain JSON, as the format writes it.
type Frame func(dst, payload []byte) []byte

// Frame prepares the keys or the values of a topic whose messages are no rows. Its error is as that of Prepare.
func (f *Format) Frame(ctx context.Context, topic string, isKey bool, schema connect.Schema) (Frame, error) {
	if f.NewFrame == nil {
		return func(dst, payload []byte) []byte { return append(dst, payload...) }, nil
	}
	return f.NewFrame(ctx, topic, isKey, schema)
}

// ErrNoSchema says that a message may well be ours, but cannot be read without a schema from the registry.
var ErrNoSchema = errors.New("its schema cannot be had")

// Encoded is a message that is to be read back.
type Encoded struct {
	Key, Value []byte
	// Dates is the header DatesHeader.
	Dates []byte
	// Fields are the value's members. They are nil unless it is a JSON object.
	Fields []Field
}

// Zone says in which time zone a format writes TIMESTAMP values.
type Zone uint8

// The zones. mysql.time_zone overrules the first two.
const (
	ServerZone Zone = iota
	UTCByDefault
	AlwaysUTC
)
