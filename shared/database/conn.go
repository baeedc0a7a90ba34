package database

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"binrelay/shared/change"
)

// Conn is one session, in utf8mb4 and with an empty sql_mode, for one goroutine at a time.
type Conn struct {
	*client.Conn
	// Identity tells the server from every other.
	Identity string

	hangUp context.CancelFunc
}

// Connect opens a session that lasts until it is closed or ctx ends. Its errors are explained.
func (s Server) Connect(ctx context.Context) (*Conn, error) {
	secure, err := s.TLSConfig()
	if err != nil {
		return nil, s.Explain(err)
	}
	ctx, hangUp := context.WithCancel(ctx)
	c := &Conn{hangUp: hangUp}
	c.Conn, err = client.ConnectWithDialer(ctx, "tcp", s.Address, s.User, string(s.Password), "",
		func(context.Context, string, string) (net.Conn, error) { return s.Dial(ctx) },
		func(conn *client.Conn) error { conn.SetTLSConfig(secure); return nil })
	if err != nil {
		hangUp()
		return nil, s.Explain(err)
	}
	if _, err = c.Execute("SET NAMES utf8mb4, sql_mode = '', sql_quote_show_create = 1"); err == nil {
		c.Identity, err = s.Identify(c.Conn)
	}
	if err != nil {
		c.Close()
		return nil, s.Explain(err)
	}
	return c, nil
}

// Identify asks a server who it is, which guards against an address that has come to lead elsewhere.
func (s Server) Identify(conn *client.Conn) (string, error) {
	c, query := &Conn{Conn: conn}, "SELECT CONCAT('mysql:', @@server_uuid)"
	if c.MariaDB() {
		query = "SELECT CONCAT('mariadb:', @@server_id)"
	}
	identity, err := c.Value(query)
	if err == nil && s.Identity != "" && identity != s.Identity {
		return "", fmt.Errorf("%s has taken the place of %s", identity, s.Identity)
	}
	return identity, err
}

// Close ends the session, and rolls back what it has not committed.
func (c *Conn) Close() {
	_ = c.Quit()
	c.hangUp()
}

// MariaDB tells MariaDB from MySQL.
func (c *Conn) MariaDB() bool { return strings.Contains(c.GetServerVersion(), "MariaDB") }

func (c *Conn) isMySQL57() bool { return strings.HasPrefix(c.GetServerVersion(), "5.7.") }

// Query returns rows as text, with NULL as "". Arguments are bound to the statement's question marks.
func (c *Conn) Query(sql string, arguments ...any) ([][]string, error) {
	result, err := c.Execute(sql, arguments...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	if result.Resultset == nil {
		return nil, nil
	}
	table := make([][]string, len(result.Values))
	for r := range table {
		for column := range result.Fields {
			text, err := result.GetString(r, column)
			if err != nil {
				return nil, err
			}
			table[r] = append(table[r], strings.Clone(text)) // the result's memory goes back to a pool
		}
	}
	return table, nil
}

// Value returns the first cell of a query's result, or "" if it has no rows.
func (c *Conn) Value(sql string, arguments ...any) (string, error) {
	table, err := c.Query(sql, arguments...)
	if err != nil || len(table) == 0 {
		return "", err
	}
	return table[0][0], nil
}

// Quote makes an identifier of any name.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// QuoteTable makes a qualified identifier of a table's name.
func QuoteTable(name change.TableName) string { return Quote(name.Database) + "." + Quote(name.Table) }
