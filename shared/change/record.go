package change

import (
	"strconv"
	"time"
)

// The headers that binrelay gives every message.
const (
	// SeqHeader holds the sequence number.
	SeqHeader = "binrelay.seq"
	// PipelineHeader names the pipeline. Messages of the first release lack it.
	PipelineHeader = "binrelay.pipeline"
)

// RecordOverhead is the room that a topic's limit must leave above a
// message's key and value, for its headers and the queue's framing.
const RecordOverhead = 1 << 10

// Record is a message as any queue takes it or gives it back.
type Record struct {
	Topic     string
	Partition int32
	// Restamped says that Time is the broker's, and not the one that the record was written with.
	Restamped bool
	// Offset is set only in a record that was read.
	Offset int64
	Time   time.Time
	// Key and Value are nil for null, which is not the same as empty.
	Key, Value []byte
	Headers    []Header
	// Table is set only in a record that is written for a change, for a queue that tags its messages.
	Table *TableName
}

func (r *Record) header(key string) (value []byte, found bool) {
	for _, header := range r.Headers {
		if header.Key == key {
			return header.Value, true
		}
	}
	return nil, false
}

// Seq returns the sequence number, and whether the record has a valid one.
func (r *Record) Seq() (uint64, bool) {
	text, _ := r.header(SeqHeader)
	seq, err := strconv.ParseUint(string(text), 10, 64)
	return seq, err == nil
}

// IsForeign reports whether another program wrote the record.
func (r *Record) IsForeign() bool {
	_, ours := r.header(SeqHeader)
	return !ours
}

// Pipeline names the pipeline that wrote the record. It is empty for a message of
// the first release, which counts for every pipeline, and for another program's.
func (r *Record) Pipeline() string {
	name, _ := r.header(PipelineHeader)
	return string(name)
}

// Origin says where a record was read.
func (r *Record) Origin() Origin { return Origin{r.Topic, r.Partition, r.Offset} }
