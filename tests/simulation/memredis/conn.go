package memredis

import (
	"context"
	"net"
	"os"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"binrelay/tests/simulation/network"
)

// Connect gives a process a client with the time limits of lease.Connect, and like that one without retries.
func (s *Server) Connect(link *network.Link) *redis.Client {
	const buffer = 4 << 10 // the default would take most of the time that a new connection costs
	return redis.NewClient(&redis.Options{
		ContextTimeoutEnabled: true, MaxRetries: -1, DialerRetries: 1, Limiter: slowErrors{},
		Protocol: 2, DisableIdentity: true, PoolSize: 20, ReadBufferSize: buffer, WriteBufferSize: buffer,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled, EndpointType: maintnotifications.EndpointTypeNone}, // or it looks up a host
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			return &conn{server: s, link: link, news: make(chan struct{}, 1)}, nil
		},
	})
}

// slowErrors lets a failed call take some time. A loop that tries until its deadline has passed would
// otherwise never end, since the test's clock stands still while a goroutine runs.
type slowErrors struct{}

func (slowErrors) Allow() error { return nil }

func (slowErrors) ReportResult(err error) {
	if err != nil {
		time.Sleep(time.Microsecond)
	}
}

// conn is the client's end of a connection. A write never waits.
type conn struct {
	server *Server
	link   *network.Link
	// news wakes a Read.
	news chan struct{}

	// mu guards the fields below.
	mu sync.Mutex
	// partial is the beginning of a command, and answers is what the client has yet to read.
	partial, answers []byte
	// call names the last request.
	call     string
	deadline time.Time
	broken   error
}

func (c *conn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken != nil {
		return 0, c.broken
	}
	var commands [][]string
	command, rest := parse(append(c.partial, data...))
	for ; command != nil; command, rest = parse(rest) {
		commands = append(commands, command)
	}
	c.partial = rest
	switch {
	case len(commands) == 0:
	case commands[0][0] == "hello":
		// At once, since the client may hold a mutex, and the test's clock stands still while a goroutine waits for one.
		c.answers = append(c.answers, failure("ERR unknown command")...)
	default:
		c.call = nameOf(commands[0])
		network.Send(c.link, network.Redis, c.call, func() ([]byte, error) { return c.serve(commands), nil }, c.receive)
	}
	return len(data), nil
}

// nameOf gives a command and its first key, and for a script the beginning of its digest.
func nameOf(command []string) string {
	switch {
	case command[0] == "evalsha":
		return "script " + command[1][:4] + " " + command[3]
	case command[0] == "eval":
		return "new script " + command[3]
	case len(command) > 1:
		return command[0] + " " + command[1]
	}
	return command[0]
}

func (c *conn) serve(commands [][]string) (answers []byte) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	for _, command := range commands {
		if command[0] != "subscribe" {
			answers = append(answers, c.server.runAndRecord(command)...)
			continue
		}
		channel := command[1]
		c.server.subscribers[channel] = append(c.server.subscribers[channel], c)
		answers = append(answers, array(bulk("subscribe"), bulk(channel), integer(1))...)
	}
	return answers
}

func (c *conn) hasEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.broken != nil
}

func (c *conn) receive(answers []byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken == nil {
		c.answers, c.broken = append(c.answers, answers...), err
	}
	select {
	case c.news <- struct{}{}:
	default:
	}
}

func (c *conn) Read(into []byte) (int, error) {
	for {
		c.mu.Lock()
		n, broken, deadline, call := copy(into, c.answers), c.broken, c.deadline, c.call
		c.answers = c.answers[n:]
		c.mu.Unlock()
		if n > 0 {
			return n, nil
		} else if broken != nil {
			return 0, broken
		}
		var timeout <-chan time.Time
		if !deadline.IsZero() {
			timeout = time.After(time.Until(deadline))
		}
		select {
		case <-c.news:
		case <-timeout:
			c.link.AwaitResume(call)
			return 0, os.ErrDeadlineExceeded
		}
	}
}

func (c *conn) Close() error {
	c.receive(nil, net.ErrClosed)
	return nil
}

func (c *conn) SetReadDeadline(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = deadline
	return nil
}

func (c *conn) SetDeadline(deadline time.Time) error { return c.SetReadDeadline(deadline) }
func (*conn) SetWriteDeadline(time.Time) error       { return nil }
func (*conn) LocalAddr() net.Addr                    { return &net.UnixAddr{Name: "memory"} }
func (*conn) RemoteAddr() net.Addr                   { return &net.UnixAddr{Name: "memory"} }
