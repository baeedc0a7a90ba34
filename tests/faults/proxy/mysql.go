package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/tests/rig"
)

// MidTransaction is a rows event. The relay has the start of its transaction, and not the end.
const MidTransaction Step = "mid-transaction"

// MySQL starts a proxy for a MySQL or MariaDB server.
func MySQL(tb testing.TB, target string, watch Watcher) *Proxy {
	tb.Helper()
	return start(tb, rig.FreeAddr(tb), target, func() (requests, replies reader) { return readAvailable, readMySQLReply }, watch)
}

// The steps of a transaction in the target of `binrelay apply`.
const (
	// Applying is a COMMIT that the server has not seen.
	Applying Step = "applying"
	// Applied is the server's answer to COMMIT.
	Applied Step = "applied"
)

// Target starts a proxy for a server that `binrelay apply` writes to. A client
// waits for the answer to each statement, so a statement ends what has arrived.
func Target(tb testing.TB, target string, watch Watcher) *Proxy {
	tb.Helper()
	return start(tb, rig.FreeAddr(tb), target, func() (requests, replies reader) {
		var committing atomic.Bool
		requests = func(from *bufio.Reader) ([]byte, Step, error) {
			chunk, step, err := readAvailable(from)
			if bytes.HasSuffix(chunk, []byte("COMMIT")) {
				committing.Store(true)
				step = Applying
			}
			return chunk, step, err
		}
		replies = func(from *bufio.Reader) ([]byte, Step, error) {
			chunk, step, err := readAvailable(from)
			if committing.Swap(false) {
				step = Applied
			}
			return chunk, step, err
		}
		return requests, replies
	}, watch)
}

func readMySQLReply(from *bufio.Reader) ([]byte, Step, error) {
	const headerSize, lengthMask = 4, 1<<24 - 1
	header, err := from.Peek(headerSize)
	if err != nil {
		return nil, unremarkable, err
	}
	packet := make([]byte, headerSize+binary.LittleEndian.Uint32(header)&lengthMask)
	if _, err := io.ReadFull(from, packet); err != nil || !holdsRows(packet[headerSize:]) {
		return packet, unremarkable, err
	}
	return packet, MidTransaction, nil
}

// holdsRows knows an event by its OK byte, and a header that gives the right size.
func holdsRows(payload []byte) bool {
	var header replication.EventHeader
	if len(payload) == 0 || payload[0] != 0 || header.Decode(payload[1:]) != nil || int(header.EventSize) != len(payload)-1 {
		return false
	}
	return replication.WRITE_ROWS_EVENTv1 <= header.EventType && header.EventType <= replication.DELETE_ROWS_EVENTv1 ||
		replication.WRITE_ROWS_EVENTv2 <= header.EventType && header.EventType <= replication.DELETE_ROWS_EVENTv2
}
