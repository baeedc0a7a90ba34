package feed

import (
	"encoding/json"
	"errors"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
	"binrelay/shared/queue"
)

// Record is what a feed keeps of a record until its turn.
type Record struct {
	Offset int64
	// Seq is 0 in a record that binrelay did not write.
	Seq uint64
	// Writer names the pipeline. It is empty in a record of the first release, and in another program's.
	Writer     string
	Time       time.Time
	Key, Value []byte
	// dates is the header message.DatesHeader.
	dates []byte
	// placeholder says that the key and value were left out to save memory.
	placeholder bool
	// misnumbered says that the record has a sequence header, but no number in it.
	misnumbered bool
}

// Cursor is an offset in one partition. Its head is the record at that offset.
type Cursor struct {
	// Partition may be replaced by a later listing of the same partition, to read on to its new End.
	queue.Partition
	feed *Feed

	// reader keeps the rest of its last fetch, which takes fetched bytes.
	reader  queue.Reader
	fetched int
	// window has the unpacked records from the head on, and next is the offset at which it is filled again.
	window []Record
	next   int64

	// These two are about the head.
	admitted bool
	decoded  *message.Message
}

// Cursor makes a cursor at the offset, or at the partition's start if that is later. It reads up to the partition's End.
func (f *Feed) Cursor(partition queue.Partition, offset int64) *Cursor {
	return &Cursor{Partition: partition, feed: f, next: max(offset, partition.Start)}
}

// Head returns nil if the record at the cursor has not been read. The result is valid until the cursor advances.
func (c *Cursor) Head() *Record {
	if len(c.window) == 0 {
		return nil
	}
	return &c.window[0]
}

// Offset is where a later cursor must begin: every record before it was visited or skipped.
func (c *Cursor) Offset() int64 {
	if len(c.window) > 0 {
		return c.window[0].Offset
	}
	return c.next
}

// Origin says where the head is.
func (c *Cursor) Origin() change.Origin {
	return change.Origin{Topic: c.Topic.Name, Partition: c.Number, Offset: c.Offset()}
}

// IsOtherPipelines reports whether the head names another pipeline as its writer.
func (c *Cursor) IsOtherPipelines() bool {
	writer := c.Head().Writer
	return writer != "" && writer != c.feed.pipeline
}

// HasDeadLetters reports whether the cursor is in the dead-letter topic.
func (c *Cursor) HasDeadLetters() bool { return c.Topic.Name == c.feed.deadLetterTopic }

// Advance drops the head.
func (c *Cursor) Advance() {
	c.feed.ahead.unpacked -= c.window[0].size()
	c.window[0] = Record{}
	c.window, c.admitted, c.decoded = c.window[1:], false, nil
	if len(c.window) == 0 {
		c.window = nil // frees the array
	}
}

// Message decodes the head, only once. A dead letter's notice gives a message with a table and no kind.
func (c *Cursor) Message() (m *message.Message, err error) {
	head := c.Head()
	switch {
	case c.decoded != nil:
		return c.decoded, nil
	case c.HasDeadLetters():
		m = &message.Message{}
		err = json.Unmarshal(head.Value, &m.Table)
	case head.misnumbered:
		err = errors.New("its header " + change.SeqHeader + " is no number")
	default:
		record := change.Record{Key: head.Key, Value: head.Value}
		if head.dates != nil {
			record.Headers = []change.Header{{Key: message.DatesHeader, Value: head.dates}}
		}
		m, err = c.feed.messages.Decode(&record)
	}
	if err != nil {
		return nil, err
	}
	m.Seq, c.decoded = head.Seq, m
	return m, nil
}
