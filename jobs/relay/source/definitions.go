package source

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/rules"
)

// Tables lists the tables that the server has now, outside its own databases.
func (s *Server) Tables(ctx context.Context) (names []change.TableName, err error) {
	err = s.withSession(ctx, func(c session) error {
		names, err = TablesOn(c.conn, s.Dialect)
		return err
	})
	return names, err
}

// TablesOn is Tables for any server, also one that is not fit to read.
func TablesOn(conn *database.Conn, dialect schema.Dialect) ([]change.TableName, error) {
	return (&Server{Dialect: dialect}).list(session{conn}, "'BASE TABLE', 'SYSTEM VERSIONED'")
}

func (s *Server) list(c session, types string) ([]change.TableName, error) {
	rows, err := c.query("SELECT table_schema, table_name FROM information_schema.tables WHERE table_type IN (" + types + ")")
	var names []change.TableName
	for _, row := range rows {
		if !rules.IsSystem(row[0]) {
			names = append(names, s.Fold(change.TableName{Database: row[0], Table: row[1]}))
		}
	}
	slices.SortFunc(names, change.TableName.Compare)
	return names, err
}

// Fold spells a name in the one way that the server takes all its spellings for.
func (s *Server) Fold(name change.TableName) change.TableName {
	if s.Dialect.LowerCaseNames {
		return change.TableName{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	return name
}

// ReadSchema reads every definition that the user may see. Each held at some
// moment before the returned place.
func (s *Server) ReadSchema(ctx context.Context) (read *schema.Schema, until binlog.Place, err error) {
	read = &schema.Schema{Tables: map[change.TableName]*schema.Table{}, Databases: map[string]*schema.Database{}}
	err = s.withSession(ctx, func(c session) error {
		names, err := s.list(c, "'BASE TABLE', 'SYSTEM VERSIONED', 'SEQUENCE'")
		if err != nil {
			return err
		}
		for _, name := range names {
			if read.Tables[name], err = s.showCreate(c, name); isDenied(err) {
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

func (s *Server) readDatabases(c session, into map[string]*schema.Database) error {
	rows, err := c.query("SELECT schema_name, default_character_set_name FROM information_schema.schemata")
	for _, row := range rows {
		if row[1] == "utf8" {
			row[1] = "utf8mb3"
		}
		if !rules.IsSystem(row[0]) {
			into[s.Fold(change.TableName{Database: row[0]}).Database] = &schema.Database{Charset: row[1]}
		}
	}
	return err
}

// ReadTable reads one definition, which held at some moment before the returned place.
func (s *Server) ReadTable(ctx context.Context, name change.TableName) (table *schema.Table, until binlog.Place, err error) {
	err = s.withSession(ctx, func(c session) error {
		if table, err = s.showCreate(c, name); err == nil {
			until, err = s.end(c)
		}
		return err
	})
	return table, until, err
}

// showCreate waits for DDL that is under way. information_schema would not, and
// could still show the old definition after the statement is in the binlog.
func (s *Server) showCreate(c session, name change.TableName) (*schema.Table, error) {
	rows, err := c.query("SHOW CREATE TABLE " + database.QuoteTable(name))
	var table *schema.Table
	if err == nil {
		table, err = s.Dialect.ReadCreateTable(rows[0][1])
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

func isInterruption(code uint16) bool {
	return code == mysql.ER_LOCK_WAIT_TIMEOUT || code == mysql.ER_QUERY_INTERRUPTED || code == mysql.ER_SERVER_SHUTDOWN
}
