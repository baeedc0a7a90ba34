package database

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"time"
)

// dial opens a socket that fails when the server is silent for too long, and closes when ctx ends.
func (s Server) dial(ctx context.Context) (*socket, error) {
	conn, err := (&net.Dialer{Timeout: s.Timeout}).DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &socket{Conn: conn, timeout: s.Timeout}, nil
}

// socket sets a deadline for each read. go-mysql's own timeout sets three for
// each event, which costs a fifth of the time.
type socket struct {
	net.Conn
	timeout time.Duration
	// atWork tells a slow server from a dead one. It is nil until the session is open.
	atWork func() bool
}

// silence is in the text of the error for a session that has gone dead. go-mysql keeps only the text.
const silence = "the session has been silent"

func (s *socket) Read(buffer []byte) (int, error) {
	n, err := s.readWithin(s.timeout, buffer)
	for s.atWork != nil && errors.Is(err, os.ErrDeadlineExceeded) {
		if s.atWork() {
			n, err = s.readWithin(s.timeout, buffer)
			continue
		}
		// The server may have finished while we asked.
		if n, err = s.readWithin(min(s.timeout, time.Second), buffer); errors.Is(err, os.ErrDeadlineExceeded) {
			return n, fmt.Errorf("%s for over %s, and the server is not seen to work on its request: %w", silence, s.timeout, err)
		}
	}
	return n, err
}

func (s *socket) readWithin(limit time.Duration, buffer []byte) (int, error) {
	if err := s.SetReadDeadline(time.Now().Add(limit)); err != nil {
		return 0, err
	}
	return s.Conn.Read(buffer)
}

// SetReadDeadline takes a closed socket for success. On an error go-mysql would
// close the connection itself, which races with its own reader.
func (s *socket) SetReadDeadline(deadline time.Time) error {
	if err := s.Conn.SetReadDeadline(deadline); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// shouldArrive matches the states in which a session sends, or a dump sends heartbeats.
var shouldArrive = regexp.MustCompile(`(?i)to net|to client|sent all binlog`)

// atWork asks, on a second connection, whether the server is still busy with a
// session's request. An account needs no grant to see its own sessions.
func (s Server) atWork(ctx context.Context, session string) bool {
	conn, _, err := s.open(ctx)
	if err != nil {
		// A server that has no connection to spare is alive, and starting again would gain nothing.
		return isBusy(err)
	}
	defer conn.Close()
	rows, err := conn.Query("SELECT state FROM information_schema.processlist WHERE command <> 'Sleep' AND id = " + session)
	return err == nil && len(rows) > 0 && !shouldArrive.MatchString(rows[0][0])
}
