package queue

import (
	"cmp"
	"context"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// Logs finds where topics begin and end, so that they can be read by offset.
type Logs interface {
	// Partitions returns, by topic and in order, the partitions of those of the named topics that exist. The
	// number of requests does not grow with them. With an error it returns the topics that answered in full.
	Partitions(ctx context.Context, reach catalog.Reach, topics ...string) (map[string][]Partition, error)
	// OffsetsAt returns, by topic and partition, the offset of the first message since the time, or else the end.
	OffsetsAt(ctx context.Context, since time.Time, topics ...string) (map[string]map[int32]int64, error)
	// Newest returns, by topic and partition, the latest time of any message, where the queue can tell.
	Newest(ctx context.Context, topics ...string) map[string]map[int32]time.Time
}

// Partition is one partition, with the offsets that it held when it was looked at.
type Partition struct {
	Topic  Topic
	Number int32
	// Start is above 0 once messages have been deleted. Under catalog.Settled, End is before the first open transaction.
	Start, End int64
	// Unreadable is set if the queue says beforehand that it would refuse a read.
	Unreadable error
	NewReader  func() Reader
}

// Reader reads forwards in a partition, a few records at a time, and holds the rest of what it has fetched.
type Reader interface {
	// Read returns the next committed records from the offset on, which may be none, and
	// the offset at which to go on. It fetches about maxBytes unless it holds the records.
	Read(ctx context.Context, from int64, maxBytes int32) (records []change.Record, next int64, err error)
	// Release lets go of what lies before the offset, and returns the bytes that are still held.
	Release(offset int64) int
}

// Read visits the committed records with offsets in [from, to). It waits for open transactions in that range to end.
func (p Partition) Read(ctx context.Context, from, to int64, visit func(*change.Record)) error {
	for reader := p.NewReader(); from < to; {
		records, next, err := reader.Read(ctx, from, 4<<20)
		if err != nil {
			return err
		}
		for i := 0; i < len(records) && records[i].Offset < to; i++ {
			visit(&records[i])
		}
		from = next
	}
	return nil
}

// First returns the first committed record, or nil.
func (p Partition) First(ctx context.Context) (first *change.Record, err error) {
	for from, window := p.Start, int64(8); first == nil && from < p.End && err == nil; from, window = from+window, window*8 {
		err = p.Read(ctx, from, min(p.End, from+window), func(record *change.Record) { first = cmp.Or(first, record) })
	}
	return first, err
}

// Last returns the last committed record, or nil. It reads backwards, so its cost does not grow with the partition.
func (p Partition) Last(ctx context.Context) (last *change.Record, err error) {
	for to, window := p.End, int64(8); last == nil && p.Start < to && err == nil; to, window = to-window, window*8 {
		err = p.Read(ctx, max(p.Start, to-window), to, func(record *change.Record) { last = record })
	}
	return last, err
}
