package binlog

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// Payload is a compressed transaction that is too large to hold. Body may
// return io.EOF only once it knows that all that it gave was right.
type Payload struct {
	replication.GenericEvent
	Body io.Reader
}

// keptBytes is the most that a large event's buffer may hold on to for the next transaction.
const keptBytes = 4 << 20

// inflater unpacks compressed transactions one event at a time. go-mysql's own
// would hold the whole transaction in memory, several times over.
type inflater struct {
	zstd   *zstd.Decoder
	buffer []byte
	// head is the header of the next event, or a field ahead of the payload.
	head [replication.EventHeaderSize]byte
}

// each visits the last event, which is the commit, only after the body has ended well.
func (f *inflater) each(body io.Reader, visit func(*replication.EventHeader, []byte) error) error {
	events, err := f.open(body)
	if err == nil {
		_, err = io.ReadFull(events, f.head[:])
	}
	var header replication.EventHeader
	for last := false; err == nil && !last; {
		if last, err = f.read(events, &header); last {
			_, err = io.Copy(io.Discard, body)
		} else if err == nil && header.EventType == replication.XID_EVENT {
			err = errors.New("a compressed transaction goes on after its commit")
		}
		if err == nil {
			if err := visit(&header, f.buffer); err != nil {
				return err
			}
		}
	}
	if cap(f.buffer) > keptBytes {
		f.buffer = nil
	}
	if err != nil {
		return malformed(err)
	}
	return nil
}

// read reads the event whose header is in head, and then the next one's header.
func (f *inflater) read(events io.Reader, header *replication.EventHeader) (last bool, err error) {
	if err := header.Decode(f.head[:]); err != nil {
		return false, err
	}
	size := int(header.EventSize) - replication.EventHeaderSize
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	if _, err := io.ReadFull(events, f.buffer); err != nil {
		return false, err
	}
	if _, err = io.ReadFull(events, f.head[:]); errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

// readCompression reads the fields ahead of the payload, each a type, a length and a value.
func (f *inflater) readCompression(body io.Reader) (compression uint64, err error) {
	compression = replication.NONE
	for {
		if _, err := io.ReadFull(body, f.head[:1]); err != nil || f.head[0] == replication.OTW_PAYLOAD_HEADER_END_MARK {
			return compression, err
		}
		field := f.head[0]
		if _, err := io.ReadFull(body, f.head[:1]); err != nil {
			return 0, err
		}
		length := int(f.head[0])
		f.buffer = slices.Grow(f.buffer[:0], length)[:length]
		if _, err := io.ReadFull(body, f.buffer); err != nil {
			return 0, err
		}
		if field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compression, _, _ = mysql.LengthEncodedInt(f.buffer)
		}
	}
}

// open returns the events within a payload.
func (f *inflater) open(payload io.Reader) (io.Reader, error) {
	compression, err := f.readCompression(payload)
	if err != nil {
		return nil, err
	}
	switch {
	case compression == replication.NONE:
		return payload, nil
	case compression != replication.ZSTD:
		return nil, fmt.Errorf("unknown compression %d", compression)
	case f.zstd != nil:
		return f.zstd, f.zstd.Reset(payload)
	}
	// With no concurrency it starts no goroutine, and needs no Close.
	f.zstd, err = zstd.NewReader(payload, zstd.WithDecoderConcurrency(1))
	return f.zstd, err
}
