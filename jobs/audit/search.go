package audit

import (
	"bytes"
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/format"
)

// sequenceOf returns a message's binrelay.seq, which every message of ours has.
func sequenceOf(record *kgo.Record) (seq uint64, has bool) {
	for _, header := range record.Headers {
		if header.Key == format.SeqHeader {
			seq, err := strconv.ParseUint(string(header.Value), 10, 64)
			return seq, err == nil
		}
	}
	return 0, false
}

// search finds in one log the place of a message from another. Offsets cannot
// be calculated: markers, aborted batches, retention and compaction all shift them.
type search struct {
	wanted *kgo.Record
	seq    uint64
	// twin is the offset of the same message, and successor that of the first with a higher number; or -1.
	twin, successor int64
}

func newSearch(wanted *kgo.Record) *search {
	seq, _ := sequenceOf(wanted)
	return &search{wanted, seq, -1, -1}
}

// see takes the log's messages in order.
func (s *search) see(record *kgo.Record) {
	if s.twin >= 0 {
		return
	}
	seq, _ := sequenceOf(record)
	// A broker that stamps messages itself gives the copy another time.
	restamped := record.Attrs.TimestampType() != 0 || s.wanted.Attrs.TimestampType() != 0
	if seq == s.seq && (restamped || record.Timestamp.Equal(s.wanted.Timestamp)) &&
		bytes.Equal(record.Key, s.wanted.Key) && bytes.Equal(record.Value, s.wanted.Value) {
		s.twin = record.Offset
	} else if s.seq > 0 && seq > s.seq && s.successor < 0 {
		s.successor = record.Offset
	}
}

// at is the offset of the message or, if it is gone, of what followed it.
// Without either it is 0, which may repeat messages but skips none.
func (s *search) at() int64 {
	if s.twin >= 0 {
		return s.twin
	}
	return max(0, s.successor)
}

// after is the offset that follows the message.
func (s *search) after() int64 {
	if s.twin >= 0 {
		return s.twin + 1
	}
	return s.at()
}

// translate returns, by group, the offsets in the copy at which it reads the message that it would have read next.
func (c *copier) translate(ctx context.Context, readers map[string]*reader) (map[string]kadm.Offsets, error) {
	originals, err := c.spansOf(ctx, c.from)
	if err != nil {
		return nil, err
	}
	copies, err := c.spansOf(ctx, c.to)
	if err != nil {
		return nil, err
	}
	carried := map[string]kadm.Offsets{}
	for p, copied := range c.next {
		committed := map[string]int64{}
		for group, r := range readers {
			if offset, has := r.offsets[int32(p)]; has {
				committed[group] = max(offset.At, originals[p].start)
			}
		}
		places, err := c.translatePartition(ctx, p, committed, copied, copies[p])
		if err != nil {
			return nil, err
		}
		for group, at := range places {
			offsets := carried[group]
			offsets.Add(kadm.Offset{Topic: c.to.Topic, Partition: int32(p), At: at, LeaderEpoch: -1, Metadata: readers[group].offsets[int32(p)].Metadata})
			carried[group] = offsets
		}
	}
	return carried, nil
}

func (c *copier) translatePartition(ctx context.Context, p int, committed map[string]int64, copied int64, target span) (map[string]int64, error) {
	places, searches := map[string]int64{}, map[string]*search{}
	for group, offset := range committed {
		next, err := c.logOf(c.from, p).First(ctx, offset, copied)
		if err != nil {
			return nil, err
		}
		if places[group] = target.end; next != nil {
			searches[group] = newSearch(next)
		}
	}
	if len(searches) == 0 {
		return places, nil
	}
	err := c.logOf(c.to, p).Read(ctx, target.start, target.end, func(record *kgo.Record) {
		for _, s := range searches {
			s.see(record)
		}
	})
	for group, s := range searches {
		places[group] = max(s.at(), target.start)
	}
	return places, err
}
