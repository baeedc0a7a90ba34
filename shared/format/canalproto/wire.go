// Package canalproto writes and reads the protobuf packets that Canal sends
// with flatMessage=false. Its keys and its partitioning are package canal's.
package canalproto

import (
	"google.golang.org/protobuf/encoding/protowire"

	"binrelay/shared/change"
)

// The fields of Canal's messages, each under its message's name.
const (
	packetVersion, packetType, packetBody = 2, 3, 5
	messagesEntry                         = 2
	entryHeader, entryType, entryValue    = 1, 2, 3
	pairKey, pairValue                    = 1, 2
	rowBefore, rowAfter                   = 1, 2

	headerVersion, headerFile, headerOffset, headerServer, headerEncoding = 1, 2, 3, 4, 5
	headerTime, headerSource, headerDatabase, headerTable                 = 6, 7, 8, 9
	headerLength, headerEventType, headerProps, headerGTID                = 10, 11, 12, 13

	changeEventType, changeIsDDL, changeSQL, changeRows, changeDatabase = 2, 10, 11, 12, 14

	columnIndex, columnSQLType, columnName, columnIsKey       = 1, 2, 3, 4
	columnUpdated, columnIsNull, columnValue, columnMySQLType = 5, 6, 8, 10
)

// The values of their enumerations.
const messagesPacket, rowDataEntry, mysqlSource = 7, 2, 2

var eventTypes = [...]uint64{
	change.Insert: 1, change.Update: 2, change.Delete: 3, change.CreateTable: 4, change.AlterTable: 5, change.DropTable: 6,
	change.DropDatabase: 7, change.TruncateTable: 8, change.RenameTable: 9, change.CreateIndex: 10, change.DropIndex: 11,
}

// snapshotProp is the key of the header property that marks snapshot rows.
const snapshotProp = "snapshot"

func appendNumber(dst []byte, field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), n)
}

func appendString(dst []byte, field protowire.Number, text string) []byte {
	return protowire.AppendString(protowire.AppendTag(dst, field, protowire.BytesType), text)
}

// begin starts a field whose length is not yet known. The caller appends its content, and passes start to end.
func begin(dst []byte, field protowire.Number) (_ []byte, start int) {
	dst = append(protowire.AppendTag(dst, field, protowire.BytesType), 0)
	return dst, len(dst)
}

func end(dst []byte, start int) []byte {
	length := uint64(len(dst) - start)
	if extra := protowire.SizeVarint(length) - 1; extra > 0 {
		dst = append(dst, make([]byte, extra)...)
		copy(dst[start+extra:], dst[start:])
	}
	protowire.AppendVarint(dst[:start-1], length)
	return dst
}
