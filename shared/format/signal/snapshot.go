package signal

import (
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/format/jsontext"
)

// SnapshotEnd says that a table's snapshot sends no more rows.
type SnapshotEnd struct {
	Table change.TableName
	// Status is done, failed or cancelled. Partial says that a condition has chosen the rows.
	Status  string
	Partial bool
	// Asked and Built are in milliseconds since the epoch.
	Asked, Built int64
	// Seq is no lower than the sequence number of any of the rows.
	Seq uint64
}

// SnapshotSchemas describe a SnapshotEnd.
func SnapshotSchemas() Schemas {
	return Schemas{
		Key: record("binrelay.SnapshotKey", text.Field("database"), text.Field("table")),
		Value: record("binrelay.SnapshotValue", text.Field("database"), text.Field("table"), text.Field("status"), flag.Field("partial"),
			long.Field("asked_ms"), long.Field("ts_ms"), long.Field("seq")),
	}
}

func (s *SnapshotEnd) appendTable(dst []byte) []byte {
	dst = jsontext.AppendString(append(dst, `{"database":`...), s.Table.Database)
	return jsontext.AppendString(append(dst, `,"table":`...), s.Table.Table)
}

// AppendKey appends the message's key.
func (s *SnapshotEnd) AppendKey(dst []byte) []byte { return append(s.appendTable(dst), '}') }

// AppendValue appends the message's value.
func (s *SnapshotEnd) AppendValue(dst []byte) []byte {
	dst = jsontext.AppendString(append(s.appendTable(dst), `,"status":`...), s.Status)
	dst = strconv.AppendBool(append(dst, `,"partial":`...), s.Partial)
	dst = strconv.AppendInt(append(dst, `,"asked_ms":`...), s.Asked, 10)
	dst = strconv.AppendInt(append(dst, `,"ts_ms":`...), s.Built, 10)
	return append(strconv.AppendUint(append(dst, `,"seq":`...), s.Seq, 10), '}')
}
