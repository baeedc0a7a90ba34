// Package message is what the formats have in common: what goes into a message
// beside its rows, and what comes out of one that is read.
package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
)

// Message is one of our own that was read back.
type Message struct {
	// Kind is 0 for a tombstone.
	Kind  change.Kind
	Table change.TableName
	// Seq is the header binrelay.seq, or 0 without one. Packed rows share it.
	Seq uint64
	// Time is when the source logged the change, in seconds since the epoch.
	Time                int64
	Snapshot, Tombstone bool
	// Unscaled says that the message does not tell the scale of its decimals and times.
	Unscaled bool
	// SQL is the text of DDL.
	SQL string
	// PrimaryKey is empty if the table has none, or the message does not tell.
	PrimaryKey []string
	// Types is a JSON object with each column's MySQL type, if the format tells them.
	Types gjson.Result
	Rows  []Row
	// Unspell is the format's way back from a value to its cell.
	Unspell Unspell
	// Erased is the delete that a tombstone stands for, if its key can be read.
	Erased *Message
}

// Erasing makes the Erased of a tombstone: a delete whose row has only the key's columns. It returns nil if there are none.
func Erasing(table change.TableName, key []Field, unspell Unspell) *Message {
	if len(key) == 0 {
		return nil
	}
	m := &Message{Kind: change.Delete, Table: table, Tombstone: true, Rows: []Row{{Data: key}}, Unspell: unspell}
	m.PrimaryKey = m.Columns()
	return m
}

// Unspell appends the cell for a value that is not null.
type Unspell func(dst []byte, column *change.Column, value gjson.Result) ([]byte, error)

// Row is a row as its message writes it. Old has the earlier values of what an update changed.
type Row struct{ Data, Old []Field }

// Field is a column's value.
type Field struct {
	Name  string
	Value gjson.Result
}

// Fields lists an object's members, and nothing of any other value.
func Fields(object gjson.Result) []Field {
	if !object.IsObject() {
		return nil
	}
	fields := make([]Field, 0, min(16, len(object.Raw)/8))
	object.ForEach(func(name, value gjson.Result) bool {
		fields = append(fields, Field{name.Str, value})
		return true
	})
	return fields
}

// Find returns the named field's value, which does not exist if there is no such field.
// It looks at the index hint first.
func Find(fields []Field, name string, hint int) gjson.Result {
	if hint < len(fields) && fields[hint].Name == name {
		return fields[hint].Value
	}
	if i := slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return fields[i].Value
	}
	return gjson.Result{}
}

// Updated makes an update's row from its two whole images.
func Updated(before, after []Field) Row {
	row := Row{Data: after}
	for i, field := range before {
		if Find(after, field.Name, i).Raw != field.Value.Raw {
			row.Old = append(row.Old, field)
		}
	}
	return row
}

// Columns names the columns that the first row holds.
func (m *Message) Columns() (names []string) {
	if len(m.Rows) > 0 {
		for _, field := range m.Rows[0].Data {
			names = append(names, field.Name)
		}
	}
	return names
}

// Images writes the rows as a source does, with a cell for each of the
// definition's columns. One that the message lacks is absent.
func (m *Message) Images(definition *change.Definition) ([]change.RowChange, error) {
	cells := &change.Cells{}
	images := make([]change.RowChange, len(m.Rows))
	for i, row := range m.Rows {
		var err error
		if images[i].Row, err = m.image(cells, definition, nil, row.Data); err == nil && m.Kind == change.Update {
			images[i].Before, err = m.image(cells, definition, row.Old, row.Data)
		}
		if err != nil {
			return nil, err
		}
	}
	return images, nil
}

func (m *Message) image(cells *change.Cells, definition *change.Definition, first, then []Field) (change.Row, error) {
	row := cells.Row(cells.Len())
	for i := range definition.Columns {
		column := &definition.Columns[i]
		value := Find(first, column.Name, i)
		if !value.Exists() {
			value = Find(then, column.Name, i)
		}
		switch {
		case !value.Exists():
			cells.Close(change.Absent)
		case value.Type == gjson.Null:
			cells.Close(change.Null)
		default:
			var err error
			if cells.Text, err = m.Unspell(cells.Text, column, value); err != nil {
				return row, fmt.Errorf("column %q (%s) of table %q %w", column.Name, column.FullType, m.Table, err)
			}
			cells.Close(change.Present)
		}
	}
	return row, nil
}

// Stamp is what a message says of its change besides the data.
type Stamp struct {
	Kind change.Kind
	// Logged is the event's time in seconds, Built the message's in milliseconds.
	Logged, Built int64
	GTIDs         string
	Batch, Seq    uint64
	// Snapshot marks a row that was read from its table, and Commit the last message of a transaction.
	Snapshot, Commit bool
	// Event is zero where the source gave none. Row counts the rows before this one in it.
	Event change.Event
	Row   uint64
	// Transaction is zero unless the row is numbered within its transaction.
	Transaction Transaction
	// Meter, if set, says that the message is only measured.
	Meter *Meter
	// Alike, if set, saves writing the same text for each row of an event.
	Alike *Alike
}

// Transaction places a row in its transaction: among all rows, and among those of its table. Both count from 1.
type Transaction struct {
	ID                string
	Order, TableOrder uint64
}

// Meter learns the size of a message without building it. A format writes only the
// head of each long value, and adds to Omitted what the rest would take.
type Meter struct{ Omitted int }

// HeadBytes is how much of a long value is written under a Meter.
const HeadBytes = 256

// Shorten returns the head of a value, and counts the rest by the format's own measure.
// The rest is a multiple of 3 bytes, so that base64 needs no padding for it.
func (m *Meter) Shorten(text []byte, size func([]byte) int) []byte {
	head := len(text) - max(0, len(text)-HeadBytes)/3*3
	m.Omitted += size(text[head:])
	return text[:head]
}
