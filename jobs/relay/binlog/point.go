// Package binlog reads the structure of a binlog: where transactions begin and
// end, how they end, and the position after each. It does no I/O.
package binlog

import (
	"cmp"
	"fmt"
	"strings"
)

// FirstOffset is where the first event of a file begins.
const FirstOffset = 4

// Place is an offset in one server's binlog.
type Place struct {
	File   string `json:"file,omitempty"`
	Offset uint64 `json:"offset,omitempty"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Offset) }

// Compare orders the places of one server.
func (p Place) Compare(other Place) int {
	mine, theirs := fileNumber(p.File), fileNumber(other.File)
	// The number gains a digit after 999999.
	return cmp.Or(cmp.Compare(len(mine), len(theirs)), cmp.Compare(mine, theirs), cmp.Compare(p.Offset, other.Offset))
}

func fileNumber(file string) string { return file[strings.LastIndexByte(file, '.')+1:] }

// Point lies between two transactions. Its JSON form is stored.
type Point struct {
	// Server identifies whose binlog the place is in.
	Server string `json:"server"`
	// Node tells apart the servers that share an identity. Older releases stored none.
	Node string `json:"node,omitempty"`
	// Place is zero where only the GTIDs are known.
	Place
	// Born is when the file was begun, which tells it from a later one of the same name.
	Born uint32 `json:"born,omitempty"`
	// GTIDs is the set of all transactions before the point, if Complete.
	GTIDs string `json:"gtids,omitempty"`
	// Complete tells an empty set from a binlog without GTIDs.
	Complete bool `json:"complete,omitempty"`
	// Last is zero if no transaction has been read yet, and in what older releases stored.
	Last Sample `json:"last,omitzero"`
}

// SameServer reports whether the places of two points are in one binlog, as far as they tell.
func (p Point) SameServer(other Point) bool {
	return p.Server == other.Server && (p.Node == other.Node || p.Node == "" || other.Node == "")
}

func (p Point) String() string {
	switch {
	case p.File == "":
		return "GTID set " + p.GTIDs
	case p.GTIDs == "":
		return p.Place.String()
	}
	return fmt.Sprintf("%s (GTID set %s)", p.Place, p.GTIDs)
}
