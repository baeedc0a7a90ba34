package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"testing"

	"binrelay/tests/assert"
)

const loopback = "127.0.0.1"

// claims keeps the sockets of ReserveAddr from being collected, and so closed.
var claims sync.Map

// FreeAddr returns a loopback address that nothing listens on. See [ReserveAddr].
func FreeAddr(tb testing.TB) string {
	tb.Helper()
	addr, err := ReserveAddr()
	assert.NoError(tb, err)
	return addr
}

// ReserveAddr returns a loopback address that stays free while its server is
// starting or stopped. The port lies below those that the kernel gives to
// outgoing connections, and the UDP port of the same number is held as a claim
// against other test processes.
func ReserveAddr() (string, error) {
	const lowest, highest, attempts = 12000, 32000, 100
	var err error
	for range attempts {
		port := lowest + rand.IntN(highest-lowest)
		if err = claimPort(port); err == nil {
			return fmt.Sprintf("%s:%d", loopback, port), nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func claimPort(port int) error {
	addr := &net.TCPAddr{IP: net.ParseIP(loopback), Port: port}
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr.AddrPort()))
	if err != nil {
		return err
	}
	claims.Store(addr.Port, socket)
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

func portOf(addr string) string {
	return addr[len(loopback)+1:]
}
