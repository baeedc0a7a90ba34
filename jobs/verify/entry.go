package verify

import "encoding/binary"

// entry is a row that a scan saw in MySQL, or a change in the topic. Encoded entries sort
// by table and then by key. A key's scanned rows come first, and then its changes in order.
type entry struct {
	table uint32
	key   []byte
	// seq is 0 for what was read from MySQL.
	seq uint64
	// order ranks the entries of one message, which share their seq. Of a scanned row it is the scan's number.
	order uint32
	fact  fact
	// origin is the number of the strand that has the change.
	origin uint8
	// slot is that of the change's message.
	slot slot
	// digests has four bytes for each column, which are zero if it is absent.
	digests []byte
}

// fact is seen for a scanned row, and otherwise the kind of change.
type fact uint8

const (
	seen fact = iota
	inserted
	updated
	deleted
)

const digestBytes = 4

func (e *entry) append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, e.table)
	dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(e.key))), e.key...)
	dst = binary.BigEndian.AppendUint64(dst, e.seq)
	dst = binary.BigEndian.AppendUint32(dst, e.order)
	dst = binary.AppendUvarint(append(dst, byte(e.fact), e.origin), uint64(e.slot))
	return append(dst, e.digests...)
}

func parseEntry(record []byte) entry {
	key := record[8:][:binary.BigEndian.Uint32(record[4:])]
	rest := record[8+len(key):]
	inSlot, slotBytes := binary.Uvarint(rest[14:])
	return entry{
		table: binary.BigEndian.Uint32(record), key: key,
		seq: binary.BigEndian.Uint64(rest), order: binary.BigEndian.Uint32(rest[8:]),
		fact: fact(rest[12]), origin: rest[13], slot: slot(inSlot), digests: rest[14+slotBytes:],
	}
}
