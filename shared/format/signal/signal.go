// Package signal writes the messages that are about the changes: the ends of transactions, heartbeats, schema changes
// and the ends of snapshots. They are the same under every messages.format, mostly in Debezium's layout, and are written here as plain JSON.
package signal

import (
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/format/jsontext"
)

// Header marks a message as one of this package's, and has the value true.
const Header = "binrelay.signal"

// AppendTransactionKey appends the key of a BEGIN or an END.
func AppendTransactionKey(dst []byte, t *change.OpenTransaction) []byte {
	return append(jsontext.AppendString(append(dst, `{"id":`...), t.ID), '}')
}

// AppendBegin appends the value that goes before a transaction's first row.
func AppendBegin(dst []byte, t *change.OpenTransaction) []byte {
	dst = jsontext.AppendString(append(dst, `{"status":"BEGIN","id":`...), t.ID)
	return appendCommitted(append(dst, `,"event_count":null,"data_collections":null`...), t)
}

// AppendEnd appends the value that counts a transaction's rows.
func AppendEnd(dst []byte, t *change.OpenTransaction) []byte {
	dst = jsontext.AppendString(append(dst, `{"status":"END","id":`...), t.ID)
	dst = append(strconv.AppendUint(append(dst, `,"event_count":`...), t.Rows(), 10), `,"data_collections":[`...)
	for i, table := range t.Tables {
		dst = append(jsontext.AppendComma(dst, i), `{"data_collection":`...)
		dst = jsontext.AppendString(dst, table.String())
		dst = append(strconv.AppendUint(append(dst, `,"event_count":`...), table.Rows, 10), '}')
	}
	return appendCommitted(append(dst, ']'), t)
}

func appendCommitted(dst []byte, t *change.OpenTransaction) []byte {
	return append(strconv.AppendInt(append(dst, `,"ts_ms":`...), t.Committed*1000, 10), '}')
}

// AppendHeartbeatKey appends the key that all heartbeats of a pipeline share.
func AppendHeartbeatKey(dst []byte, server string) []byte {
	return append(jsontext.AppendString(append(dst, `{"serverName":`...), server), '}')
}

// AppendHeartbeat appends a heartbeat's value. Seq is the last sequence number that it vouches for.
func AppendHeartbeat(dst []byte, h *change.Heartbeat, seq uint64) []byte {
	dst = strconv.AppendInt(append(dst, `{"ts_ms":`...), h.Time, 10)
	dst = jsontext.AppendString(append(dst, `,"file":`...), h.File)
	dst = strconv.AppendUint(append(dst, `,"pos":`...), h.Offset, 10)
	dst = jsontext.AppendStringOrNull(append(dst, `,"gtids":`...), h.GTIDs)
	return append(strconv.AppendUint(append(dst, `,"seq":`...), seq, 10), '}')
}
