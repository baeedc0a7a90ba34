package canalproto

import (
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// AppendStatement appends the packet for DDL.
func AppendStatement(dst []byte, stamp *message.Stamp, statement change.Statement) []byte {
	dst, starts := beginPacket(dst, stamp, statement.Subject, 0)
	dst = appendString(appendString(dst, changeSQL, statement.SQL), changeDatabase, statement.Subject.Database)
	return endPacket(dst, starts)
}

// beginPacket writes all that goes before the rows or the statement, and leaves three fields open.
func beginPacket(dst []byte, stamp *message.Stamp, name change.TableName, rows int) (_ []byte, starts [3]int) {
	dst = appendNumber(appendNumber(dst, packetVersion, 1), packetType, messagesPacket)
	dst, starts[2] = begin(dst, packetBody)
	dst, starts[1] = begin(dst, messagesEntry)
	dst = appendNumber(appendHeader(dst, stamp, name, rows), entryType, rowDataEntry)
	dst, starts[0] = begin(dst, entryValue)
	dst = appendNumber(dst, changeEventType, eventTypes[stamp.Kind])
	return appendNumber(dst, changeIsDDL, protowire.EncodeBool(stamp.Kind.IsDDL())), starts
}

func endPacket(dst []byte, starts [3]int) []byte {
	for _, start := range starts {
		dst = end(dst, start)
	}
	return dst
}

func appendHeader(dst []byte, stamp *message.Stamp, name change.TableName, rows int) []byte {
	event := &stamp.Event
	dst, start := begin(dst, entryHeader)
	dst = appendString(appendNumber(dst, headerVersion, 1), headerFile, event.File)
	dst = appendNumber(appendNumber(dst, headerOffset, event.Offset), headerServer, uint64(event.ServerID))
	dst = appendNumber(appendString(dst, headerEncoding, "UTF-8"), headerTime, uint64(stamp.Logged*1000))
	dst = appendString(appendNumber(dst, headerSource, mysqlSource), headerDatabase, name.Database)
	dst = appendNumber(appendString(dst, headerTable, name.Table), headerLength, event.Length)
	dst = appendNumber(dst, headerEventType, eventTypes[stamp.Kind])
	if rows > 0 {
		var digits [20]byte
		dst = appendProp(dst, "rowsCount", strconv.AppendInt(digits[:0], int64(rows), 10))
	}
	if stamp.Snapshot {
		dst = appendProp(dst, snapshotProp, []byte("true"))
	}
	if stamp.GTIDs != "" {
		dst = appendString(dst, headerGTID, stamp.GTIDs)
	}
	return end(dst, start)
}

func appendProp(dst []byte, key string, value []byte) []byte {
	dst, start := begin(dst, headerProps)
	dst = protowire.AppendTag(appendString(dst, pairKey, key), pairValue, protowire.BytesType)
	return end(protowire.AppendBytes(dst, value), start)
}
