package route

import (
	"bytes"
	"encoding/json"
	"fmt"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/kafka"
)

// notice stands in for a message that was too large.
type notice struct {
	change.TableName
	// Key is the Kafka key that the message would have had.
	Key       json.RawMessage `json:"key"`
	Topic     string          `json:"topic"`
	Partition int32           `json:"partition"`
	Bytes     int             `json:"bytes"`
	Reason    string          `json:"reason"`
}

func (e *Encoder) fits(to *destination, m message) bool {
	return e.out.size(m) <= min(int(e.settings.MaxBytes), to.Placement.TopicMaxBytes-kafka.BatchOverhead)
}

// oversized refuses a message that does not fit.
func (e *Encoder) oversized(to *destination, m message, key []byte) error {
	size := e.out.size(m)
	limit := fmt.Sprintf("messages.max_bytes (%d)", e.settings.MaxBytes)
	if size <= int(e.settings.MaxBytes) {
		limit = fmt.Sprintf("max.message.bytes or segment.bytes of topic %s (%d, of which %d are overhead)", m.topic, to.Placement.TopicMaxBytes, kafka.BatchOverhead)
	}
	return e.refuse(to, m, key, size, limit)
}

// omittedRow refuses a row of which only the key could be sent to the handler.
func (e *Encoder) omittedRow(to *destination, partition int32, key []byte) error {
	return e.refuse(to, e.out.begin(to.Placement.Topic, partition, e.seq), key, e.omitted, "functions.max_body")
}

// refuse stops the pipeline, or by choice replaces the message with a notice.
func (e *Encoder) refuse(to *destination, m message, key []byte, size int, limit string) error {
	if key = bytes.Clone(key); key == nil {
		key = []byte("null")
	} else if !json.Valid(key) {
		key = jsontext.AppendText(nil, key)
	}
	if e.settings.DeadLetterTopic == "" {
		return fault.Permanentf("a change to table %q with the key %s makes a message of %d bytes, more than %s; "+
			"raise that limit, drop the large column in topics.rules, or set messages.dead_letter_topic to go on without it",
			to.Name, key, size, limit)
	}
	value, err := json.Marshal(notice{to.Name, key, m.topic, m.partition, size, "larger than " + limit})
	if err != nil {
		return fmt.Errorf("encode dead letter: %w", err)
	}
	e.out.discard(m)
	letter := e.out.begin(e.settings.DeadLetterTopic, 0, m.seq)
	e.out.text = append(e.out.text, key...)
	letter.valueStart = len(e.out.text)
	e.out.text = append(e.out.text, value...)
	e.out.add(letter)
	e.deadLetters++
	return nil
}
