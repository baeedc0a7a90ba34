package encode

import (
	"bytes"
	"encoding/json"
	"fmt"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/jsontext"
	"binrelay/shared/format/message"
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

func (e *Encoder) fits(to *destination, size int) bool {
	return size <= min(int(e.settings.MaxBytes), to.Placement.TopicMaxBytes-change.RecordOverhead)
}

// measuredFrom is the text of rows below which their message is simply built, which is quicker.
const measuredFrom = 1 << 20

// measure returns no more than the size of the rows' message, and for large rows that size
// itself, without building the message. If it fits, the text then has room for it.
func (e *Encoder) measure(to *destination, rows []change.RowChange) int {
	text, columns := 0, len(to.Definition.Columns)
	for i := range rows {
		text += rows[i].Row.Bytes(columns) + rows[i].Before.Bytes(columns)
	}
	if text < measuredFrom {
		return 0
	}
	e.meter, e.stamp.Meter = message.Meter{}, &e.meter
	size := len(to.format.AppendRows(nil, &e.stamp, rows))
	size += e.meter.Omitted
	e.stamp.Meter = nil
	if e.fits(to, size) {
		e.out.reserve(size + leastRoom)
	}
	return size
}

// keyOf returns the Kafka key of a row that is refused. A key on the prefix of
// a large value holds all of that value, and is then left out.
func keyOf(to *destination, row *change.RowChange) []byte {
	for _, name := range to.Definition.PrimaryKey {
		if i := to.Definition.Index(name); i >= 0 {
			if text, _ := row.At(i); len(text) >= measuredFrom {
				return nil
			}
		}
	}
	return to.appendPlainKey(nil, row)
}

// oversized refuses a message that does not fit.
func (e *Encoder) oversized(to *destination, m draft, key []byte, size int) error {
	limit := fmt.Sprintf("messages.max_bytes (%d)", e.settings.MaxBytes)
	if to.Placement.Queues != "" && size > to.Placement.TopicMaxBytes-change.RecordOverhead {
		limit = fmt.Sprintf("the brokers' maxMessageSize (%d, of which %d are overhead), and messages.max_bytes is %d", to.Placement.TopicMaxBytes, change.RecordOverhead, e.settings.MaxBytes)
	} else if size <= int(e.settings.MaxBytes) {
		limit = fmt.Sprintf("max.message.bytes or segment.bytes of topic %s (%d, of which %d are overhead)", m.topic, to.Placement.TopicMaxBytes, change.RecordOverhead)
	}
	return e.refuse(to, m, key, size, limit)
}

// refuse stops the pipeline, or by choice replaces the message with a notice.
func (e *Encoder) refuse(to *destination, m draft, key []byte, size int, limit string) error {
	if key = bytes.Clone(key); key == nil {
		key = []byte("null")
	} else if !json.Valid(key) {
		key = jsontext.AppendText(nil, key)
	}
	if e.settings.DeadLetterTopic == "" {
		err := fault.Permanentf("a change to table %q with the key %.1000s makes a message of %d bytes, more than %s; "+
			"raise that limit, drop the large column in topics.rules, or set messages.dead_letter_topic to go on without it",
			to.Name, key, size, limit)
		if e.stamp.Snapshot {
			return fmt.Errorf("%w: %w", change.ErrSnapshotRow, err)
		}
		return err
	}
	n := notice{to.Name.Whole(), key, m.topic, m.partition, size, "larger than " + limit}
	value, err := json.Marshal(n)
	if len(key)+len(value) > e.out.awaitOutlet().DeadLetterLimit()-change.RecordOverhead { // the key itself is too large
		n.Key = []byte("null")
		value, err = json.Marshal(n)
	}
	if err != nil {
		return fmt.Errorf("encode dead letter: %w", err)
	}
	e.out.discard(m)
	letter := e.out.begin(e.settings.DeadLetterTopic, 0, m.seq)
	e.out.text = append(e.out.text, n.Key...)
	letter.valueStart = len(e.out.text)
	e.out.text = append(e.out.text, value...)
	e.out.add(letter)
	e.deadLetters++
	return nil
}
