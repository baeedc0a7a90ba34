// Package rocketmq is a small client of RocketMQ's remoting protocol, for releases 4.9 and 5.
// It makes one request for each call, and repeats no send. Names are given without the namespace.
package rocketmq

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"binrelay/shared/config"
)

const (
	brokerTimeout, nameServerTimeout = 15 * time.Second, 3 * time.Second
	// idleLife is well below the two minutes after which a server closes a silent connection.
	idleLife = time.Minute
)

// Client is safe for concurrent use. Each request has a connection to itself while it lasts.
type Client struct {
	settings config.RocketMQ
	secure   *tls.Config // nil without TLS
	// nameServer indexes the one that answered last.
	nameServer atomic.Int32

	// mu guards idle, which has the unused connections by address, and is nil after Close.
	mu   sync.Mutex
	idle map[string][]idleConn
}

type idleConn struct {
	net.Conn
	since time.Time
}

// NewClient makes no request, so an error is one of configuration. The caller must Close it.
func NewClient(settings config.RocketMQ) (c *Client, err error) {
	c = &Client{settings: settings, idle: map[string][]idleConn{}}
	if !settings.TLS.On() {
		return c, nil
	}
	if c.secure, err = settings.TLS.Client(); err != nil {
		return nil, fmt.Errorf("rocketmq.tls.%w", err)
	}
	return c, nil
}

// Close ends the idle connections, and each of the others after its request.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conns := range c.idle {
		closeAll(conns)
	}
	c.idle = nil
}

func closeAll(conns []idleConn) {
	for _, conn := range conns {
		_ = conn.Close() // nothing is under way on it
	}
}

// qualify puts the namespace before the name of a topic or a group.
func (c *Client) qualify(name string) string {
	if c.settings.Namespace == "" {
		return name
	}
	return c.settings.Namespace + "%" + name
}

// unqualify is qualify's inverse. It is false for a name of another namespace, and for a group's retry topic.
func (c *Client) unqualify(name string) (string, bool) {
	name, ours := strings.CutPrefix(name, c.qualify(""))
	return name, ours && !strings.Contains(name, "%")
}

// askNameServer tries each name server in turn, until one answers.
func (c *Client) askNameServer(ctx context.Context, r request) (answer response, err error) {
	servers, first := c.settings.NameServers, int(c.nameServer.Load())
	for i := range servers {
		next := (first + i) % len(servers)
		answer, err = c.ask(ctx, string(servers[next]), nameServerTimeout, r)
		if err == nil || errors.As(err, new(*RefusalError)) {
			c.nameServer.Store(int32(next))
			return answer, err
		}
	}
	return answer, fmt.Errorf("no name server answers: %w; check rocketmq.name_servers, and that they are up", err)
}

func (c *Client) askBroker(ctx context.Context, broker Broker, r request) (response, error) {
	if err := broker.CheckPresent(); err != nil {
		return response{}, err
	}
	answer, err := c.ask(ctx, broker.Address, brokerTimeout, r)
	if err != nil {
		err = fmt.Errorf("broker %s: %w", broker.Name, err)
	}
	return answer, err
}

// ask returns a *RefusalError, together with the answer, for any code but success.
func (c *Client) ask(ctx context.Context, address string, timeout time.Duration, r request) (answer response, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if c.settings.AccessKey != "" {
		r.sign(c.settings.AccessKey, string(c.settings.SecretKey))
	}
	if conn := c.take(address); conn != nil {
		// The server may have restarted since the connection's last use. A send may have been stored all the same.
		if answer, err = c.exchange(ctx, address, conn, r); err == nil {
			return answer, r.refusal(answer)
		} else if r.body != nil || ctx.Err() != nil {
			return answer, err
		}
	}
	conn, err := c.dial(ctx, address)
	if err != nil {
		return answer, err
	}
	if answer, err = c.exchange(ctx, address, conn, r); err != nil {
		return answer, err
	}
	return answer, r.refusal(answer)
}

func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	if c.secure != nil {
		return (&tls.Dialer{Config: c.secure}).DialContext(ctx, "tcp", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// exchange keeps the connection for the next request, or closes it and the server's other idle ones.
func (c *Client) exchange(ctx context.Context, address string, conn net.Conn, r request) (answer response, err error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	if err = r.write(conn); err == nil {
		answer, err = readResponse(conn)
	}
	if !stop() {
		err = ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.idle != nil {
		c.idle[address] = append(c.idle[address], idleConn{conn, time.Now()})
		return answer, nil
	}
	closeAll(append(c.idle[address], idleConn{Conn: conn}))
	delete(c.idle, address)
	if err != nil {
		return answer, fmt.Errorf("no answer from %s: %w", address, err)
	}
	return answer, nil
}

func (c *Client) take(address string) net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	conns := c.idle[address]
	if len(conns) == 0 {
		return nil
	}
	newest := conns[len(conns)-1]
	if time.Since(newest.since) > idleLife {
		closeAll(conns)
		delete(c.idle, address)
		return nil
	}
	c.idle[address] = conns[:len(conns)-1]
	return newest.Conn
}
