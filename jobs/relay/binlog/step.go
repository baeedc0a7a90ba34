package binlog

import (
	"strconv"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"binrelay/jobs/relay/schema"
)

// Kind says what a step is.
type Kind uint8

// The steps within a transaction, and then those that end at a point.
const (
	TableMap Kind = iota + 1
	Rows
	Statement
	Savepoint
	RollbackToSavepoint
	// Obstacle is an event that may hide changes. It ends the dump with a
	// permanent fault, unless the visitor calls Overlook.
	Obstacle

	Commit
	Rollback
	Prepare
	CommitPrepared
	RollbackPrepared
	// Pass moves the point with no transaction: a new file, a heartbeat, or a
	// transaction that the starting point already counts.
	Pass
)

// Ends reports whether the step leaves the binlog between two transactions.
func (k Kind) Ends() bool { return k >= Commit }

// Step is one thing that a reader must act on. It and its slices are valid
// only during the call that it is passed to.
type Step struct {
	Kind Kind
	// Time is when the event was logged, in seconds since the epoch.
	Time uint32
	// Offset and Length place the event in its file, or the compressed transaction that holds it.
	Offset uint64
	Length uint32
	// ServerID is where the event was first logged. ThreadID and XID are 0 where the transaction has none.
	ServerID, ThreadID uint32
	XID                uint64
	// Began is the offset of the transaction's BEGIN or XA START, or 0 if it has none.
	Began uint64
	// Dialect is that of the server that wrote the file, which may have been upgraded since.
	Dialect schema.Dialect
	// Type and Body are those of a TableMap or Rows event.
	Type replication.EventType
	Body []byte
	// Query is that of a Statement.
	Query schema.Query
	// Name is a savepoint's, in lower case, or the xid of an XA transaction.
	Name string
	// Before is the point at which the transaction began.
	Before Point
	// After is the point that follows the transaction if the step ends it. Until
	// then its place is the end of this event.
	After Point

	gtid       gtid
	overlooked bool
}

// Transaction identifies the transaction that the step ends: on any server if
// it has a GTID, and otherwise on its own.
func (s *Step) Transaction() string {
	if s.gtid.number == 0 {
		return s.After.Place.String()
	}
	return s.gtid.String()
}

// GTID is the transaction's own as the server prints it, or "" if it has none.
func (s *Step) GTID() string {
	id := s.gtid
	switch {
	case id.number == 0:
		return ""
	case id.uuid == [16]byte{}:
		return id.String()
	}
	text := append(make([]byte, 0, 64), uuid.UUID(id.uuid).String()...)
	if tag := id.tag.String(); tag != "" {
		text = append(append(text, ':'), tag...)
	}
	return string(strconv.AppendUint(append(text, ':'), id.number, 10))
}
