package source

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/jobs/relay/binlog"
)

const (
	packetHeader = 4
	// readAhead is the buffer in which all but large events are read where they arrived.
	readAhead = 256 << 10
	// keptBytes is the most that a large event's buffer may hold on to for the next.
	keptBytes = 4 << 20
	// The shortest bodies that go-mysql decodes without a panic.
	shortestFormat, shortestRotate = 2 + 50 + 4 + 1 + 1 + crc32.Size, 8
)

var errChecksum = errors.New("failed checksum or wrong length")

// eventReader reads a dump. go-mysql's own reader copies each event three times and
// allocates for it, which was half of all our work on small transactions.
type eventReader struct {
	socket *bufio.Reader
	// refusal decodes the server's error packet.
	refusal  func([]byte) error
	sequence uint8
	large    []byte
	// streamed is the body of the last event, if that is still on the socket. It must be drained before the next.
	streamed *streamedBody
	// checksummed says that the events of the current file end with a CRC32.
	checksummed bool

	event  replication.BinlogEvent
	header replication.EventHeader
	raw    replication.GenericEvent
}

func newEventReader(socket io.Reader, refusal func([]byte) error) *eventReader {
	// Packet 0 was the request.
	return &eventReader{socket: bufio.NewReaderSize(socket, readAhead), refusal: refusal, sequence: 1}
}

// next returns an event as go-mysql's raw mode would. It is valid until the next call.
func (r *eventReader) next() (*replication.BinlogEvent, error) {
	length, err := r.packetLength()
	if err != nil {
		return nil, err
	}
	r.streamed = nil
	if r.isLargePayload(length) {
		r.streamed, err = r.stream(length)
		r.event = replication.BinlogEvent{Header: &r.header, Event: &binlog.Payload{Body: r.streamed}}
		return &r.event, err
	}
	payload, err := r.payload(length)
	switch {
	case err != nil:
		return nil, err
	case len(payload) > 3 && payload[0] == mysql.ERR_HEADER:
		return nil, r.refusal(slices.Clone(payload))
	case len(payload) == 0 || payload[0] != mysql.OK_HEADER:
		return nil, errors.New("the server has ended the dump")
	}
	whole := payload[1:]
	if r.header.Decode(whole) != nil || int(r.header.EventSize) != len(whole) {
		return nil, fmt.Errorf("a packet of %d bytes does not hold one event", len(whole))
	}
	r.event.Header = &r.header
	r.event.Event, err = r.decode(whole)
	return &r.event, err
}

// isLargePayload reports whether a compressed transaction comes next that is too large for the buffer.
func (r *eventReader) isLargePayload(length int) bool {
	const typeAt = 1 + 4
	if length <= readAhead {
		return false
	}
	start, err := r.socket.Peek(eventStart) // its error comes again
	return err == nil && start[0] == mysql.OK_HEADER && replication.EventType(start[typeAt]) == replication.TRANSACTION_PAYLOAD_EVENT
}

func (r *eventReader) decode(whole []byte) (replication.Event, error) {
	body := whole[replication.EventHeaderSize:]
	if r.header.EventType == replication.FORMAT_DESCRIPTION_EVENT {
		format := &replication.FormatDescriptionEvent{}
		if len(body) < shortestFormat || format.Decode(body) != nil {
			return nil, r.damaged()
		}
		r.checksummed = format.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32
		return format, nil
	}
	if r.checksummed {
		end := len(whole) - crc32.Size
		if len(body) < crc32.Size || crc32.ChecksumIEEE(whole[:end]) != binary.LittleEndian.Uint32(whole[end:]) {
			return nil, r.damaged()
		}
		body = body[:len(body)-crc32.Size]
	}
	if r.header.EventType == replication.ROTATE_EVENT {
		if len(body) < shortestRotate {
			return nil, r.damaged()
		}
		rotate := &replication.RotateEvent{}
		return rotate, rotate.Decode(body)
	}
	r.raw.Data = slices.Clip(body)
	return &r.raw, nil
}

func (r *eventReader) damaged() error {
	return fmt.Errorf("%w for the event that ends at offset %d", errChecksum, r.header.LogPos)
}

// payload joins the packets of one message. Only the last is shorter than the limit.
func (r *eventReader) payload(length int) (_ []byte, err error) {
	if r.large = r.large[:0]; cap(r.large) > keptBytes {
		r.large = nil
	}
	if length <= readAhead {
		return r.take(length)
	}
	for {
		start := len(r.large)
		r.large = slices.Grow(r.large, length)[:start+length]
		if _, err := io.ReadFull(r.socket, r.large[start:]); err != nil || length < mysql.MaxPayloadLen {
			return r.large, err
		}
		if length, err = r.packetLength(); err != nil {
			return nil, err
		}
	}
}

func (r *eventReader) packetLength() (int, error) {
	header, err := r.take(packetHeader)
	if err != nil {
		return 0, err
	}
	if header[3] != r.sequence {
		return 0, fmt.Errorf("packet %d came in place of %d", header[3], r.sequence)
	}
	r.sequence++
	return int(binary.LittleEndian.Uint32(header) & uint32(mysql.MaxPayloadLen)), nil
}

func (r *eventReader) take(count int) ([]byte, error) {
	bytes, err := r.socket.Peek(count)
	if err == nil {
		_, err = r.socket.Discard(count)
	}
	return bytes, err
}
