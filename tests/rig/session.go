package rig

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/tests/assert"
)

// Conn is one connection as root, in utf8mb4, for one goroutine at a time.
type Conn struct {
	conn *client.Conn
}

// Connect opens a connection outside a test. The caller closes it.
func (m *MySQL) Connect() (*Conn, error) {
	conn, err := client.Connect(m.Addr, "root", "", "", func(c *client.Conn) error {
		return c.SetCollation("utf8mb4_general_ci") // the driver's default is unknown to 5.7 and MariaDB
	})
	if err != nil {
		return nil, err
	}
	return &Conn{conn: conn}, nil
}

// Run runs one statement and returns its rows, if it has any, as the text that the server sent.
func (c *Conn) Run(statement string) ([][]sql.NullString, error) {
	result, err := c.conn.Execute(statement)
	if err != nil {
		return nil, fmt.Errorf("%.300s: %w", statement, err)
	}
	defer result.Close()
	if !result.HasResultset() {
		return nil, nil
	}
	rows := make([][]sql.NullString, len(result.RowDatas))
	for i, packet := range result.RowDatas {
		for len(packet) > 0 {
			text, null, size, err := mysql.LengthEncodedString(packet)
			if err != nil {
				return nil, fmt.Errorf("%.300s: %w", statement, err)
			}
			rows[i] = append(rows[i], sql.NullString{String: string(text), Valid: !null})
			packet = packet[size:]
		}
	}
	return rows, nil
}

// Close drops the connection. Closing twice is harmless.
func (c *Conn) Close() {
	_ = c.conn.Close() // nothing is buffered, so nothing can be lost
}

// Session is a connection whose errors fail the test.
type Session struct {
	*Conn

	tb testing.TB
}

// Session opens a connection that ends with the test.
func (m *MySQL) Session(tb testing.TB) *Session {
	tb.Helper()
	conn, err := m.Connect()
	assert.NoError(tb, err)
	tb.Cleanup(conn.Close)
	return &Session{Conn: conn, tb: tb}
}

// Exec runs a statement that must succeed.
func (s *Session) Exec(statement string) {
	s.tb.Helper()
	assert.NoError(s.tb, s.Try(statement))
}

// Try runs a statement that may fail.
func (s *Session) Try(statement string) error {
	_, err := s.Run(statement)
	return err
}

// Query returns a statement's rows as the text that the server sent.
func (s *Session) Query(statement string) [][]sql.NullString {
	s.tb.Helper()
	rows, err := s.Run(statement)
	assert.NoError(s.tb, err)
	return rows
}
