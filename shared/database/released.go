package database

import (
	"context"
	"net"

	"github.com/go-mysql-org/go-mysql/client"
)

// Dial opens a socket that fails when the server is silent for too long, and closes when ctx ends.
func (s Server) Dial(ctx context.Context) (net.Conn, error) {
	opened, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Identify asks a server who it is, which guards against an address that has come to lead elsewhere.
func (s Server) Identify(conn *client.Conn) (string, error) {
	c := &Conn{Conn: conn}
	if err := s.identify(c); err != nil {
		return "", err
	}
	return c.Identity, nil
}
