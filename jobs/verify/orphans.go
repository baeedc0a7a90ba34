package verify

import (
	"hash/maphash"

	"binrelay/shared/feed"
)

// orphans follows the tombstones whose deletes were compacted, where a message's key does not tell the row:
// in a routed table, and in a topic that tables share. Such a tombstone erases the row whose last message
// has its key and partition. The check may have read that message before Kafka removed it.
type orphans struct {
	// read has a bit set for each slot that a row's message was read in. Most tombstones of a
	// compacted topic follow no such message, and need not be kept.
	read []uint64
	// last has the sequence number of each slot's last tombstone.
	last map[slot]uint64
}

// slot is the digest of a message's topic, partition and key. It is 0 where tombstones are not followed.
type slot uint64

const readBits = 1 << 25

func slotOf(c *feed.Cursor) slot {
	type place struct {
		topic     string
		partition int32
		key       uint64
	}
	return slot(max(1, maphash.Comparable(seed, place{c.Topic.Name, c.Number, maphash.Bytes(seed, c.Head().Key)})))
}

func (s slot) bit() (word int, mask uint64) { return int(s % readBits / 64), 1 << (s % 64) }

func (o *orphans) noteRow(s slot) {
	if o.read == nil {
		o.read, o.last = make([]uint64, readBits/64), map[slot]uint64{}
	}
	word, mask := s.bit()
	o.read[word] |= mask
}

func (o *orphans) noteTombstone(s slot, seq uint64) {
	if word, mask := s.bit(); o.read != nil && o.read[word]&mask != 0 {
		o.last[s] = seq
	}
}
