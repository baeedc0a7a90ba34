package memqueue

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/queue"
)

// leadCheck is how long a look at the marks holds, as in package rocketqueue.
const leadCheck = 250 * time.Millisecond

type numberedMark struct {
	change.Mark
	batch uint64
}

func compareMarks(a, b numberedMark) int {
	return cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(a.batch, b.batch))
}

// latestMark looks as far back as package rocketqueue does, past the marks that stale leaders have written late.
func (c *Cluster) latestMark() (latest numberedMark) {
	const window = 8
	for _, mark := range c.marks[max(0, len(c.marks)-window):] {
		if compareMarks(mark, latest) >= 0 {
			latest = mark
		}
	}
	return latest
}

type lane struct {
	topic     string
	partition int32
}

func (l lane) String() string { return l.topic + "/" + strconv.Itoa(int(l.partition)) }

// skippingSink takes the same steps as the sink of package rocketqueue does with one broker.
type skippingSink struct {
	*connection
	// current is the id of the mark that this sink wrote last. stored and ledAt hold only for a batch that follows it.
	current string
	// stored has the highest sequence number in each queue.
	stored map[lane]uint64
	ledAt  time.Time
}

func (s *skippingSink) latest(ctx context.Context) (numberedMark, error) {
	return ask(ctx, s.connection, "read mark", func(c *Cluster) (numberedMark, error) { return c.latestMark(), nil })
}

func (s *skippingSink) Fence(ctx context.Context) (change.Head, error) {
	s.Reset()
	last, err := s.latest(ctx)
	return change.Head{Mark: last.Mark}, err
}

func (s *skippingSink) Catalog(context.Context) (change.Entries, error) { return nil, errInRedis }

func (s *skippingSink) Current(_ context.Context, expected string) (change.Mark, error) {
	return change.Mark{ID: expected}, nil
}

func (s *skippingSink) Begin(ctx context.Context, batch *change.Batch) (queue.Write, error) {
	if s.stored == nil || batch.Follows != s.current {
		s.stored, s.ledAt = map[lane]uint64{}, time.Time{}
	}
	s.current = ""
	return &skippingWrite{write{ctx: ctx, batch: batch}, s}, nil
}

func (s *skippingSink) Reset() { s.stored = nil }

type skippingWrite struct {
	write
	sink *skippingSink
}

// checkLeads cannot stop a request that is already on its way.
func (w *skippingWrite) checkLeads() error {
	now := time.Now()
	if now.Sub(w.sink.ledAt) < leadCheck {
		return nil
	}
	last, err := w.sink.latest(w.ctx)
	if err != nil {
		return err
	}
	if compareMarks(last, numberedMark{w.batch.Mark, w.batch.Number}) > 0 {
		return &queue.OutdatedError{Current: last.Mark}
	}
	w.sink.ledAt = now
	return nil
}

func (w *skippingWrite) Flush() error {
	var lanes []lane
	byLane := map[lane][]change.Record{}
	for _, record := range w.waiting {
		l := lane{record.Topic, record.Partition}
		if byLane[l] == nil {
			lanes = append(lanes, l)
		}
		byLane[l] = append(byLane[l], record)
	}
	w.waiting = nil
	for _, l := range lanes {
		if err := w.drain(l, byLane[l]); err != nil {
			return err
		}
	}
	return nil
}

func seqOf(record change.Record) uint64 {
	seq, _ := record.Seq() // a record without a number is below all others
	return seq
}

// drain sends the records that the queue does not hold yet.
func (w *skippingWrite) drain(l lane, records []change.Record) (err error) {
	stored, known := w.sink.stored[l]
	if !known {
		if stored, err = ask(w.ctx, w.sink.connection, "read last "+l.String(), l.highestSeq); err != nil {
			return err
		}
		w.sink.stored[l] = stored
	}
	if records = slices.DeleteFunc(records, func(r change.Record) bool { return seqOf(r) <= stored }); len(records) == 0 {
		return nil
	}
	if err := w.checkLeads(); err != nil {
		return err
	}
	w.sink.stored[l] = seqOf(records[len(records)-1])
	return w.sink.tell(w.ctx, "send "+l.String(), func(c *Cluster) error {
		t, err := c.find(l.topic, l.partition)
		for i := 0; err == nil && i < len(records); i++ {
			c.announce(t, t.store(records[i], new(committed)))
		}
		return err
	})
}

// highestSeq looks only at the last two messages, as package rocketqueue does.
func (l lane) highestSeq(c *Cluster) (highest uint64, _ error) {
	t, err := c.find(l.topic, l.partition)
	if err != nil {
		return 0, err
	}
	log := t.logs[l.partition]
	for _, e := range log[max(0, len(log)-2):] {
		highest = max(highest, seqOf(e.record))
	}
	return highest, nil
}

func (w *skippingWrite) Commit(seq uint64) (change.Mark, error) {
	mark := numberedMark{w.markAt(seq), w.batch.Number}
	err := w.Flush()
	if err == nil {
		err = w.checkLeads()
	}
	if err == nil {
		err = w.sink.tell(w.ctx, "send mark", func(c *Cluster) error {
			c.marks = append(c.marks, mark)
			return nil
		})
	}
	if err != nil {
		return change.Mark{}, err
	}
	w.sink.current = mark.ID
	return mark.Mark, nil
}
