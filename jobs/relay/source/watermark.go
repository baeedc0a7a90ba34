package source

import (
	"fmt"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/database"
)

// Logged returns where the binlog ends. Whatever a finished SELECT saw lies before that.
func (s *Server) Logged(conn *database.Conn) (binlog.Place, error) {
	place, err := s.end(session{conn})
	return place, s.explain(err)
}

// Visible returns a test for whether a SELECT that begins from now on sees all
// that lies before a point. The binlog's end would not do, since a transaction
// is logged before it is committed. The test is nil if the server cannot tell.
func (s *Server) Visible(conn *database.Conn) (test func(binlog.Point) bool, err error) {
	switch {
	case s.Dialect.MariaDB:
		test, err = committedPlace(conn)
	case s.gtids:
		test, err = committedGTIDs(conn)
	}
	return test, s.explain(err)
}

func committedGTIDs(conn *database.Conn) (func(binlog.Point) bool, error) {
	text, err := conn.Value("SELECT @@global.gtid_executed")
	if err != nil {
		return nil, err
	}
	executed, err := mysql.ParseMysqlGTIDSet(text)
	return func(point binlog.Point) bool {
		before, err := mysql.ParseMysqlGTIDSet(point.GTIDs)
		return err == nil && executed.Contain(before)
	}, err
}

func committedPlace(conn *database.Conn) (func(binlog.Point) bool, error) {
	if _, err := conn.Query("START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
		return nil, err
	}
	status, err := conn.Variables("SHOW STATUS LIKE 'Binlog\\_snapshot\\_%'")
	if err != nil {
		return nil, err
	}
	committed := binlog.Place{File: status["Binlog_snapshot_file"]}
	if committed.Offset, err = strconv.ParseUint(status["Binlog_snapshot_position"], 10, 64); err != nil {
		return nil, fmt.Errorf("read binlog_snapshot_position: %w", err)
	}
	_, err = conn.Query("COMMIT")
	return func(point binlog.Point) bool { return point.File != "" && point.Compare(committed) <= 0 }, err
}
