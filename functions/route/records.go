package route

import (
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/format"
)

// keptBytes is the most that one batch's buffer may hold on to for the next.
const keptBytes = 24 << 20

// records collects a batch's messages in buffers that the next batch reuses.
type records struct {
	// pipeline is the value of format.PipelineHeader, which all records share.
	pipeline []byte
	// text holds each message's sequence number, key and value, in that order.
	text []byte
	time time.Time
	// list holds the latest records, and all points to every one.
	list    []kgo.Record
	all     []*kgo.Record
	headers []kgo.RecordHeader
	// taken and takenBytes are how much of all and of the text has been handed out.
	taken, takenBytes int
}

// message is one that is being written at the end of the text.
type message struct {
	topic                       string
	partition                   int32
	seq                         uint64
	start, keyStart, valueStart int
}

func (r *records) reset(now time.Time) {
	if cap(r.text) > keptBytes {
		r.text = nil
	}
	clear(r.list) // let go of buffers that the text has outgrown
	clear(r.all)
	clear(r.headers)
	*r = records{pipeline: r.pipeline, text: r.text[:0], time: now, list: r.list[:0], all: r.all[:0], headers: r.headers[:0]}
}

// begin starts a message without a key. The caller appends to the text, and moves valueStart past a key.
func (r *records) begin(topic string, partition int32, seq uint64) message {
	start := len(r.text)
	r.text = strconv.AppendUint(r.text, seq, 10)
	return message{topic, partition, seq, start, len(r.text), len(r.text)}
}

func (r *records) key(m message) []byte {
	if m.keyStart == m.valueStart {
		return nil
	}
	return r.text[m.keyStart:m.valueStart]
}

func (r *records) size(m message) int { return len(r.text) - m.keyStart }

func (r *records) discard(m message) { r.text = r.text[:m.start] }

// addOwnHeaders adds the headers of every message, and returns the index of the
// first. They count against kafka.BatchOverhead, not against messages.max_bytes.
func (r *records) addOwnHeaders(m message) int {
	first := len(r.headers)
	r.headers = append(r.headers, kgo.RecordHeader{Key: format.SeqHeader, Value: r.text[m.start:m.keyStart]})
	if len(r.pipeline) > 0 {
		r.headers = append(r.headers, kgo.RecordHeader{Key: format.PipelineHeader, Value: r.pipeline})
	}
	return first
}

func (r *records) add(m message) {
	first := r.addOwnHeaders(m)
	r.push(kgo.Record{
		Topic:     m.topic,
		Partition: m.partition,
		Timestamp: r.time,
		Key:       r.key(m),
		Value:     r.text[m.valueStart:],
		Headers:   r.headers[first:],
	})
}

// addHeader gives the last message one more header.
func (r *records) addHeader(extra header) {
	if extra.key == "" {
		return
	}
	last := &r.list[len(r.list)-1]
	r.headers = append(r.headers, kgo.RecordHeader{Key: extra.key, Value: r.keep(extra.value)})
	last.Headers = r.headers[len(r.headers)-len(last.Headers)-1:]
}

// addTombstone adds the key without a value.
func (r *records) addTombstone(m message) {
	r.add(m)
	r.list[len(r.list)-1].Value = nil
}

// push never moves an earlier record, which the producer may hold by now.
func (r *records) push(record kgo.Record) {
	if len(r.list) == cap(r.list) {
		r.list = make([]kgo.Record, 0, 2*cap(r.list)+1)
	}
	r.list = append(r.list, record)
	r.all = append(r.all, &r.list[len(r.list)-1])
}

// take returns the records that were added since it was last called.
func (r *records) take() []*kgo.Record {
	added := r.all[r.taken:]
	r.taken, r.takenBytes = len(r.all), len(r.text)
	return added
}

// addCopy adds a message of another program's, with our headers in place of any that it had.
func (r *records) addCopy(m *change.Message, topic string, partition int32, seq uint64) {
	first := r.addOwnHeaders(r.begin(topic, partition, seq))
	for _, header := range m.Headers {
		if header.Key != format.SeqHeader && header.Key != format.PipelineHeader {
			r.headers = append(r.headers, kgo.RecordHeader{Key: header.Key, Value: r.keep(header.Value)})
		}
	}
	// Copied, because a closing client may read the record after the batch is reused.
	key, value := r.keep(m.Key), r.keep(m.Value)
	r.push(kgo.Record{
		Topic: topic, Partition: partition, Timestamp: time.UnixMilli(m.Time), Key: key, Value: value, Headers: r.headers[first:],
	})
}

func (r *records) keep(bytes []byte) []byte {
	if bytes == nil {
		return nil
	}
	r.text = append(r.text, bytes...)
	return r.text[len(r.text)-len(bytes):]
}
