package source

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// eventStart is what comes before an event's body in its first packet.
const eventStart = 1 + replication.EventHeaderSize

// streamedBody reads the body of an event straight from the socket. It returns
// io.EOF only if the whole event has arrived, and has the right checksum.
type streamedBody struct {
	message message
	// left counts the bytes of the body that are still to come.
	left int
	sum  uint32
	err  error
}

// stream begins to read an event whose first packet has the given length.
func (r *eventReader) stream(length int) (*streamedBody, error) {
	start, err := r.take(eventStart)
	if err != nil {
		return nil, err
	}
	if r.header.Decode(start[1:]) != nil || int(r.header.EventSize) < length-1 {
		return nil, fmt.Errorf("a packet of %d bytes does not hold one event", length-1)
	}
	body := &streamedBody{
		message: message{reader: r, left: length - eventStart, more: length == mysql.MaxPayloadLen},
		left:    int(r.header.EventSize) - replication.EventHeaderSize,
		sum:     crc32.ChecksumIEEE(start[1:]),
	}
	if r.checksummed {
		body.left -= crc32.Size
	}
	return body, nil
}

func (b *streamedBody) Read(buffer []byte) (n int, err error) {
	if b.err == nil && b.left == 0 {
		b.err = b.finish()
	}
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.message.Read(buffer[:min(len(buffer), b.left)])
	b.left, b.sum = b.left-n, crc32.Update(b.sum, crc32.IEEETable, buffer[:n])
	if errors.Is(b.err, io.EOF) {
		b.err = b.message.reader.damaged()
	}
	return n, b.err
}

// finish reads the rest of the message, which must be the checksum alone.
func (b *streamedBody) finish() error {
	var want []byte
	if b.message.reader.checksummed {
		want = binary.LittleEndian.AppendUint32(nil, b.sum)
	}
	rest, err := io.ReadAll(io.LimitReader(&b.message, crc32.Size+1))
	switch {
	case err != nil:
		return err
	case string(rest) != string(want):
		return b.message.reader.damaged()
	}
	return io.EOF
}

// drain reads to the end, and returns what was wrong with the event or the connection.
func (b *streamedBody) drain() error {
	_, err := io.Copy(io.Discard, b)
	return err
}

// message reads the rest of one message across its packets. Only the last is shorter than the limit.
type message struct {
	reader *eventReader
	// left counts the unread bytes of this packet, and more says that another follows.
	left int
	more bool
}

func (m *message) Read(buffer []byte) (n int, err error) {
	if m.left == 0 && m.more {
		m.left, err = m.reader.packetLength()
		m.more = m.left == mysql.MaxPayloadLen
	}
	if err == nil && m.left == 0 {
		return 0, io.EOF
	}
	if err == nil {
		n, err = m.reader.socket.Read(buffer[:min(len(buffer), m.left)])
		m.left -= n
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // the socket's end is not the message's
	}
	return n, err
}
