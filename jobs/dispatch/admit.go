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

// admit puts a record into the batch, or moves past it.
func (s *stream) admit(ctx context.Context, record *kgo.Record) error {
	m := messageOf(record)
	if record.Attrs.IsControl() {
		s.skip(m.Origin)
		return nil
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
	s.skip(m.Origin)
	return nil
}

// admitUnreadable stops here and not in the handler, so that all before the message is still committed.
func (s *stream) admitUnreadable(ctx context.Context, m change.Message, cause error) error {
	if s.pipeline.Messages.DeadLetterTopic == "" {
		return fault.Permanentf("the message at %s is unreadable: %w; set messages.dead_letter_topic to go on without it", m.Origin, cause)
	}
	m.Unreadable = cause.Error()
	return s.add(ctx, m, listing{})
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
