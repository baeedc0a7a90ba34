package source

import (
	"context"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/schema/coltype"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/rules"
)

// ReadSchema reads every definition that the user may see. Each held at some
// moment before the returned place. Tables that are defined alike share one definition.
func (s *Server) ReadSchema(ctx context.Context) (read *schema.Schema, until binlog.Place, err error) {
	read = &schema.Schema{Tables: map[change.TableName]*schema.Table{}, Databases: map[string]*schema.Database{}}
	err = s.withSession(ctx, func(c session) error {
		names, err := s.list(c, tableTypes+", 'SEQUENCE'", "TRUE")
		if err != nil {
			return err
		}
		shared := sharedTables{s.Dialect, map[[sha256.Size]byte]*schema.Table{}}
		for _, name := range names {
			if read.Tables[name], err = showCreate(c, name, shared.read); isDenied(err) {
				read.Tables[name] = &schema.Table{Unknown: "the user may not read it"}
			} else if err != nil {
				return err
			}
		}
		if err := s.readDatabases(c, read.Databases); err != nil {
			return err
		}
		until, err = s.end(c)
		return err
	})
	return read, until, err
}

// sharedTables reads each distinct definition once, since a server with many tables has mostly shards.
type sharedTables struct {
	dialect schema.Dialect
	known   map[[sha256.Size]byte]*schema.Table
}

// counter ends the list of columns, with the one option that differs among shards.
var counter = regexp.MustCompile(`^(\n\) ENGINE=\w+) AUTO_INCREMENT=\d+`)

func (t sharedTables) read(showCreateTable string) (*schema.Table, error) {
	_, body, _ := strings.Cut(showCreateTable, "\n")
	options := max(0, strings.LastIndex(body, "\n) ENGINE="))
	key := sha256.Sum256([]byte(body[:options] + counter.ReplaceAllString(body[options:], "$1")))
	if table := t.known[key]; table != nil {
		return table, nil
	}
	table, err := t.dialect.ReadCreateTable(showCreateTable)
	t.known[key] = table
	return table, err
}

func (s *Server) readDatabases(c session, into map[string]*schema.Database) error {
	rows, err := c.Query("SELECT schema_name, default_character_set_name FROM information_schema.schemata")
	for _, row := range rows {
		if !rules.IsSystem(row[0]) {
			into[s.Fold(change.TableName{Database: row[0]}).Database] = &schema.Database{Charset: coltype.CharsetName(row[1])}
		}
	}
	return err
}

// ReadTable reads one definition, which held at some moment before the returned place.
func (s *Server) ReadTable(ctx context.Context, name change.TableName) (table *schema.Table, until binlog.Place, err error) {
	err = s.withSession(ctx, func(c session) error {
		if table, err = showCreate(c, name, s.Dialect.ReadCreateTable); err == nil {
			until, err = s.end(c)
		}
		return err
	})
	return table, until, err
}

// showCreate waits for DDL that is under way. information_schema would not, and
// could still show the old definition after the statement is in the binlog.
func showCreate(c session, name change.TableName, read func(string) (*schema.Table, error)) (*schema.Table, error) {
	rows, err := c.Query("SHOW CREATE TABLE " + database.QuoteTable(name))
	var table *schema.Table
	if err == nil {
		table, err = read(rows[0][1])
	} else if code := database.ErrorCode(err); code == 0 || isDenied(err) || isInterruption(code) {
		return nil, err
	}
	// A table that is gone or broken must not stop the relay unless its rows come.
	if err != nil {
		table = &schema.Table{Unknown: err.Error()}
	}
	return table, nil
}

func isDenied(err error) bool {
	code := database.ErrorCode(err)
	return code == mysql.ER_TABLEACCESS_DENIED_ERROR || code == mysql.ER_DBACCESS_DENIED_ERROR
}

func isInterruption(code uint16) bool { return slices.Contains(interruptions, code) }

// interruptions are the refusals that say nothing about the table.
var interruptions = []uint16{
	mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_QUERY_INTERRUPTED, mysql.ER_SERVER_SHUTDOWN,
	mysql.ER_USER_LIMIT_REACHED, mysql.ER_OUT_OF_RESOURCES,
	mysql.ER_UNKNOWN_COM_ERROR, // a Galera node has left its cluster
	1927,                       // MariaDB: the connection was killed
}
