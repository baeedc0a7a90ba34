package dispatch

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/foreign"
)

// Why a message is skipped.
const (
	noTable    = "no_table"
	uncaptured = "uncaptured"
)

// messageOverhead estimates what a message takes besides its bytes.
const messageOverhead = 200

// listing is what tells a batch's tables apart.
type listing struct {
	name       change.TableName
	definition *change.Definition
	gone       bool
}

// admit puts a record into the batch, or moves past it.
func (s *stream) admit(ctx context.Context, record *kgo.Record) error {
	m := messageOf(record)
	if record.Attrs.IsControl() {
		return s.skip(m.Origin)
	}
	parsed, err := foreign.Parse(m.Key, m.Value)
	if err != nil {
		return s.admitUnreadable(ctx, m, err)
	}
	reason := noTable
	if parsed.HasTable() {
		t, err := s.tables.find(s.pipeline, parsed.Table)
		if err != nil {
			return err
		}
		if parsed.Kind == foreign.Drop {
			delete(s.tables.known, parsed.Table)
		}
		if t.captured {
			t.learn(parsed)
			return s.add(ctx, m, listing{t.name, t.definition, parsed.Kind == foreign.Drop})
		}
		reason = uncaptured
	}
	s.skipped.WithLabelValues(reason).Inc()
	return s.skip(m.Origin)
}

// admitUnreadable stops here and not in the handler, so that all before the message is still committed.
func (s *stream) admitUnreadable(ctx context.Context, m change.Message, cause error) error {
	if s.pipeline.Messages.DeadLetterTopic == "" {
		return fault.Permanentf("the message at %s is unreadable: %w; set messages.dead_letter_topic to go on without it", m.Origin, cause)
	}
	m.Unreadable = cause.Error()
	return s.add(ctx, m, listing{})
}

// add waits for room in the batch. The table means nothing if the message is unreadable.
func (s *stream) add(ctx context.Context, m change.Message, table listing) error {
	return s.outbox.Write(func(d *draft) error {
		size := m.Size() + messageOverhead
		if err := d.AwaitRoom(ctx, size); err != nil {
			return err
		}
		if m.Unreadable == "" {
			m.Table = d.IndexOf(table, table.name, table.definition)
			d.Batch.Tables[m.Table].Gone = table.gone
		}
		d.Batch.Messages = append(d.Batch.Messages, m)
		d.Overhead += size
		d.Position.Offsets[m.Origin.Partition] = m.Origin.Offset + 1
		return nil
	})
}

// skip moves the position past a record that is not sent.
func (s *stream) skip(origin change.Origin) error {
	return s.outbox.Write(func(d *draft) error {
		d.Position.Offsets[origin.Partition] = origin.Offset + 1
		return nil
	})
}

func messageOf(record *kgo.Record) change.Message {
	m := change.Message{
		Origin: change.Origin{Topic: record.Topic, Partition: record.Partition, Offset: record.Offset},
		Time:   record.Timestamp.UnixMilli(), Key: record.Key, Value: record.Value,
	}
	for _, header := range record.Headers {
		m.Headers = append(m.Headers, change.Header(header))
	}
	return m
}
