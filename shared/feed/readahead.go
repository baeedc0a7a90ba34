package feed

import (
	"context"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format"
)

// To merge partitions, a feed reads ahead in all of them. What it has fetched waits compressed,
// and only the records whose turn is near are unpacked. Each of the two has a budget in
// bytes. A partition may use its even share of a budget even when others have used up the whole.
const (
	fetchedBudget, unpackedBudget = 32 << 20, 16 << 20
	leastFetch, mostFetch         = 2 << 10, 512 << 10
	// nearTurn is in sequence numbers.
	nearTurn = 32 << 10
	// recordOverhead is about what a Record takes beside its key and value, with the spare capacity of its window.
	recordOverhead = 200
)

func (r *Record) size() int { return recordOverhead + len(r.Key) + len(r.Value) + len(r.dates) }

// readAhead counts the bytes that all cursors keep.
type readAhead struct {
	fetched, unpacked int
	// shares is one more than the number of partitions that have something to read.
	shares int
}

func countReadAhead(cursors []*Cursor) readAhead {
	ahead := readAhead{shares: 1}
	for _, c := range cursors {
		ahead.fetched += c.fetched
		for i := range c.window {
			ahead.unpacked += c.window[i].size()
		}
		if c.next < c.End {
			ahead.shares++
		}
	}
	return ahead
}

// read fills the cursor's empty window from one read of the queue, which may give no record.
func (f *Feed) read(ctx context.Context, c *Cursor) error {
	if f.BeforeRead != nil {
		if err := f.BeforeRead(); err != nil {
			return err
		}
	}
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.Timeout)
		defer cancel()
	}
	if c.fetched == 0 {
		c.reader = c.NewReader() // the latest listing knows which broker to ask
	}
	share, others := max(leastFetch, fetchedBudget/f.ahead.shares), f.ahead.fetched-c.fetched
	free := fetchedBudget - others
	records, next, err := c.reader.Read(ctx, c.next, int32(min(mostFetch, max(share, free/256))))
	if err != nil {
		return err
	}
	c.next = min(next, c.End)
	f.fill(c, records)
	c.fetched = c.reader.Release(c.next)
	if c.fetched > max(share, free) {
		c.reader, c.fetched = nil, 0
	}
	f.ahead.fetched = others + c.fetched
	return nil
}

// fill keeps the records whose turn is near, as far as there is room, and moves c.next back to the first of the rest.
func (f *Feed) fill(c *Cursor, records []change.Record) {
	room := max(unpackedBudget/f.ahead.shares, (unpackedBudget-f.ahead.unpacked)/2)
	alone := len(f.cursors) == 1
	for i := 0; i < len(records) && records[i].Offset < c.End; i++ {
		r := newRecord(&records[i])
		if f.DropKeys && r.Value != nil { // a tombstone has nothing else
			r.Key = nil
		}
		// Only this pipeline's sequence numbers tell when a record's turn comes.
		later := f.isOwn(&r) && r.Seq > f.turn
		fits := r.size() <= room && (alone || !later || r.Seq <= f.turn+nearTurn)
		switch {
		case !fits && len(c.window) > 0:
			c.next = r.Offset
			return
		case !fits && later:
			// The merge needs the head's number, but not its value, which may be large.
			r.Key, r.Value, r.placeholder = nil, nil, true
		case !alone:
			// Without a copy, one record of each partition would keep its whole record batch in memory.
			r.Key, r.Value = slices.Clone(r.Key), slices.Clone(r.Value)
		}
		c.window, room = append(c.window, r), room-r.size()
		f.ahead.unpacked += r.size()
		if r.placeholder {
			c.next = r.Offset
			return
		}
	}
}

func newRecord(read *change.Record) Record {
	r := Record{Offset: read.Offset, Writer: read.Pipeline(), Time: read.Time, Key: read.Key, Value: read.Value, dates: slices.Clone(format.DatesOf(read))}
	if seq, numbered := read.Seq(); numbered {
		r.Seq = seq
	} else {
		r.misnumbered = !read.IsForeign()
	}
	return r
}
