package change

import "encoding/binary"

// Event says where the source logged a run of changes. A source gives it only
// for the formats that tell of it.
type Event struct {
	File string
	// Offset is where the event begins, and Length its size in the file.
	Offset, Length uint64
	// XID is the transaction's number on its server. It is 0 for DDL, XA and engines without transactions.
	XID                uint64
	ServerID, ThreadID uint32
	// GTID is the transaction's own, if it has one.
	GTID string
	// Preceding counts the transaction's rows in earlier events.
	Preceding uint64
	// Began is the offset in File of the transaction's BEGIN, and Committed the time of its commit, in
	// seconds since the epoch. They reach a function only in a batch that has Transactions.
	Began     uint64
	Committed int64
}

// EventOf gives a change's event, which is zero if it has none.
func (b *Batch) EventOf(c Change) Event {
	if c.Event == 0 {
		return Event{}
	}
	return b.Events[c.Event-1]
}

func (e *Event) appendWire(wire []byte, withTransaction bool) []byte {
	for _, number := range [...]uint64{e.Offset, e.Length, e.XID, uint64(e.ServerID), uint64(e.ThreadID), e.Preceding} {
		wire = binary.AppendUvarint(wire, number)
	}
	wire = appendField(appendField(wire, e.File), e.GTID)
	if withTransaction {
		wire = binary.AppendUvarint(binary.AppendUvarint(wire, e.Began), uint64(e.Committed))
	}
	return wire
}

func (p *parser) event() Event {
	e := Event{
		Offset: p.number(), Length: p.number(), XID: p.number(), ServerID: uint32(p.number()), ThreadID: uint32(p.number()),
		Preceding: p.number(), File: string(p.field()), GTID: string(p.field()),
	}
	if p.batch.Transactions != nil {
		e.Began, e.Committed = p.number(), int64(p.number())
	}
	return e
}
