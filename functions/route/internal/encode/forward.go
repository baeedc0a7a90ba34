package encode

import (
	"cmp"
	"fmt"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format/foreign"
)

// forwardAll passes on the messages that another program wrote.
func (e *Encoder) forwardAll() error {
	for _, m := range e.batch.Messages {
		if err := e.forward(m); err != nil || e.out.err != nil {
			return cmp.Or(e.out.err, err)
		}
	}
	return nil
}

func (e *Encoder) forward(m change.Message) error {
	const remedy = "correct the program that wrote it"
	if m.Unreadable != "" {
		return e.reject(m, m.Unreadable, remedy)
	}
	parsed, err := foreign.Parse(m.Key, m.Value)
	if err != nil {
		return e.reject(m, err.Error(), remedy)
	}
	to := e.destinations[m.Table].Placement
	if to.Topic == "" && (parsed.Kind == foreign.Rows || parsed.Kind == foreign.Tombstone) {
		return fault.Permanentf("the batch gives the row at %s no topic; provision its table first", m.Origin)
	}
	switch parsed.Kind {
	case foreign.Rows:
		parts, err := parsed.Divide(to.Pin)
		if err != nil {
			return e.reject(m, err.Error(), "have the program that wrote it send whole rows")
		}
		return e.forwardParts(m, to, parts)
	case foreign.Tombstone:
		if partition, known := parsed.KeyPartition(to.Pin); known {
			return e.forwardTo(m, to, partition, 1)
		}
		return e.forwardTo(m, to, 0, to.Partitions) // one of them holds the row, and the rest take no harm
	default:
		return e.forwardStatement(m, e.destinations[m.Table])
	}
}

func (e *Encoder) forwardStatement(m change.Message, to *destination) error {
	if e.settings.DDL == config.NoPartition || to.Placement.Topic == "" {
		return nil
	}
	first, count := e.partitionsForDDL(to)
	return e.forwardTo(m, to.Placement, first, count)
}

func (e *Encoder) forwardParts(m change.Message, to change.Placement, parts []foreign.Part) (err error) {
	for _, part := range parts {
		m.Key, m.Value = part.Encode()
		if limit, _ := e.limit(to); m.Size() > limit && part.Halve() != nil {
			err = e.forwardParts(m, to, part.Halve())
		} else {
			err = e.forwardTo(m, to, part.Partition, 1)
		}
		if err != nil || e.out.err != nil {
			return err
		}
	}
	return nil
}

// forwardTo writes the message under one number to count partitions, from the first on.
func (e *Encoder) forwardTo(m change.Message, to change.Placement, first, count int32) error {
	if limit, setting := e.limit(to); m.Size() > limit {
		return e.reject(m, fmt.Sprintf("its %d bytes are more than the %d that %s allows", m.Size(), limit, setting), "raise that limit")
	}
	e.seq++
	for i := int32(0); i < count && e.out.err == nil; i++ {
		e.out.addCopy(&m, to.Topic, first+i, e.seq)
	}
	return nil
}

// limit returns the most that a message may hold, and the setting that says so.
func (e *Encoder) limit(to change.Placement) (int, string) {
	if room := to.TopicMaxBytes - change.RecordOverhead; room < int(e.settings.MaxBytes) {
		return room, "the table topic's max.message.bytes"
	}
	return int(e.settings.MaxBytes), "messages.max_bytes"
}

// reject stops the pipeline, or by choice sends the message to the dead-letter topic.
func (e *Encoder) reject(m change.Message, reason, remedy string) error {
	if e.settings.DeadLetterTopic == "" {
		return fault.Permanentf("the message at %s cannot be passed on: %s; %s, or set messages.dead_letter_topic to go on without it",
			m.Origin, reason, remedy)
	}
	own := []change.Header{
		{Key: "binrelay.error", Value: []byte(reason)},
		{Key: "binrelay.source.topic", Value: []byte(m.Origin.Topic)},
		{Key: "binrelay.source.partition", Value: fmt.Append(nil, m.Origin.Partition)},
		{Key: "binrelay.source.offset", Value: fmt.Append(nil, m.Origin.Offset)},
	}
	m.Headers = append(own, m.Headers...)
	if m.Size() > e.out.outlet.DeadLetterLimit()-change.RecordOverhead {
		m = change.Message{Time: m.Time, Headers: append(own, change.Header{Key: "binrelay.omitted", Value: []byte("true")})}
	}
	e.seq++
	e.deadLetters++
	e.out.addCopy(&m, e.settings.DeadLetterTopic, 0, e.seq)
	return nil
}
