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
	columns                     []field
	sourceHead, database, table []byte
	options                     Options
	keyIsPrimary                bool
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
	t := &Table{
		key: k, options: options, keyIsPrimary: len(definition.PrimaryKey) > 0,
		sourceHead: jsontext.AppendString([]byte(`,"source":{"version":"binrelay","connector":"mysql","name":`), options.sourceName()),
		database:   append(jsontext.AppendString([]byte(`,"db":`), name.Database), `,"sequence":null`...),
		table:      jsontext.AppendString([]byte(`,"table":`), name.Table),
	}
	for _, source := range definition.Columns {
		t.columns = append(t.columns, newField(source, options))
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
	if stamp.Snapshot {
		op = snapshotOp
	}
	dst = append(append(t.appendSource(dst, stamp), `,"transaction":null,"op":"`...), op...)
	dst = append(dst, `","ts_ms":`...)
	start := len(dst)
	dst = strconv.AppendInt(dst, stamp.Built, 10)
	return append(appendFinerTimes(dst, dst[start:]), '}')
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

func (t *Table) appendSource(dst []byte, stamp *message.Stamp) []byte {
	event := &stamp.Event
	dst = append(append(dst, t.sourceHead...), `,"ts_ms":`...)
	start := len(dst)
	dst = strconv.AppendInt(dst, stamp.Logged*1000, 10)
	millis := dst[start:]
	dst = append(strconv.AppendBool(append(dst, `,"snapshot":"`...), stamp.Snapshot), '"')
	dst = append(appendFinerTimes(append(dst, t.database...), millis), t.table...)
	dst = strconv.AppendUint(append(dst, `,"server_id":`...), uint64(event.ServerID), 10)
	dst = jsontext.AppendStringOrNull(append(dst, `,"gtid":`...), event.GTID)
	dst = jsontext.AppendString(append(dst, `,"file":`...), event.File)
	dst = strconv.AppendUint(append(dst, `,"pos":`...), event.Offset, 10)
	dst = strconv.AppendUint(append(dst, `,"row":`...), stamp.Row, 10)
	if event.ThreadID == 0 {
		return append(dst, `,"thread":null,"query":null}`...)
	}
	dst = strconv.AppendUint(append(dst, `,"thread":`...), uint64(event.ThreadID), 10)
	return append(dst, `,"query":null}`...)
}

func appendFinerTimes(dst, millis []byte) []byte {
	if string(millis) == "0" {
		return append(dst, `,"ts_us":0,"ts_ns":0`...)
	}
	dst = append(append(dst, `,"ts_us":`...), millis...)
	dst = append(append(dst, `000,"ts_ns":`...), millis...)
	return append(dst, "000000"...)
}
