package rocketmq

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"time"
)

// The properties that RocketMQ itself knows.
const (
	KeysProperty = "KEYS"
	TagsProperty = "TAGS"
	IDProperty   = "UNIQ_KEY"
)

const (
	// MaxPropertiesBytes leaves room under the protocol's 32,767 for those that a broker adds.
	MaxPropertiesBytes = 30_000
	// StoredOverhead is the most that a broker adds to each message of a batch, which counts against its limit.
	StoredOverhead = 256

	nameEnd, valueEnd = 1, 2
	// bodyLengthAt is where the body's length stands in an Encoded message. The whole size and 12 zeros precede it.
	bodyLengthAt = 16
)

// Properties are names and values, each followed by its separator.
type Properties []byte

// Add appends a property. Its name and value must be UTF-8 without the bytes 1 and 2.
func (p Properties) Add(name string, value []byte) Properties {
	return append(append(append(append(p, name...), nameEnd), value...), valueEnd)
}

// All gives the names and values.
func (p Properties) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for property := range bytes.SplitSeq(p, []byte{valueEnd}) {
			if name, value, whole := bytes.Cut(property, []byte{nameEnd}); whole && !yield(string(name), value) {
				return
			}
		}
	}
}

// Encoded is one message as it stands in a batch.
type Encoded []byte

// EncodedSize is the length of an Encoded message.
func EncodedSize(body []byte, properties Properties) int {
	return bodyLengthAt + 4 + len(body) + 2 + len(properties)
}

// AppendMessage appends an Encoded message to a buffer.
func AppendMessage(buffer, body []byte, properties Properties) []byte {
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(EncodedSize(body, properties)))
	buffer = append(buffer, make([]byte, bodyLengthAt-4)...)
	buffer = append(binary.BigEndian.AppendUint32(buffer, uint32(len(body))), body...)
	return append(binary.BigEndian.AppendUint16(buffer, uint16(len(properties))), properties...)
}

func (m Encoded) split() (body []byte, properties Properties) {
	end := bodyLengthAt + 4 + int(binary.BigEndian.Uint32(m[bodyLengthAt:]))
	return m[bodyLengthAt+4 : end], Properties(m[end+2:])
}

// Message is one that was read.
type Message struct {
	Offset int64
	// Stored is by the broker's clock.
	Stored     time.Time
	Body       []byte
	Properties Properties
}

// The bits of a stored message's flags.
const (
	compressed, bornOnIPv6, storedOnIPv6 = 0x1, 0x10, 0x20
)

// longTopicMagic marks a message whose topic has a length of two bytes.
const longTopicMagic = 0xdaa320ab

// fieldReader takes the fields of stored messages in turn. Past the end it gives zeros.
type fieldReader struct {
	rest  []byte
	short bool
}

func (r *fieldReader) take(size int64) []byte {
	if size > int64(len(r.rest)) {
		r.rest, r.short = nil, true
		return nil
	}
	taken := r.rest[:size:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *fieldReader) number(size int64) (number int64) {
	for _, b := range r.take(size) {
		number = number<<8 | int64(b)
	}
	return number
}

func (r *fieldReader) skipHost(isIPv6 bool) {
	r.take(4 + 4)
	if isIPv6 {
		r.take(12)
	}
}

func parseMessages(stored []byte) (messages []Message, _ error) {
	for all := (fieldReader{rest: stored}); len(all.rest) > 0; {
		r := fieldReader{rest: all.take(max(0, all.number(4)-4))}
		magic := r.number(4)
		r.take(4 + 4 + 4) // the checksum, the queue and the producer's flag
		m := Message{Offset: r.number(8)}
		r.take(8) // the offset in the broker's log
		flags := r.number(4)
		r.take(8) // the producer's time
		r.skipHost(flags&bornOnIPv6 != 0)
		m.Stored = time.UnixMilli(r.number(8))
		r.skipHost(flags&storedOnIPv6 != 0)
		r.take(4 + 8) // the deliveries so far, and a transaction's offset
		m.Body = r.take(r.number(4))
		if magic == longTopicMagic {
			r.take(r.number(2))
		} else {
			r.take(r.number(1))
		}
		m.Properties = r.take(r.number(2))
		if r.short {
			return nil, errors.New("a broker has sent a message that is cut short")
		}
		if flags&compressed != 0 {
			m.Body = inflate(m.Body)
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// inflate undoes what other producers do to large bodies by default. It leaves any other compression as it is.
func inflate(body []byte) []byte {
	reader, err := zlib.NewReader(bytes.NewReader(body))
	if err != nil {
		return body
	}
	plain, err := io.ReadAll(io.LimitReader(reader, MaxFrameBytes))
	if err != nil {
		return body
	}
	return plain
}
