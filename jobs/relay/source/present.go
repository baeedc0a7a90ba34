package source

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/database"
)

// Shown is what the server had under a table's name, at some moment between Since and Until.
type Shown struct {
	Presence schema.Presence
	// Table is nil unless its definition could be read.
	Table        *schema.Table
	Since, Until binlog.Place
}

// Show looks for a table. Unlike ReadTable it takes a refusal for an answer, which proves nothing.
func (s *Server) Show(ctx context.Context, name change.TableName) (shown Shown, err error) {
	err = s.withSession(ctx, func(c session) error {
		if shown.Since, err = s.end(c); err != nil {
			return err
		}
		// SHOW CREATE TABLE refuses a view to an account without SHOW VIEW.
		if shown.Presence, err = s.listed(c, name); err == nil && shown.Presence != schema.Absent {
			err = s.readInto(c, name, &shown)
		}
		if err == nil {
			shown.Until, err = s.end(c)
		}
		return err
	})
	return shown, err
}

// listed proves nothing by a missing name, since the user may not see every table.
func (s *Server) listed(c session, name change.TableName) (schema.Presence, error) {
	rows, err := c.Query(fmt.Sprintf("SELECT table_schema, table_name, table_type FROM information_schema.tables "+
		"WHERE table_schema = _utf8 x'%x' AND table_name = _utf8 x'%x'", name.Database, name.Table))
	i := slices.IndexFunc(rows, func(row []string) bool { return s.Fold(change.TableName{Database: row[0], Table: row[1]}) == name })
	switch {
	case i < 0:
		return schema.Unproven, err
	case rows[i][2] == "VIEW":
		return schema.Absent, nil
	default:
		return schema.Present, nil
	}
}

func (s *Server) readInto(c session, name change.TableName, shown *Shown) error {
	rows, err := c.Query("SHOW CREATE TABLE " + database.QuoteTable(name))
	switch code := database.ErrorCode(err); {
	case err == nil:
		shown.Presence = schema.Present
		shown.Table, _ = s.Dialect.ReadCreateTable(rows[0][1]) // that matters only once rows come
	case code == mysql.ER_NO_SUCH_TABLE, code == mysql.ER_BAD_DB_ERROR:
		shown.Presence = schema.Absent
	case code == 0 || isInterruption(code):
		return err
	}
	return nil
}

// ReadDatabases reads the databases that the user may see. Each held at some moment before the returned place.
func (s *Server) ReadDatabases(ctx context.Context) (read map[string]*schema.Database, until binlog.Place, err error) {
	read = map[string]*schema.Database{}
	err = s.withSession(ctx, func(c session) error {
		if err = s.readDatabases(c, read); err == nil {
			until, err = s.end(c)
		}
		return err
	})
	return read, until, err
}

// Earlier returns the head of the place's file, or of an earlier one that lies within so many bytes of the place.
func (s *Server) Earlier(ctx context.Context, place binlog.Place, within uint64) (head binlog.Point, err error) {
	listed, err := s.listFiles(ctx)
	head = s.startOf(place.File)
	distance := place.Offset
	for _, end := range slices.Backward(listed) {
		if end.Compare(head.Place) >= 0 {
			continue
		}
		if distance += end.Offset; distance <= within {
			head = s.startOf(end.File)
		}
	}
	return head, err
}

// CouldLogMetadata reports whether the server has binlog_row_metadata, and it is not FULL yet.
func (s *Server) CouldLogMetadata(ctx context.Context) (could bool, err error) {
	err = s.withSession(ctx, func(c session) error {
		rows, err := c.Query("SHOW GLOBAL VARIABLES LIKE 'binlog\\_row\\_metadata'")
		could = len(rows) > 0 && rows[0][1] != "FULL"
		return err
	})
	return could, err
}
