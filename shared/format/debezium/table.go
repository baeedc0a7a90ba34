package debezium

import (
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// Table encodes the rows of one table under one definition. It is safe for concurrent use.
type Table struct {
	key
	source
	columns      []field
	options      Options
	keyIsPrimary bool
}

// source has the parts of a message's source block that all rows of a table share.
type source struct{ head, database, table []byte }

func newSource(name change.TableName, options Options) source {
	return source{
		head:     jsontext.AppendString([]byte(`{"version":"binrelay","connector":"mysql","name":`), options.sourceName()),
		database: append(jsontext.AppendString([]byte(`,"db":`), name.Database), `,"sequence":null`...),
		table:    jsontext.AppendStringOrNull([]byte(`,"table":`), name.Table),
	}
}

// AppendSource appends the source block of a statement. The name has no table if the statement is about a database.
func AppendSource(dst []byte, name change.TableName, options Options, stamp *message.Stamp) []byte {
	s := newSource(name, options)
	return endSource(s.appendEvent(dst, stamp), stamp)
}

// NewTable prepares a table. Without a primary key, the columns that choose its partition are its Kafka key.
func NewTable(name change.TableName, definition *change.Definition, partitionKey []string, options Options) (*Table, error) {
	names := definition.PrimaryKey
	if len(names) == 0 {
		names = partitionKey
	}
	k, err := newKey(definition, names, options)
	if err != nil {
		return nil, err
	}
	t := &Table{key: k, source: newSource(name, options), options: options, keyIsPrimary: len(definition.PrimaryKey) > 0}
	for _, c := range definition.Columns {
		t.columns = append(t.columns, newField(c, options))
	}
	return t, nil
}

const snapshotOp = "r"

var ops = [...]string{change.Insert: "c", change.Update: "u", change.Delete: "d"}

// AppendRows appends the message for a row. The format holds no more than one.
func (t *Table) AppendRows(dst []byte, stamp *message.Stamp, rows []change.RowChange) []byte {
	row := &rows[0]
	switch stamp.Kind {
	case change.Delete:
		dst = append(t.appendImage(append(dst, `{"before":`...), row, stamp.Meter), `,"after":null`...)
	case change.Update:
		dst = t.appendImage(append(dst, `{"before":`...), &change.RowChange{Row: row.Before}, stamp.Meter)
		dst = t.appendImage(append(dst, `,"after":`...), row, stamp.Meter)
	default:
		dst = t.appendImage(append(dst, `{"before":null,"after":`...), row, stamp.Meter)
	}
	op := ops[stamp.Kind]
	if stamp.Snapshot && stamp.Kind == change.Insert {
		op = snapshotOp
	}
	dst = stamp.Alike.Append(dst, 0, func(dst []byte) []byte { return t.appendEvent(append(dst, `,"source":`...), stamp) })
	dst = append(append(appendTransaction(endSource(dst, stamp), &stamp.Transaction), `,"op":"`...), op...)
	return stamp.Alike.Append(dst, 1, func(dst []byte) []byte {
		dst = append(dst, `","ts_ms":`...)
		start := len(dst)
		dst = strconv.AppendInt(dst, stamp.Built, 10)
		return append(appendFinerTimes(dst, dst[start:]), '}')
	})
}

func (t *Table) appendImage(dst []byte, row *change.RowChange, meter *message.Meter) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for i := range t.columns {
		if text, state := row.At(i); state != change.Absent {
			c := &t.columns[i]
			if meter != nil {
				text = c.head(text, meter)
			}
			dst = c.appendValue(c.AppendMember(dst, len(dst) > start), text, state)
		}
	}
	return append(dst, '}')
}

// appendEvent begins the source block, with what all rows of an event share.
func (s *source) appendEvent(dst []byte, stamp *message.Stamp) []byte {
	event := &stamp.Event
	dst = append(append(dst, s.head...), `,"ts_ms":`...)
	start := len(dst)
	dst = strconv.AppendInt(dst, stamp.Logged*1000, 10)
	millis := dst[start:]
	dst = append(strconv.AppendBool(append(dst, `,"snapshot":"`...), stamp.Snapshot), '"')
	dst = append(appendFinerTimes(append(dst, s.database...), millis), s.table...)
	dst = strconv.AppendUint(append(dst, `,"server_id":`...), uint64(event.ServerID), 10)
	dst = jsontext.AppendStringOrNull(append(dst, `,"gtid":`...), event.GTID)
	dst = jsontext.AppendString(append(dst, `,"file":`...), event.File)
	return strconv.AppendUint(append(dst, `,"pos":`...), event.Offset, 10)
}

func endSource(dst []byte, stamp *message.Stamp) []byte {
	event := &stamp.Event
	dst = strconv.AppendUint(append(dst, `,"row":`...), stamp.Row, 10)
	if event.ThreadID == 0 {
		return append(dst, `,"thread":null,"query":null}`...)
	}
	dst = strconv.AppendUint(append(dst, `,"thread":`...), uint64(event.ThreadID), 10)
	return append(dst, `,"query":null}`...)
}

func appendTransaction(dst []byte, t *message.Transaction) []byte {
	if t.ID == "" {
		return append(dst, `,"transaction":null`...)
	}
	dst = jsontext.AppendString(append(dst, `,"transaction":{"id":`...), t.ID)
	dst = strconv.AppendUint(append(dst, `,"total_order":`...), t.Order, 10)
	return append(strconv.AppendUint(append(dst, `,"data_collection_order":`...), t.TableOrder, 10), '}')
}

func appendFinerTimes(dst, millis []byte) []byte {
	if string(millis) == "0" {
		return append(dst, `,"ts_us":0,"ts_ns":0`...)
	}
	dst = append(append(dst, `,"ts_us":`...), millis...)
	dst = append(append(dst, `000,"ts_ns":`...), millis...)
	return append(dst, "000000"...)
}
