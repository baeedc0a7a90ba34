package maxwell

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
)

// Table encodes the rows of one table under one definition. It is safe for concurrent use.
type Table struct {
	columns []field
	// primary indexes the key's columns in key order, and keyMembers has their names as the key writes them.
	primary                  []int
	keyMembers               [][]byte
	arrayKey, plainSnapshots bool

	position, gtid, serverID, threadID, primaryKey bool
	// names is the two first members of a message.
	names, keyHead, primaryKeyColumns []byte
}

// NewTable prepares a table.
func NewTable(name change.TableName, definition *change.Definition, options Options) (*Table, error) {
	has := func(extra Extra) bool { return slices.Contains(options.Include, extra) }
	primary, err := column.Indexes(definition, definition.PrimaryKey)
	if err != nil {
		return nil, err
	}
	t := &Table{
		primary: primary, arrayKey: options.Key == arrayKey, plainSnapshots: options.PlainSnapshots,
		position: has("position"), gtid: has("gtid"),
		serverID: has("server_id"), threadID: has("thread_id"), primaryKey: has("primary_key"),
	}
	database, table := jsontext.AppendString(nil, name.Database), jsontext.AppendString(nil, name.Table)
	t.names = slices.Concat([]byte(`{"database":`), database, []byte(`,"table":`), table)
	prefix := "pk."
	t.keyHead = t.names
	if t.arrayKey {
		prefix, t.keyHead = "", slices.Concat([]byte("["), database, []byte(","), table, []byte(",["))
	}
	t.keyHead = jsontext.AsJackson(slices.Clone(t.keyHead), 0)
	for _, source := range definition.Columns {
		t.columns = append(t.columns, newField(source))
	}
	listed := []byte(`,"primary_key_columns":[`)
	for n, i := range primary {
		t.keyMembers = append(t.keyMembers, append(jsontext.AppendString(nil, prefix+strings.ToLower(t.columns[i].Name)), ':'))
		listed = jsontext.AppendString(jsontext.AppendComma(listed, n), t.columns[i].Name)
	}
	if has("primary_key_columns") {
		t.primaryKeyColumns = slices.Concat(listed, []byte("]"))
	}
	return t, nil
}

// AppendKey appends a row's Kafka key. Without a primary key it is unique, so that compaction keeps the row.
func (t *Table) AppendKey(dst []byte, row *change.RowChange) []byte {
	return jsontext.AsJackson(t.appendKey(dst, row), len(dst)+len(t.keyHead))
}

func (t *Table) appendKey(dst []byte, row *change.RowChange) []byte {
	dst = append(dst, t.keyHead...)
	if t.arrayKey {
		for n, i := range t.primary {
			dst = append(append(jsontext.AppendComma(dst, n), '{'), t.keyMembers[n]...)
			dst = append(t.appendCell(dst, row, i), '}')
		}
		return append(dst, "]]"...)
	}
	if len(t.primary) == 0 {
		dst = append(appendUUID(append(dst, `,"_uuid":"`...)), '"')
	}
	for n, i := range t.primary {
		dst = t.appendCell(append(append(dst, ','), t.keyMembers[n]...), row, i)
	}
	return append(dst, '}')
}

func appendUUID(dst []byte) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], rand.Uint64()&^0xf000|0x4000) // version 4
	binary.BigEndian.PutUint64(id[8:], rand.Uint64()>>2|1<<63)
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

const snapshotType = "bootstrap-insert"

var rowTypes = [...]string{change.Insert: "insert", change.Update: "update", change.Delete: "delete"}

// AppendRows appends the message for a row. The format holds no more than one.
func (t *Table) AppendRows(dst []byte, stamp *message.Stamp, rows []change.RowChange) []byte {
	row, kind := &rows[0], rowTypes[stamp.Kind]
	isRead := stamp.Snapshot && stamp.Kind == change.Insert
	if isRead && !t.plainSnapshots {
		kind = snapshotType
	}
	dst = append(append(append(dst, t.names...), `,"type":"`...), kind...)
	dst = strconv.AppendInt(append(dst, `","ts":`...), stamp.Logged, 10)
	if isRead && t.plainSnapshots {
		dst = append(dst, `,"snapshot":true`...)
	}
	if stamp.Event.File != "" {
		dst = t.appendOrigin(dst, stamp)
	}
	if t.primaryKey {
		dst = append(dst, `,"primary_key":[`...)
		for n, i := range t.primary {
			dst = t.appendCell(jsontext.AppendComma(dst, n), row, i)
		}
		dst = append(dst, ']')
	}
	dst = append(append(dst, t.primaryKeyColumns...), `,"data":{`...)
	start := len(dst)
	for i := range t.columns {
		if text, state := row.At(i); state != change.Absent {
			c := &t.columns[i]
			if stamp.Meter != nil {
				text = c.head(text, stamp.Meter)
			}
			dst = c.appendValue(c.AppendMember(dst, len(dst) > start), text, state)
		}
	}
	if stamp.Kind == change.Update {
		dst = t.appendOld(dst, row, stamp.Meter)
	}
	return append(dst, "}}"...)
}

func (t *Table) appendOrigin(dst []byte, stamp *message.Stamp) []byte {
	event := &stamp.Event
	if event.XID != 0 {
		dst = strconv.AppendUint(append(dst, `,"xid":`...), event.XID, 10)
	}
	if stamp.Commit {
		dst = append(dst, `,"commit":true`...)
	} else {
		dst = strconv.AppendUint(append(dst, `,"xoffset":`...), event.Preceding+stamp.Row, 10)
	}
	if t.position {
		dst = jsontext.AppendEscaped(append(dst, `,"position":"`...), []byte(event.File))
		dst = append(strconv.AppendUint(append(dst, ':'), event.Offset, 10), '"')
	}
	if t.gtid {
		dst = jsontext.AppendStringOrNull(append(dst, `,"gtid":`...), event.GTID)
	}
	if t.serverID {
		dst = strconv.AppendUint(append(dst, `,"server_id":`...), uint64(event.ServerID), 10)
	}
	if t.threadID && event.ThreadID != 0 {
		dst = strconv.AppendUint(append(dst, `,"thread_id":`...), uint64(event.ThreadID), 10)
	}
	return dst
}

// appendOld closes data and opens old, even if nothing changed: Flink fails on an update without it.
func (t *Table) appendOld(dst []byte, row *change.RowChange, meter *message.Meter) []byte {
	dst = append(dst, `},"old":{`...)
	start := len(dst)
	for i := range t.columns {
		if row.Changed(i) {
			c := &t.columns[i]
			text, state := row.Before.At(i)
			if meter != nil {
				text = c.head(text, meter)
			}
			dst = c.appendValue(c.AppendMember(dst, len(dst) > start), text, state)
		}
	}
	return dst
}

func (t *Table) appendCell(dst []byte, row *change.RowChange, i int) []byte {
	text, state := row.At(i)
	return t.columns[i].appendValue(dst, text, state)
}
