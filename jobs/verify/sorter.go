package verify

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// sorter orders any number of records in bounded memory. Sorted runs wait in a
// temporary file that is unlinked at once, so that not even a crash leaves keys on disk.
type sorter struct {
	memory int
	text   []byte
	spans  []span

	file *os.File
	// ends has the offset after each run.
	ends []int64
}

type span struct{ from, to uint32 }

const spanBytes = 8

func (s *sorter) add(record []byte) error {
	if len(s.spans) > 0 && len(s.text)+len(record)+spanBytes*len(s.spans) > s.memory {
		if err := s.spill(); err != nil {
			return fmt.Errorf("keep keys on disk: %w; make room there, or point TMPDIR elsewhere", err)
		}
	}
	from := uint32(len(s.text))
	s.text = append(s.text, record...)
	s.spans = append(s.spans, span{from, uint32(len(s.text))})
	return nil
}

func (s *sorter) sort() {
	slices.SortFunc(s.spans, func(a, b span) int { return bytes.Compare(s.text[a.from:a.to], s.text[b.from:b.to]) })
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "binrelay-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	s.sort()
	out := bufio.NewWriterSize(s.file, 256<<10)
	for _, at := range s.spans {
		// Flush returns the first error of these writes.
		_, _ = out.Write(binary.BigEndian.AppendUint32(out.AvailableBuffer(), at.to-at.from))
		_, _ = out.Write(s.text[at.from:at.to])
	}
	if err := out.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends, s.text, s.spans = append(s.ends, end), s.text[:0], s.spans[:0]
	return err
}

// each visits all records in order. A record is valid during its visit. More may be added afterwards.
func (s *sorter) each(visit func([]byte)) error {
	s.sort()
	// open has the runs that have a record left. The run with the least record is last.
	var open []*run
	advance := func(r *run) error {
		more, err := r.advance()
		if more {
			at, _ := slices.BinarySearchFunc(open, r, func(a, b *run) int { return bytes.Compare(b.record, a.record) })
			open = slices.Insert(open, at, r)
		}
		return err
	}
	for _, r := range s.runs() {
		if err := advance(r); err != nil {
			return err
		}
	}
	for len(open) > 0 {
		least := open[len(open)-1]
		open = open[:len(open)-1]
		visit(least.record)
		if err := advance(least); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) runs() []*run {
	all, start := []*run{{text: s.text, spans: s.spans}}, int64(0)
	for _, end := range s.ends {
		buffer := min(max(s.memory/len(s.ends), 1<<10), 256<<10)
		all = append(all, &run{file: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), buffer)})
		start = end
	}
	return all
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed
	}
}

// run is sorted records, in the file or in memory.
type run struct {
	record []byte
	file   *bufio.Reader
	text   []byte
	spans  []span
}

func (r *run) advance() (more bool, err error) {
	if r.file == nil {
		if more = len(r.spans) > 0; more {
			r.record, r.spans = r.text[r.spans[0].from:r.spans[0].to], r.spans[1:]
		}
		return more, nil
	}
	header, err := r.file.Peek(4)
	if errors.Is(err, io.EOF) && len(header) == 0 {
		return false, nil
	}
	if err == nil {
		size := int(binary.BigEndian.Uint32(header))
		r.record = slices.Grow(r.record[:0], size)[:size]
		_, _ = r.file.Discard(len(header)) // it was just peeked at
		_, err = io.ReadFull(r.file, r.record)
	}
	if err != nil {
		return false, fmt.Errorf("read keys back from disk: %w", err)
	}
	return true, nil
}
