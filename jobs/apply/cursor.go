package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/format/message"
	"binrelay/shared/kafka"
)

// To merge partitions, the applier reads ahead in all of them. What it has fetched waits
// compressed, and only the messages whose turn is near are unpacked. Each of the two has a
// budget. A partition may use its even share of a budget also when others have used that up.
const (
	fetchedBudget, unpackedBudget = 32 << 20, 16 << 20
	leastFetch, mostFetch         = 2 << 10, 512 << 10
	// nearTurn is in sequence numbers.
	nearTurn = 32 << 10
	// entryOverhead is about what an entry takes beside its value.
	entryOverhead = 100
)

// readAhead counts the bytes that all cursors hold.
type readAhead struct {
	fetched, unpacked int
	// sharers counts the partitions that have something to read in this round.
	sharers int
}

// cursor is a place in one partition.
type cursor struct {
	kafka.Extent
	topicID string
	// first says that the target has not read the partition before.
	first   bool
	batches kafka.Batches
	// window is unpacked and not applied yet. next is the offset from which it is filled again.
	window []entry
	next   int64
	// head is the first of the window, decoded, or nil if that has not been needed.
	head *message.Message
	// seq is that of the last message that was taken.
	seq         uint64
	deadLetters bool
	warned      bool
}

// entry is what the applier needs of a record.
type entry struct {
	offset int64
	seq    uint64
	writer string
	value  []byte
	// distant says that the value was not kept, since its turn is far off.
	distant bool
}

func (e entry) size() int { return entryOverhead + len(e.value) }

func (c *cursor) offset() int64 {
	if len(c.window) > 0 {
		return c.window[0].offset
	}
	return c.next
}

func (c *cursor) origin() change.Origin {
	return change.Origin{Topic: c.Topic.Topic, Partition: c.Partition, Offset: c.offset()}
}

// countReadAhead begins a round.
func (s *session) countReadAhead() {
	s.ahead = readAhead{sharers: 1}
	for _, c := range s.cursors {
		s.ahead.fetched += c.batches.Size()
		for _, e := range c.window {
			s.ahead.unpacked += e.size()
		}
		if c.next < c.End {
			s.ahead.sharers++
		}
	}
}

// look moves the cursor to the next message of this pipeline, if the partition has one before its end.
func (s *session) look(ctx context.Context, c *cursor) error {
	for c.head == nil && (len(c.window) > 0 || c.next < c.End) {
		if len(c.window) == 0 {
			if err := s.unpack(ctx, c); err != nil {
				return err
			}
			continue
		}
		if c.window[0].writer == s.pipeline.Name {
			return nil
		}
		if err := s.screen(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// screen passes a message that lacks this pipeline's name, unless it counts as this pipeline's and bears on the target.
func (s *session) screen(ctx context.Context, c *cursor) error {
	writer := c.window[0].writer
	if counts, known := s.writers[writer]; known && !counts {
		s.pop(c)
		return nil
	}
	m, err := s.decode(c)
	counts := err != nil || m != nil && s.concerns(m, s.statementOf(m))
	if counts && writer != "" {
		var kinErr error
		if counts, kinErr = s.isFormerName(ctx, writer); kinErr != nil {
			return kinErr
		}
	}
	if !counts {
		s.pop(c)
		return nil
	}
	c.head = m
	return err
}

// open returns the message that look has found, or nil if it does not bear on the target.
func (s *session) open(ctx context.Context, c *cursor) (m *message.Message, err error) {
	if c.window[0].distant {
		s.pop(c)
		for offset := c.next; len(c.window) == 0 && c.next == offset && err == nil; {
			err = s.unpack(ctx, c)
		}
		return nil, err
	}
	if m = c.head; m == nil {
		m, err = s.decode(c)
	}
	switch {
	case err != nil:
		return nil, err
	case m == nil || !m.Kind.IsDDL() && !s.maps(m.Table):
		s.pop(c)
		return nil, nil
	case m.Seq < c.seq && s.pipeline.ExactlyOnce() && m.Seq > s.applied(m.Table):
		return nil, fault.Permanentf("the message at %s is out of order, so another pipeline writes table %q there too; give each its own topics", c.origin(), m.Table)
	}
	c.seq = m.Seq
	return m, nil
}

func (s *session) pop(c *cursor) {
	s.ahead.unpacked -= c.window[0].size()
	c.window[0] = entry{}
	if c.head, c.window = nil, c.window[1:]; len(c.window) == 0 {
		c.window = nil
	}
}

// unpack fills the empty window from one record batch, which may hold nothing for it.
func (s *session) unpack(ctx context.Context, c *cursor) error {
	if err := s.conn.keepAlive(); err != nil {
		return err
	}
	share := max(leastFetch, fetchedBudget/s.ahead.sharers)
	s.ahead.fetched -= c.batches.Size()
	free := fetchedBudget - s.ahead.fetched
	records, next, err := c.batches.Read(ctx, c.Log, c.next, int32(min(mostFetch, max(share, free/256))))
	if err != nil {
		return err
	}
	c.next = next
	s.fill(c, records)
	if c.batches.Release(c.next); c.batches.Size() > max(share, free) {
		c.batches = kafka.Batches{}
	}
	s.ahead.fetched += c.batches.Size()
	return nil
}

// fill copies the records, of which each would keep its whole batch in memory.
func (s *session) fill(c *cursor, records []*kgo.Record) {
	room := max(unpackedBudget/s.ahead.sharers, (unpackedBudget-s.ahead.unpacked)/2)
	for _, record := range records {
		e, wanted := s.entryOf(c, record)
		if !wanted {
			continue
		}
		// Another pipeline's numbers say nothing of when a message is passed.
		near := e.writer != s.pipeline.Name || e.seq <= s.turn+nearTurn
		if len(c.window) > 0 && (!near || room < e.size()) {
			c.next = e.offset
			return
		}
		// Even a partition's first message may be large, and need not be kept before its turn.
		if e.writer == s.pipeline.Name && e.seq > s.turn && (!near || room < e.size()) {
			e.value, e.distant = nil, true
		}
		e.value = slices.Clone(e.value)
		c.window, room = append(c.window, e), room-e.size()
		s.ahead.unpacked += e.size()
		if e.distant {
			c.next = e.offset
			return
		}
	}
}

// entryOf returns false for a record that is not binrelay's.
func (s *session) entryOf(c *cursor, record *kgo.Record) (entry, bool) {
	for _, header := range record.Headers {
		if header.Key != format.SeqHeader {
			continue
		}
		if seq, err := strconv.ParseUint(string(header.Value), 10, 64); err == nil {
			return entry{offset: record.Offset, seq: seq, writer: kafka.FromRecords([]*kgo.Record{record})[0].Pipeline(), value: record.Value}, true
		}
	}
	if !c.warned {
		s.log.Warn("passing over messages that binrelay did not write", "first", change.Origin{Topic: c.Topic.Topic, Partition: c.Partition, Offset: record.Offset})
	}
	c.warned = true
	return entry{}, false
}

// decode reads the first of the window. A dead letter comes back as a message without a kind.
func (s *session) decode(c *cursor) (*message.Message, error) {
	e := c.window[0]
	if c.deadLetters {
		m := &message.Message{Seq: e.seq}
		if json.Unmarshal(e.value, &m.Table) != nil {
			return nil, nil //nolint:nilerr // the topic may also hold what a dispatcher could not read
		}
		return m, nil
	}
	m, err := s.messages.Read(&kgo.Record{Value: e.value})
	if err != nil {
		return nil, fault.Permanentf("the message at %s cannot be read: %w; to pass it, raise next_offset in %s of the target", c.origin(), err, s.stateTable(offsetsTable))
	}
	m.Seq = e.seq
	return m, nil
}
