package capture

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

// spoolMemory is how much of a transaction waits in memory. The rest waits on disk.
const spoolMemory = 4 << 20

// entry is one event of a transaction.
type entry struct {
	// eventType is QUERY_EVENT for DDL, which has no body.
	eventType replication.EventType
	// ref indexes the transaction's feeds, or its statements.
	ref  uint32
	time uint32
	// offset and length locate the event in its file.
	offset uint64
	length uint32
	body   []byte
}

func (e entry) isStatement() bool { return e.eventType == replication.QUERY_EVENT }

const entryHeader = 1 + 4 + 4 + 8 + 4 + 4

// spool keeps entries in order. The older ones are in the file, the newer in the buffer.
type spool struct {
	file    *os.File
	spilled int64
	buffer  []byte
}

func (s *spool) size() int64 { return s.spilled + int64(len(s.buffer)) }

func (s *spool) add(e entry) error {
	s.buffer = append(s.buffer, byte(e.eventType))
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, e.ref)
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, e.time)
	s.buffer = binary.LittleEndian.AppendUint64(s.buffer, e.offset)
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, e.length)
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, uint32(len(e.body)))
	if len(s.buffer)+len(e.body) <= spoolMemory {
		s.buffer = append(s.buffer, e.body...)
		return nil
	}
	if err := s.flush(); err != nil {
		return err
	}
	return s.spill(e.body)
}

// flush moves the buffer to the file.
func (s *spool) flush() error {
	err := s.spill(s.buffer)
	s.buffer = s.buffer[:0]
	return err
}

func (s *spool) spill(data []byte) error {
	if err := s.write(data); err != nil {
		return fmt.Errorf("keep a large transaction on disk: %w; make room there, or point TMPDIR elsewhere", err)
	}
	return nil
}

func (s *spool) write(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "binrelay-"); err != nil {
			return err
		}
		// Unlink the file at once, so that a crash leaves no rows on disk.
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	n, err := s.file.WriteAt(data, s.spilled)
	s.spilled += int64(n)
	return err
}

// truncate forgets what was added since the spool had the size.
func (s *spool) truncate(size int64) {
	s.spilled = min(s.spilled, size)
	s.buffer = s.buffer[:size-s.spilled]
}

func (s *spool) reset() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	*s = spool{buffer: s.buffer[:0]}
}

// each visits the entries. A body is valid only during the call.
func (s *spool) each(visit func(entry) error) error {
	if s.spilled > 0 {
		if err := s.eachSpilled(visit); err != nil {
			return err
		}
	}
	for rest := s.buffer; len(rest) > 0; {
		e, length := readHeader(rest)
		e.body, rest = rest[entryHeader:entryHeader+length], rest[entryHeader+length:]
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) eachSpilled(visit func(entry) error) error {
	file := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.spilled), 256<<10)
	var header [entryHeader]byte
	var body []byte
	for {
		_, err := io.ReadFull(file, header[:])
		if errors.Is(err, io.EOF) {
			return nil
		}
		e, length := readHeader(header[:])
		if err == nil {
			body = slices.Grow(body[:0], length)[:length]
			_, err = io.ReadFull(file, body)
		}
		if err != nil {
			return fmt.Errorf("read a large transaction back from disk: %w", err)
		}
		e.body = body
		if err := visit(e); err != nil {
			return err
		}
	}
}

func readHeader(header []byte) (e entry, length int) {
	e.eventType = replication.EventType(header[0])
	e.ref, e.time = binary.LittleEndian.Uint32(header[1:]), binary.LittleEndian.Uint32(header[5:])
	e.offset, e.length = binary.LittleEndian.Uint64(header[9:]), binary.LittleEndian.Uint32(header[17:])
	return e, int(binary.LittleEndian.Uint32(header[21:]))
}
