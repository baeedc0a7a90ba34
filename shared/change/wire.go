package change

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
)

// The flags of a change on the wire.
const (
	flagJoined = 1 << iota
	flagGTIDs  // the set differs from the previous change's, and follows
	flagOmitted
	flagSnapshot
	flagEvent // the event differs from the previous change's, and follows
	flagCommit
	flagClears // a snapshot's delete, which the first release must refuse, since it would write an insert
	allFlags   = 1<<iota - 1
)

// stateBits are the low bits of a cell's prefix. The others hold its length.
const stateBits = 2

// Wire encodes the batch for a route handler in another process: a JSON head,
// each change with its cells, and the messages. docs/protocol.md has the layout.
// Of a row with more than maxRow bytes of text only the key is sent.
func (b *Batch) Wire(maxRow int) ([]byte, error) {
	head, err := json.Marshal(b)
	if err != nil {
		return nil, fmt.Errorf("encode the batch: %w", err)
	}
	wire := make([]byte, 0, len(head)+b.estimateWire(maxRow))
	wire = binary.AppendUvarint(appendField(wire, head), uint64(len(b.Changes)))
	var previous Change
	for _, c := range b.Changes {
		if !c.Kind.IsDDL() {
			if size := b.rowBytes(c); size > maxRow {
				c.Omitted = size
			}
		}
		wire = b.appendChange(wire, c, previous)
		previous = c
	}
	wire = binary.AppendUvarint(wire, uint64(len(b.Messages)))
	for i := range b.Messages {
		wire = b.Messages[i].appendWire(wire)
	}
	return wire, nil
}

func (b *Batch) estimateWire(maxRow int) int {
	const perChange, perCell, perEvent, perMessage = 16, 2, 80, 64
	size := min(len(b.Cells.Text), maxRow) + perChange*len(b.Changes) + perCell*b.Cells.Len() + perEvent*len(b.Events)
	for i := range b.Messages {
		size += perMessage + b.Messages[i].Size()
	}
	return size
}

func (b *Batch) appendChange(wire []byte, c, previous Change) []byte {
	newGTIDs, newEvent := c.GTIDs != previous.GTIDs, c.Event != previous.Event
	flags := flagIf(c.Joined, flagJoined) | flagIf(newGTIDs, flagGTIDs) | flagIf(c.Omitted > 0, flagOmitted) |
		flagIf(c.Snapshot, flagSnapshot) | flagIf(newEvent, flagEvent) | flagIf(c.Commit, flagCommit) |
		flagIf(c.Snapshot && c.Kind == Delete, flagClears)
	wire = binary.AppendUvarint(append(wire, byte(c.Kind), flags), uint64(c.Table))
	wire = binary.AppendUvarint(wire, uint64(c.Time))
	if newGTIDs {
		wire = appendField(wire, c.GTIDs)
	}
	if c.Omitted > 0 {
		wire = binary.AppendUvarint(wire, uint64(c.Omitted))
	}
	if newEvent {
		event := b.EventOf(c)
		wire = event.appendWire(wire, b.Transactions != nil)
	}
	if c.Kind.IsDDL() {
		return binary.AppendUvarint(wire, uint64(c.Index))
	}
	table := &b.Tables[c.Table]
	for i := range table.cellCount(c.Kind) {
		text, state := b.Cells.At(int(c.Index) + i)
		if c.Omitted > 0 && !table.isKey(i%len(table.Definition.Columns)) {
			text, state = nil, Absent
		}
		wire = append(binary.AppendUvarint(wire, uint64(len(text))<<stateBits|uint64(state)), text...)
	}
	return wire
}

func (b *Batch) rowBytes(c Change) int {
	first := int(c.Index)
	return int(b.Cells.start(first+b.Tables[c.Table].cellCount(c.Kind)) - b.Cells.start(first))
}

func (t *Table) cellCount(kind Kind) int {
	if kind == Update {
		return 2 * len(t.Definition.Columns)
	}
	return len(t.Definition.Columns)
}

// isKey reports whether the column is part of a row's Kafka key, or chooses its partition.
func (t *Table) isKey(column int) bool {
	is := func(name string) bool { return t.Definition.Index(name) == column }
	return slices.ContainsFunc(t.Definition.PrimaryKey, is) || slices.ContainsFunc(t.Placement.Key, is)
}

func (m *Message) appendWire(wire []byte) []byte {
	for _, number := range [...]int64{int64(m.Table), int64(m.Origin.Partition), m.Origin.Offset, m.Time, int64(len(m.Headers))} {
		wire = binary.AppendUvarint(wire, uint64(number))
	}
	wire = appendField(appendField(wire, m.Origin.Topic), m.Unreadable)
	wire = appendNullable(appendNullable(wire, m.Key), m.Value)
	for _, header := range m.Headers {
		wire = appendNullable(appendField(wire, header.Key), header.Value)
	}
	return wire
}

// appendNullable counts one more than the length, and keeps 0 for null.
func appendNullable(wire, field []byte) []byte {
	if field == nil {
		return append(wire, 0)
	}
	return append(binary.AppendUvarint(wire, uint64(len(field))+1), field...)
}

func appendField[T string | []byte](wire []byte, field T) []byte {
	return append(binary.AppendUvarint(wire, uint64(len(field))), field...)
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}
