package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// dumpOf frames bodies as a server does, each as a checksummed rows event.
func dumpOf(bodies ...[]byte) []byte {
	var dump []byte
	sequence := byte(1)
	for _, body := range bodies {
		header := [replication.EventHeaderSize]byte{4: byte(replication.WRITE_ROWS_EVENTv2)}
		binary.LittleEndian.PutUint32(header[9:], uint32(len(header)+len(body)+crc32.Size))
		event := append(header[:], body...)
		rest := append([]byte{mysql.OK_HEADER}, binary.LittleEndian.AppendUint32(event, crc32.ChecksumIEEE(event))...)
		for length := mysql.MaxPayloadLen; length == mysql.MaxPayloadLen; sequence++ {
			length = min(len(rest), mysql.MaxPayloadLen)
			dump = append(binary.LittleEndian.AppendUint32(dump, uint32(length)|uint32(sequence)<<24), rest[:length]...)
			rest = rest[length:]
		}
	}
	return dump
}

func readerOf(socket io.Reader) *eventReader {
	r := newEventReader(socket, func(packet []byte) error { return errors.New(string(packet[3:])) })
	r.checksummed = true
	return r
}

func TestEventsOfEverySizeArriveWhole(t *testing.T) {
	const framing = 1 + replication.EventHeaderSize + crc32.Size
	random := rand.NewChaCha8([32]byte{})
	var bodies [][]byte
	for _, payload := range []int{framing, 100, readAhead, readAhead + 1, 100, mysql.MaxPayloadLen, mysql.MaxPayloadLen + 1, 100} {
		body := make([]byte, payload-framing)
		_, _ = random.Read(body)
		bodies = append(bodies, body)
	}
	for range 300 { // the sequence number wraps
		bodies = append(bodies, []byte("row"))
	}
	r := readerOf(iotest.HalfReader(bytes.NewReader(dumpOf(bodies...))))
	for i, want := range bodies {
		event, err := r.next()
		if err != nil || !bytes.Equal(event.Event.(*replication.GenericEvent).Data, want) {
			t.Fatalf("event %d of %d bytes is wrong: %v", i, len(want), err)
		}
	}
	if cap(r.large) > keptBytes {
		t.Errorf("%d bytes are kept after small events", cap(r.large))
	}
}

func TestADamagedDumpYieldsNoEvent(t *testing.T) {
	whole := dumpOf([]byte("the rows"))
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x40
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			if _, err := readerOf(bytes.NewReader(damaged)).next(); err == nil {
				t.Errorf("damage at byte %d passed", i)
			}
		}
	}
}

func TestAnEventOfTheWrongTypeIsDamageAndNoPanic(t *testing.T) {
	const typeAt = packetHeader + 1 + 4
	for eventType, longest := range map[replication.EventType]int{replication.FORMAT_DESCRIPTION_EVENT: 100, replication.ROTATE_EVENT: 3} {
		for length := range longest + 1 {
			dump := dumpOf(make([]byte, length))
			dump[typeAt] = byte(eventType)
			r := readerOf(bytes.NewReader(dump))
			r.checksummed = false
			if _, err := r.next(); !errors.Is(err, errChecksum) {
				t.Errorf("%s of %d bytes gives %v", eventType, length, err)
			}
		}
	}
}

func TestTheServersRefusalIsTheError(t *testing.T) {
	_, err := readerOf(strings.NewReader("\x09\x00\x00\x01\xff\xd4\x04purged")).next()
	if err == nil || err.Error() != "purged" {
		t.Errorf("got %v", err)
	}
}
