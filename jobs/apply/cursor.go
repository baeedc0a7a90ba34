package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/format/message"
	"binrelay/shared/kafka"
)

const (
	fetchBytes = 256 << 10
	// heldBytes bounds what all partitions may have read ahead. Past it, a fetch is cut to a few records.
	heldBytes, fewRecords = 32 << 20, 32
	// recordOverhead is about what a record takes beside its value.
	recordOverhead = 300
)

// cursor is a place in one partition.
type cursor struct {
	kafka.Extent
	// records were fetched and are not applied yet. next is the offset after them.
	records []*kgo.Record
	next    int64
	// head is the first of the records, decoded, or nil if it has not been looked at.
	head *message.Message
	// seq is that of the last head.
	seq         uint64
	deadLetters bool
	warned      bool
}

func (c *cursor) offset() offset {
	if len(c.records) > 0 {
		return offset{c.Topic.ID.String(), c.records[0].Offset}
	}
	return offset{c.Topic.ID.String(), c.next}
}

func (c *cursor) origin() change.Origin {
	return change.Origin{Topic: c.Topic.Topic, Partition: c.Partition, Offset: c.offset().next}
}

// openCursors looks at the topics that the mapped tables have, which it returns, and at those that they have left.
func (s *session) openCursors(ctx context.Context) (wanted map[string]bool, err error) {
	partitions := map[string]int32{}
	for name, pin := range s.pins {
		if target, mapped := s.targetOf(name); mapped && !pin.Retired {
			if err := s.checkTarget(name, target); err != nil {
				return nil, err
			}
			partitions[pin.Topic] = max(partitions[pin.Topic], pin.Partitions)
		}
	}
	if topic := s.pipeline.Messages.DeadLetterTopic; topic != "" {
		partitions[topic] = 1
	}
	wanted = map[string]bool{}
	for topic := range partitions {
		wanted[topic] = true
	}
	topics := maps.Clone(wanted)
	for at := range s.stored.offsets {
		topics[at.topic] = true
	}
	extents, err := kafka.Extents(ctx, s.client, slices.Collect(maps.Keys(topics))...)
	if err != nil {
		return nil, err
	}
	cursors := make(map[place]*cursor, len(extents))
	for _, extent := range extents {
		if topic := extent.Topic; len(topic.Partitions) < int(partitions[topic.Topic]) {
			return nil, fmt.Errorf("topic %s does not show its %d partitions yet", topic.Topic, partitions[topic.Topic])
		}
		at := place{extent.Topic.Topic, extent.Partition}
		if cursors[at], err = s.cursorAt(at, extent); err != nil {
			return nil, err
		}
	}
	s.cursors, s.held = cursors, 0
	for _, c := range cursors {
		s.held += sizeOf(c.records...)
	}
	return wanted, nil
}

func (s *session) cursorAt(at place, extent kafka.Extent) (*cursor, error) {
	stored, known := s.stored.offsets[at]
	intact := stored.topicID == extent.Topic.ID.String() && stored.next >= extent.Start && stored.next <= extent.End
	if c := s.cursors[at]; c != nil && intact {
		c.Extent = extent
		return c, nil
	}
	c := &cursor{Extent: extent, next: extent.Start, deadLetters: at.topic == s.pipeline.Messages.DeadLetterTopic}
	s.unmirrored = true
	switch {
	case intact:
		c.next = stored.next
	case known && !s.settings.AcceptLostMessages:
		return nil, fault.Permanentf("partition %d of topic %s no longer holds offset %d, where the target stands: retention has passed it, or the topic was deleted; "+
			"set apply.accept_lost_messages: true to go on, and send the rows afresh with `binrelay snapshot`", at.partition, at.topic, stored.next)
	case known || extent.Start > 0:
		s.log.Warn("the target lacks the messages that are gone from this partition; `binrelay snapshot` sends the rows afresh",
			"topic", at.topic, "partition", at.partition, "from_offset", extent.Start)
	}
	return c, nil
}

// look finds the cursor's next message that bears on the target, if the partition has one before its end.
func (s *session) look(ctx context.Context, c *cursor) error {
	for c.head == nil && (len(c.records) > 0 || c.next < c.End) {
		if len(c.records) == 0 {
			if err := s.fetch(ctx, c); err != nil {
				return err
			}
			continue
		}
		m, err := s.decode(c)
		if err != nil {
			return err
		}
		if m == nil || !m.Kind.IsDDL() && !s.maps(m.Table) {
			s.pop(c)
			continue
		}
		if m.Seq < c.seq && s.pipeline.Kafka.Delivery == config.ExactlyOnce && m.Seq > s.applied(m.Table) {
			return fault.Permanentf("the message at %s is out of order, so another pipeline writes table %q there too; give each its own topics", c.origin(), m.Table)
		}
		c.head, c.seq = m, m.Seq
	}
	return nil
}

func (s *session) fetch(ctx context.Context, c *cursor) (err error) {
	if c.records, c.next, err = c.Fetch(ctx, c.next, fetchBytes); err != nil {
		return err
	}
	if s.held > heldBytes && len(c.records) > fewRecords {
		c.next, c.records = c.records[fewRecords].Offset, slices.Clone(c.records[:fewRecords])
		for i, record := range c.records {
			c.records[i] = detached(record)
		}
	}
	s.held += sizeOf(c.records...)
	return nil
}

// detached copies what is needed of a record, which would otherwise keep its whole fetch in memory.
func detached(record *kgo.Record) *kgo.Record {
	copied := &kgo.Record{Offset: record.Offset, Value: slices.Clone(record.Value)}
	for _, header := range record.Headers {
		if header.Key == format.SeqHeader {
			copied.Headers = []kgo.RecordHeader{{Key: format.SeqHeader, Value: slices.Clone(header.Value)}}
		}
	}
	return copied
}

func sizeOf(records ...*kgo.Record) (size int) {
	for _, record := range records {
		size += recordOverhead + len(record.Value)
	}
	return size
}

func (s *session) pop(c *cursor) {
	s.held -= sizeOf(c.records[0])
	if c.head, c.records = nil, c.records[1:]; len(c.records) == 0 {
		c.records = nil
	}
}

// decode returns nil for a record that is not binrelay's. A dead letter comes back as a message without a kind.
func (s *session) decode(c *cursor) (*message.Message, error) {
	record := c.records[0]
	at := slices.IndexFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == format.SeqHeader })
	if at < 0 {
		if !c.warned {
			s.log.Warn("passing over messages that binrelay did not write", "first", c.origin())
		}
		c.warned = true
		return nil, nil
	}
	var m *message.Message
	var err error
	if c.deadLetters {
		m = &message.Message{}
		if m.Seq, err = strconv.ParseUint(string(record.Headers[at].Value), 10, 64); err != nil || json.Unmarshal(record.Value, &m.Table) != nil {
			return nil, nil //nolint:nilerr // the topic may also hold what a dispatcher could not read
		}
	} else if m, err = s.messages.Read(record); err != nil {
		return nil, fault.Permanentf("the message at %s cannot be read: %w; to pass it, raise next_offset in %s of the target", c.origin(), err, s.stateTable(offsetsTable))
	}
	return m, nil
}
