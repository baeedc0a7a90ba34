package encode

import (
	"strconv"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/format/signal"
)

const (
	// keptBytes is the most that one batch's buffer may hold on to for the next.
	keptBytes = 24 << 20
	// The text goes on in a new block once it is this large and has no more room than this.
	leastBlock, mostBlock, leastRoom = 256 << 10, 16 << 20, 64 << 10
	// mostWaiting is how much may be encoded before it must be stored.
	mostWaiting = 24 << 20
	// What a record and a header take in memory beside their text.
	recordBytes, headerBytes = 176, 40
)

// records collects a batch's messages in buffers that the next batch reuses.
type records struct {
	// pipeline is the value of change.PipelineHeader, which all records share.
	pipeline []byte
	// transaction, if set, is the value of change.TransactionHeader for the rows in hand.
	transaction []byte
	// text holds each message's sequence number, key and value, in that order.
	text []byte
	time time.Time
	// table is that of the change in hand.
	table *change.TableName
	// list and headers hold the records that the outlet has yet to get.
	list    []change.Record
	headers []change.Header

	// A helper has no outlet until its turn has come.
	outlet Outlet
	turn   <-chan turn
	// unsent is the size of the listed records, and waiting that of all that are not stored yet.
	unsent, waiting int
	// err is the outlet's first. No record is kept after it.
	err error
}

// draft is a message that is being written at the end of the text.
type draft struct {
	topic                       string
	partition                   int32
	seq                         uint64
	start, keyStart, valueStart int
}

func (r *records) reset(now time.Time, to Outlet, mostKept int) {
	if cap(r.text) > mostKept {
		r.text = nil
	}
	*r = records{pipeline: r.pipeline, text: r.text[:0], outlet: to, time: now, list: r.list[:0], headers: r.headers[:0]}
}

func (r *records) awaitOutlet() Outlet {
	if r.outlet == nil {
		given := <-r.turn
		r.outlet, r.waiting = given.outlet, r.waiting+given.waiting
	}
	return r.outlet
}

// reserve makes room before a message is begun. It copies nothing, since earlier records keep their own block.
func (r *records) reserve(bytes int) {
	if cap(r.text)-len(r.text) < bytes {
		r.text = make([]byte, 0, max(bytes+leastRoom, min(2*cap(r.text), mostBlock)))
	}
}

// begin starts a message without a key. The caller appends to the text, and moves valueStart past a key.
func (r *records) begin(topic string, partition int32, seq uint64) draft {
	if cap(r.text) >= leastBlock {
		r.reserve(leastRoom)
	}
	start := len(r.text)
	r.text = strconv.AppendUint(r.text, seq, 10)
	return draft{topic, partition, seq, start, len(r.text), len(r.text)}
}

func (r *records) key(m draft) []byte {
	if m.keyStart == m.valueStart {
		return nil
	}
	return r.text[m.keyStart:m.valueStart]
}

func (r *records) size(m draft) int { return len(r.text) - m.keyStart }

func (r *records) discard(m draft) { r.text = r.text[:m.start] }

// addOwnHeaders begins a record with the headers of every message, and returns the
// index of the first. They count against change.RecordOverhead, not against messages.max_bytes.
func (r *records) addOwnHeaders(m draft) int {
	if r.waiting > mostWaiting/mostShares {
		r.awaitOutlet() // so that all helpers together stay within mostWaiting
	}
	if r.waiting > mostWaiting {
		r.drain()
	}
	first := len(r.headers)
	if m.seq != unnumbered {
		r.headers = append(r.headers, change.Header{Key: change.SeqHeader, Value: r.text[m.start:m.keyStart]})
	}
	if len(r.pipeline) > 0 {
		r.headers = append(r.headers, change.Header{Key: change.PipelineHeader, Value: r.pipeline})
	}
	if r.transaction != nil {
		r.headers = append(r.headers, change.Header{Key: change.TransactionHeader, Value: r.transaction})
	}
	return first
}

func (r *records) add(m draft) {
	first := r.addOwnHeaders(m)
	r.push(change.Record{
		Topic:     m.topic,
		Partition: m.partition,
		Time:      r.time,
		Table:     r.table,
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
	r.headers = append(r.headers, change.Header{Key: extra.key, Value: r.keep(extra.value)})
	last.Headers = r.headers[len(r.headers)-len(last.Headers)-1:]
}

// addTombstone adds the key without a value.
func (r *records) addTombstone(m draft) {
	r.addUncounted(m)
	r.list[len(r.list)-1].Value = nil
}

// addSignal adds a message that belongs to no table.
func (r *records) addSignal(m draft) {
	r.addUncounted(m)
	r.list[len(r.list)-1].Table = nil
	r.addHeader(header{signal.Header, []byte("true")})
}

// addUncounted adds a message that is no row, and so names no transaction.
func (r *records) addUncounted(m draft) {
	transaction := r.transaction
	r.transaction = nil
	r.add(m)
	r.transaction = transaction
}

func (r *records) push(record change.Record) {
	r.list = append(r.list, record)
	size := len(record.Key) + len(record.Value)
	r.unsent += size
	r.waiting += size + recordBytes + headerBytes*len(record.Headers)
}

// send gives the outlet the listed records.
func (r *records) send() {
	if r.err == nil {
		r.awaitOutlet().Send(r.list)
	}
	clear(r.list) // let go of buffers that the text has outgrown
	clear(r.headers)
	r.list, r.headers, r.unsent = r.list[:0], r.headers[:0], 0
}

// drain waits until all records are stored, so that memory does not follow what a batch expands to.
func (r *records) drain() {
	r.send()
	if r.err == nil {
		r.err = r.outlet.Flush()
	}
	r.waiting = 0
}

// addCopy adds a message of another program's, with our headers in place of any that it had.
func (r *records) addCopy(m *change.Message, topic string, partition int32, seq uint64) {
	if size := m.Size(); size > leastRoom {
		r.reserve(size + leastRoom)
		r.waiting += size - len(m.Key) - len(m.Value)
	}
	first := r.addOwnHeaders(r.begin(topic, partition, seq))
	for _, header := range m.Headers {
		if header.Key != change.SeqHeader && header.Key != change.PipelineHeader {
			r.headers = append(r.headers, change.Header{Key: header.Key, Value: r.keep(header.Value)})
		}
	}
	// Copied, because a closing client may read the record after the batch is reused.
	key, value := r.keep(m.Key), r.keep(m.Value)
	r.push(change.Record{
		Topic: topic, Partition: partition, Time: time.UnixMilli(m.Time), Key: key, Value: value, Headers: r.headers[first:],
	})
}

func (r *records) keep(bytes []byte) []byte {
	if bytes == nil {
		return nil
	}
	r.text = append(r.text, bytes...)
	return r.text[len(r.text)-len(bytes):]
}
