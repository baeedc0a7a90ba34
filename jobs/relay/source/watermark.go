package source

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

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

// End is where the binlog ended at some time. Whatever was committed before the time lies before the place.
type End struct {
	binlog.Place
	// Time is by the server's clock. On a replica it is set back by the replica's delay.
	Time time.Time
}

// EndNow reads the server's clock, and only then the end of its binlog.
func (s *Server) EndNow(ctx context.Context) (end End, err error) {
	err = s.withSession(ctx, func(c session) error {
		text, err := c.Value("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))")
		if err != nil {
			return err
		}
		micros, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return fmt.Errorf("read the server's time: %w", err)
		}
		delay, err := s.replicaDelay(c)
		if err != nil {
			return err
		}
		end.Time = time.UnixMicro(micros).Add(-delay)
		end.Place, err = s.end(c)
		return err
	})
	return end, err
}

// replicaDelay is 0 on a writable server, whose channels may be left over from before its promotion.
func (s *Server) replicaDelay(c session) (time.Duration, error) {
	readOnly, err := c.Value("SELECT @@global.read_only")
	if err != nil || readOnly == "0" || readOnly == "OFF" {
		return 0, err
	}
	query, column := s.replicaStatus(), secondsBehindColumn
	if s.Dialect.MariaDB {
		// This form lists the named connections too, after two more columns.
		query, column = "SHOW ALL SLAVES STATUS", secondsBehindColumn+2
	}
	channels, err := c.Query(query)
	if err != nil {
		return 0, fmt.Errorf("ask a read-only server for its delay, for which MariaDB needs the grant SLAVE MONITOR: %w", err)
	}
	return longestDelay(channels, column)
}

const secondsBehindColumn = 32

// longestDelay reads a read-only server's channels. One that lists none, such as a demoted primary, may be any time behind.
func longestDelay(channels [][]string, column int) (delay time.Duration, err error) {
	if len(channels) == 0 {
		return 0, errors.New("it is read-only and lists no replication channel, so its delay is unknown; " +
			"start its replication, or make it writable if it is the primary")
	}
	for _, channel := range channels {
		seconds, err := strconv.Atoi(channel[column])
		if err != nil {
			return 0, errors.New("it is a replica that does not follow its primary; start its replication")
		}
		delay = max(delay, time.Duration(seconds+1)*time.Second) // the server rounds down
	}
	return delay, nil
}
