package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/fault"
)

func framed(eventType replication.EventType, body []byte, trailer int) []byte {
	header := [replication.EventHeaderSize]byte{4: byte(eventType)}
	binary.LittleEndian.PutUint32(header[9:], uint32(len(header)+len(body)+trailer))
	return append(header[:], body...)
}

// compressedDump has one compressed transaction of incompressible row events, in a message of at least the given size.
func compressedDump(rowEvents, size int) []byte {
	random, row := rand.NewChaCha8([32]byte{}), make([]byte, 8<<10)
	payload := bytes.NewBuffer([]byte{replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD, 1, replication.ZSTD, replication.OTW_PAYLOAD_HEADER_END_MARK})
	encoder, _ := zstd.NewWriter(payload, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	for range rowEvents {
		_, _ = random.Read(row)
		_, _ = encoder.Write(framed(replication.WRITE_ROWS_EVENTv2, row, 0))
	}
	_, _ = encoder.Write(framed(replication.XID_EVENT, make([]byte, 8), 0))
	_ = encoder.Close()
	const skippableHead = 8
	if room := size - eventStart - payload.Len() - crc32.Size - skippableHead; room >= 0 {
		payload.Write(binary.LittleEndian.AppendUint32([]byte{0x50, 0x2a, 0x4d, 0x18}, uint32(room)))
		payload.Write(make([]byte, room))
	}
	event := framed(replication.TRANSACTION_PAYLOAD_EVENT, payload.Bytes(), crc32.Size)
	rest := append([]byte{mysql.OK_HEADER}, binary.LittleEndian.AppendUint32(event, crc32.ChecksumIEEE(event))...)
	var dump []byte
	for sequence, length := 1, mysql.MaxPayloadLen; length == mysql.MaxPayloadLen; sequence++ {
		length = min(len(rest), mysql.MaxPayloadLen)
		dump = append(binary.LittleEndian.AppendUint32(dump, uint32(length|sequence<<24)), rest[:length]...)
		rest = rest[length:]
	}
	return dump
}

func stepsOf(dump []byte) (counts map[binlog.Kind]int, err error) {
	counts = map[binlog.Kind]int{}
	cursor, _ := binlog.NewCursor(binlog.Point{Place: binlog.Place{File: "b.000001"}}, schema.Dialect{}, func(step *binlog.Step) error {
		counts[step.Kind]++
		return nil
	})
	return counts, (&handler{cursor: cursor}).handleAll(readerOf(bytes.NewReader(dump)))
}

func TestACompressedTransactionOfAnySizeIsNeverHeld(t *testing.T) {
	for _, c := range []struct{ rowEvents, size int }{
		{1, 0}, {1, readAhead}, {1, readAhead + 1}, {1, mysql.MaxPayloadLen}, {1, mysql.MaxPayloadLen + 2}, {5000, 0},
	} {
		dump := compressedDump(c.rowEvents, c.size)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		counts, err := stepsOf(dump)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, io.EOF) || counts[binlog.Rows] != c.rowEvents || counts[binlog.Commit] != 1 {
			t.Errorf("%+v gives the steps %v, and %v", c, counts, err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
			t.Errorf("%d bytes were allocated for a dump of %d", allocated, len(dump))
		}
	}
}

func TestABrokenCompressedTransactionNeverCommits(t *testing.T) {
	whole := compressedDump(40, 0)
	for _, at := range []int{eventStart + packetHeader + 2, 40, len(whole) / 2, len(whole) - 40, len(whole) - 5, len(whole) - 1} {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x01
		if counts, err := stepsOf(flipped); !errors.Is(err, errChecksum) || counts[binlog.Commit] != 0 {
			t.Errorf("damage at byte %d gives the steps %v, and %v", at, counts, err)
		}
		// A connection that breaks is no reason to stop the pipeline.
		if counts, err := stepsOf(whole[:at]); !errors.Is(err, io.ErrUnexpectedEOF) || fault.IsPermanent(err) || counts[binlog.Commit] != 0 {
			t.Errorf("a cut at byte %d gives the steps %v, and %v", at, counts, err)
		}
	}
}
