// Package database connects to MySQL and MariaDB, and reads a table's rows into
// cells that are spelled as those from the binlog are.
package database

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// Server says how to reach one server. It holds no connection.
type Server struct {
	// Section is where the settings stand, such as "mysql". Errors name it.
	Section  string
	Address  string
	User     string
	Password config.Secret
	TLS      config.TLS
	// Timeout is how long a connection may stay silent before it counts as dead.
	Timeout time.Duration
	// Identity, if set, is the only server that the address may lead to.
	Identity string
}

// SourceAt is the pipeline's source at one of its addresses.
func SourceAt(settings config.MySQL, address string) Server {
	return Server{
		Section: "mysql", Address: address, User: settings.User, Password: settings.Password,
		TLS: settings.TLS, Timeout: time.Duration(settings.Timeout),
	}
}

// Dial opens a socket that fails when the server is silent for too long, and closes when ctx ends.
func (s Server) Dial(ctx context.Context) (net.Conn, error) {
	socket, err := (&net.Dialer{Timeout: s.Timeout}).DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return impatientConn{socket, s.Timeout}, nil
}

// impatientConn sets a deadline for each read from the socket. go-mysql's own
// timeout sets three for each event, which costs a fifth of the time.
type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}

// SetReadDeadline takes a closed socket for success. On an error go-mysql would
// close the connection itself, which races with its own reader.
func (c impatientConn) SetReadDeadline(deadline time.Time) error {
	if err := c.Conn.SetReadDeadline(deadline); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// TLSConfig returns nil for a connection without TLS.
func (s Server) TLSConfig() (secure *tls.Config, err error) {
	if !s.TLS.On() {
		return nil, nil
	}
	if secure, err = s.TLS.Client(); err != nil {
		return nil, fault.Permanentf("%s.tls.%w", s.Section, err)
	}
	if secure.ServerName == "" {
		secure.ServerName, _, err = net.SplitHostPort(s.Address)
	}
	return secure, err
}

// ErrorCode returns the number of the server's refusal, or 0 for any other error.
func ErrorCode(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return refusal.Code
	}
	return 0
}

// Codes that go-mysql has no name for.
const (
	errAccountLocked           = 3118
	errSecureTransportRequired = 3159
	errMariaDBAccountLocked    = 4151
)

// Explain adds the remedy to a connection's error. The result is permanent if
// only other settings can cure it.
func (s Server) Explain(err error) error {
	if err == nil || fault.IsPermanent(err) {
		return err
	}
	if remedy := s.tlsRemedy(err); remedy != "" {
		return fault.Permanentf("no TLS with MySQL at %s: %w; %s", s.Address, err, remedy)
	}
	switch ErrorCode(err) {
	case mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_ACCESS_DENIED_NO_PASSWORD_ERROR, mysql.ER_HOST_NOT_PRIVILEGED,
		mysql.ER_MUST_CHANGE_PASSWORD, mysql.ER_MUST_CHANGE_PASSWORD_LOGIN, errAccountLocked, errMariaDBAccountLocked:
		return fault.Permanentf("MySQL at %s refused the login: %w; check %[3]s.user and %[3]s.password, the account, "+
			"and %[3]s.tls if it requires TLS or a certificate", s.Address, err, s.Section)
	}
	return fmt.Errorf("MySQL at %s.address %s: %w; check the address, and that the server is up", s.Section, s.Address, err)
}

// tlsRemedy returns "" for an error that the settings of TLS cannot cure.
func (s Server) tlsRemedy(err error) string {
	setting := s.Section + ".tls"
	switch {
	case ErrorCode(err) == errSecureTransportRequired:
		return fmt.Sprintf("set %[1]s.enabled: true, and %[1]s.ca_file", setting)
	case strings.Contains(err.Error(), "does not support TLS"): // go-mysql gives it no type
		return "give the server a certificate, or remove " + setting
	}
	return config.TLSRemedy(setting, err)
}
