package database

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"binrelay/shared/change"
)

// Conn is one session, for one goroutine at a time. It is in utf8mb4 with an empty
// sql_mode, and no global setting but time_zone changes what its queries return.
type Conn struct {
	*client.Conn
	// Identity is the server's uuid, or MariaDB's server_id. Clones and Galera's nodes may share it.
	Identity string
	// Node tells apart the servers that share an identity. It changes when a server moves to another machine.
	Node string

	id     string
	hangUp context.CancelFunc
}

// Connect opens a session that lasts until it is closed or ctx ends. Its errors are explained.
func (s Server) Connect(ctx context.Context) (*Conn, error) {
	c, socket, err := s.open(ctx)
	if err != nil {
		return nil, s.Explain(err)
	}
	s.Identity, s.Node = c.Identity, c.Node
	socket.atWork = func() bool { return s.atWork(ctx, c.id) }
	return c, nil
}

func (s Server) open(ctx context.Context) (*Conn, *socket, error) {
	secure, err := s.TLSConfig()
	if err != nil {
		return nil, nil, err
	}
	ctx, hangUp := context.WithCancel(ctx)
	c := &Conn{hangUp: hangUp}
	socket, err := s.dial(ctx)
	if err == nil {
		c.Conn, err = client.ConnectWithDialer(ctx, "tcp", s.Address, s.User, string(s.Password), "",
			func(context.Context, string, string) (net.Conn, error) { return socket, nil },
			func(conn *client.Conn) error { conn.SetTLSConfig(secure); return nil })
	}
	if err != nil {
		hangUp()
		return nil, nil, err
	}
	if err = c.standardise(); err == nil {
		err = s.identify(c)
	}
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	return c, socket, nil
}

func (s Server) identify(c *Conn) error {
	identity := "CONCAT('mysql:', @@server_uuid)"
	if c.MariaDB() {
		identity = "CONCAT('mariadb:', @@global.server_id)"
	}
	rows, err := c.Query("SELECT " + identity + ", CONNECTION_ID(), @@hostname, @@port, @@datadir LIMIT 1")
	if err != nil {
		return err
	}
	c.Identity, c.id = rows[0][0], rows[0][1]
	c.Node = fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(rows[0][2:], "\x00"))))
	switch {
	case s.Identity != "" && c.Identity != s.Identity:
		return fmt.Errorf("%s has taken the place of %s", c.Identity, s.Identity)
	case s.Node != "" && c.Node != s.Node:
		return fmt.Errorf("another server that is also %s has taken its place", c.Identity)
	}
	return nil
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

// Variables returns the rows of a statement such as SHOW VARIABLES or SHOW STATUS, as values by name.
func (c *Conn) Variables(sql string) (map[string]string, error) {
	rows, err := c.Query(sql)
	values := make(map[string]string, len(rows))
	for _, row := range rows {
		values[row[0]] = row[1]
	}
	return values, err
}

// Quote makes an identifier of any name.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// QuoteTable makes a qualified identifier of a table's name.
func QuoteTable(name change.TableName) string { return Quote(name.Database) + "." + Quote(name.Table) }
