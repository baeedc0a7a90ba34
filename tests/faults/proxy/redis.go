package proxy

import (
	"bufio"
	"bytes"
	"testing"

	"binrelay/tests/rig"
)

// Saving is a write of the checkpoint that Redis has not seen.
const Saving Step = "saving"

// Holding is a word in the conversation about a repair's hold that Redis has not seen.
const Holding Step = "holding"

// Redis starts a proxy for a Redis server.
func Redis(tb testing.TB, target string, watch Watcher) *Proxy {
	tb.Helper()
	return start(tb, rig.FreeAddr(tb), target, func() (requests, replies reader) { return readRedisRequest, readAvailable }, watch)
}

// readRedisRequest needs no parser: a client sends one command at a time, its
// keys come first, and only the save names both the lease and the checkpoint.
func readRedisRequest(from *bufio.Reader) ([]byte, Step, error) {
	chunk, step, err := readAvailable(from)
	if bytes.Contains(chunk, []byte("}:lease")) && bytes.Contains(chunk, []byte("}:checkpoint")) {
		step = Saving
	} else if bytes.Contains(chunk, []byte("}:hold")) && !bytes.Contains(chunk, []byte("\nget\r")) && !bytes.Contains(chunk, []byte("\nexists\r")) {
		step = Holding
	}
	return chunk, step, err
}

// readAvailable takes whatever has arrived.
func readAvailable(from *bufio.Reader) ([]byte, Step, error) {
	if _, err := from.Peek(1); err != nil {
		return nil, unremarkable, err
	}
	chunk := make([]byte, from.Buffered())
	_, err := from.Read(chunk)
	return chunk, unremarkable, err
}
