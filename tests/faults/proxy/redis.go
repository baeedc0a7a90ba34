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

// TakingRepair is a read of the requests of `verify --repair` that Redis has not seen.
const TakingRepair Step = "taking-repair"

// Redis starts a proxy for a Redis server.
func Redis(tb testing.TB, target string, watch Watcher) *Proxy {
	tb.Helper()
	return start(tb, rig.FreeAddr(tb), target, func() (requests, replies reader) { return readRedisRequest, readAvailable }, watch)
}

// readRedisRequest needs no parser: a client sends one command at a time, its
// keys come first, and only the save names both the lease and the checkpoint.
func readRedisRequest(from *bufio.Reader) ([]byte, Step, error) {
	chunk, step, err := readAvailable(from)
	has := func(text string) bool { return bytes.Contains(chunk, []byte(text)) }
	switch {
	case has("}:lease") && has("}:checkpoint"):
		step = Saving
	case has("}:hold") && !has("\nget\r") && !has("\nexists\r"):
		step = Holding
	case has("}:repair-requests") && has("\nlpop\r"):
		step = TakingRepair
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
