package verify

import "encoding/binary"

// entry is one thing that is known about one key. Encoded, entries sort by
// table, then by key, and then with MySQL's first and the topic's in order.
type entry struct {
	table uint32
	key   []byte
	// seq is 0 for what was read from MySQL.
	seq uint64
	// place orders the entries of one message, which share their seq.
	place uint32
	fact  fact
	// origin is the scan that saw the row, or the strand that told of it.
	origin uint8
	// digests has four bytes for each column, which are zero if it is absent.
	digests []byte
}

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
	dst = binary.BigEndian.AppendUint32(dst, e.place)
	return append(append(dst, byte(e.fact), e.origin), e.digests...)
}

func parseEntry(record []byte) entry {
	key := record[8:][:binary.BigEndian.Uint32(record[4:])]
	rest := record[8+len(key):]
	return entry{
		table: binary.BigEndian.Uint32(record), key: key,
		seq: binary.BigEndian.Uint64(rest), place: binary.BigEndian.Uint32(rest[8:]),
		fact: fact(rest[12]), origin: rest[13], digests: rest[14:],
	}
}
