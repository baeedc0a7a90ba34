// Package database connects to MySQL and MariaDB, and reads a table's rows into
// cells that are written as those from the binlog are.
package database

import (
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
	// Timeout is how long a connection may stay silent before it counts as dead,
	// unless the server is seen to be at work on its request.
	Timeout time.Duration
	// Identity and Node, if set, name the only server that the address may lead to.
	Identity string
	Node     string
}

// SourceAt is the pipeline's source at one of its addresses.
func SourceAt(settings config.MySQL, address string) Server {
	return Server{
		Section: "mysql", Address: address, User: settings.User, Password: settings.Password,
		TLS: settings.TLS, Timeout: time.Duration(settings.Timeout),
	}
}

// TLSConfig returns nil for a connection without TLS.
func (s Server) TLSConfig() (secure *tls.Config, err error) {
	if !s.TLS.On() {
		return nil, nil
	}
	if secure, err = s.TLS.Client(); err != nil {
		return nil, fault.Permanentf("%s.tls.%w", s.Section, err)
	}
	secure.CipherSuites = cipherSuites()
	if secure.ServerName == "" {
		secure.ServerName, _, err = net.SplitHostPort(s.Address)
	}
	return secure, err
}

// cipherSuites adds to Go's suites two with RSA key exchange, since many builds of MySQL 5.7 have
// no ECDHE. Go offers them last, and they do not apply to TLS 1.3.
func cipherSuites() (ids []uint16) {
	for _, suite := range tls.CipherSuites() {
		ids = append(ids, suite.ID)
	}
	return append(ids, tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384)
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
	switch {
	case isBusy(err):
		return fmt.Errorf("MySQL at %s takes no further connection: %w; raise max_connections, or the limits of the account in %s.user", s.Address, err, s.Section)
	case ErrorCode(err) != 0:
		return fmt.Errorf("MySQL at %s answered: %w; see the server's log", s.Address, err)
	case strings.Contains(err.Error(), silence):
		return fmt.Errorf("MySQL at %s has stopped answering: %w; check the server and the network, or raise %s.timeout", s.Address, err, s.Section)
	}
	return fmt.Errorf("MySQL at %s.address %s: %w; check the address, and that the server is up", s.Section, s.Address, err)
}

func isBusy(err error) bool {
	code := ErrorCode(err)
	return code == mysql.ER_CON_COUNT_ERROR || code == mysql.ER_TOO_MANY_USER_CONNECTIONS || code == mysql.ER_USER_LIMIT_REACHED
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
