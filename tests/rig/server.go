package rig

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig/install"
	"binrelay/tests/rig/process"
)

// server is a program with a folder of its own, which can be stopped and started
// again. One goroutine at a time may do that.
type server struct {
	program install.Program
	args    []string
	env     []string
	dir     string
	probe   func() error // nil once the server answers
	// slack is added to the wait for a start.
	slack   time.Duration
	process *process.Process
}

// Start starts a stopped server on its old address and data, and waits until it answers.
func (s *server) Start(tb testing.TB) {
	tb.Helper()
	assert.NoError(tb, s.start())
}

// Stop shuts the server down cleanly and waits until it has ended.
func (s *server) Stop(tb testing.TB) {
	tb.Helper()
	_, err := s.process.Stop(patience)
	assert.NoError(tb, err)
}

// Kill ends the server as a crash would.
func (s *server) Kill(tb testing.TB) {
	tb.Helper()
	s.process.Kill()
}

// Signal sends the server a signal, such as SIGSTOP.
func (s *server) Signal(signal syscall.Signal) { s.process.Signal(signal) }

// Log returns what the server has printed, in all its runs.
func (s *server) Log() string { return s.process.Log() }

// Close kills the server and removes its data. The rig does this for tests.
func (s *server) Close() {
	if s.process != nil {
		s.process.Kill()
	}
	removeScratch(s.dir)
}

func (s *server) start() error {
	if err := s.spawn(); err != nil {
		return err
	}
	return s.await()
}

func (s *server) spawn() error {
	if s.process != nil && s.process.Running() {
		return errors.New("the server is already running")
	}
	cmd := s.program.Command(context.Background(), s.args...)
	cmd.Dir = s.dir
	cmd.Env = append(append(cmd.Env, "TZ=UTC"), s.env...)
	started, err := process.Start(cmd, filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	s.process = started
	return nil
}

// listening is the probe of a server that is ready once it takes connections.
func listening(addr string) func() error {
	return func() error {
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func (s *server) await() error {
	return s.process.Await(patience+s.slack, s.probe)
}
