package schema

import (
	"bytes"
	"encoding/binary"

	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/charset"
)

// status is what a query event's status variables say about its text.
type status struct {
	mode scan.Mode
	// A character set is empty if its collation is not known.
	clientCharset, connectionCharset, serverCharset string
	// databaseCharset is logged only if the session has set it. hasDatabaseCharset says so.
	databaseCharset    string
	hasDatabaseCharset bool
	// logged says that there are variables, and listsDatabases that one lists the databases written to.
	logged, listsDatabases bool
	// hasXID says that the server changed its dictionary, which proves that IF
	// NOT EXISTS found nothing. Its absence proves nothing.
	hasXID bool
	// undecidedAlter marks the start or the rollback of a two-phase ALTER.
	undecidedAlter bool
}

// The codes of status variables. Those from 128 are MariaDB's.
const (
	varSQLMode          = 1
	varCatalog          = 2
	varCharsets         = 4
	varTimeZone         = 5
	varCatalogNZ        = 6
	varDatabaseCharset  = 8
	varInvoker          = 11
	varUpdatedDatabases = 12
	varDDLXID           = 17
	varMariaDBXID       = 129
	varGTIDFlags        = 130
	varCollations       = 131
)

// Bits of varGTIDFlags.
const (
	startAlter    = 2
	commitAlter   = 4
	rollbackAlter = 8
)

var fixedSizes = map[byte]int{
	0: 4, varSQLMode: 8, 3: 4, varCharsets: 6, 7: 2, varDatabaseCharset: 2, 9: 8, 10: 4, 13: 3,
	16: 1, varDDLXID: 8, 18: 2, 19: 1, 20: 1, 128: 3, varMariaDBXID: 8,
}

// readStatus stops at a code that it does not know, as a replica does. Servers
// write new variables last for that reason.
func readStatus(vars []byte) status {
	s := status{clientCharset: "utf8mb4", connectionCharset: "utf8mb4", logged: len(vars) > 0}
	for len(vars) > 1 {
		code, value := vars[0], vars[1:]
		size := sizeOfVar(code, value)
		if size == 0 || size > len(value) {
			break
		}
		switch code {
		case varSQLMode:
			s.mode = scan.Mode(binary.LittleEndian.Uint64(value))
		case varCharsets:
			s.clientCharset, _ = charset.OfCollation(binary.LittleEndian.Uint16(value))
			s.connectionCharset, _ = charset.OfCollation(binary.LittleEndian.Uint16(value[2:]))
			s.serverCharset, _ = charset.OfCollation(binary.LittleEndian.Uint16(value[4:]))
		case varDatabaseCharset:
			s.databaseCharset, _ = charset.OfCollation(binary.LittleEndian.Uint16(value))
			s.hasDatabaseCharset = true
		case varUpdatedDatabases:
			s.listsDatabases = true
		case varDDLXID, varMariaDBXID:
			s.hasXID = true
		case varGTIDFlags:
			s.undecidedAlter = value[0]&(startAlter|rollbackAlter) != 0
		}
		vars = value[size:]
	}
	return s
}

// sizeOfVar measures the value that begins rest, which is not empty. It returns
// 0 if it cannot.
func sizeOfVar(code byte, rest []byte) int {
	first := int(rest[0])
	switch code {
	case varTimeZone, varCatalogNZ:
		return 1 + first
	case varCatalog:
		return 2 + first
	case varInvoker:
		if 1+first >= len(rest) {
			return 0
		}
		return 2 + first + int(rest[1+first])
	case varUpdatedDatabases:
		const tooManyToList = 254
		size := 1
		for i := 0; i < first && first != tooManyToList; i++ {
			size += bytes.IndexByte(rest[size:], 0) + 1
		}
		return size
	case varGTIDFlags:
		if first&(commitAlter|rollbackAlter) != 0 {
			return 9 // with the number of the event that started it
		}
		return 1
	case varCollations:
		return 1 + 4*first
	default:
		return fixedSizes[code]
	}
}
