package source

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/fault"
)

// ErrPurged is in the error for a point whose binlog the server no longer has.
var ErrPurged = errors.New("has purged the binlog")

// Resume checks that the server can send all that follows the point, and
// returns the point in this server's terms.
func (s *Server) Resume(ctx context.Context, from binlog.Point) (resumed binlog.Point, err error) {
	err = s.withSession(ctx, func(c session) error {
		if err := s.checkLineage(ctx, c, from); err != nil {
			return err
		}
		resumed, err = s.checkRetention(c, from)
		return err
	})
	return resumed, err
}

// checkLineage finds a server that has not had all that came before the point.
func (s *Server) checkLineage(ctx context.Context, c session, from binlog.Point) error {
	same := from.Server == s.identity
	if same && from.File != "" {
		// The file is proof enough, and GTIDs none: a transaction is sent before it counts as executed.
		if kept, err := s.checkSameFile(ctx, c, from); kept || err != nil {
			return err
		}
	}
	if from.GTIDs == "" || !s.gtids || strings.HasPrefix(from.Server, "mariadb:") != s.Dialect.MariaDB {
		if same {
			return nil
		}
		return s.refuse("is a different source: the server changed from %s to %s, and without GTIDs the position %s holds only on the first; "+
			"set mysql.address to that server, give this pipeline another name, or, if this is its successor, %s", from.Server, s.identity, from, binlog.StartAfresh)
	}
	lacking, related, err := s.lacks(c, from.GTIDs)
	switch {
	case err != nil || lacking == "":
		return err
	case !same && !related:
		return s.refuse("is a different source: %s shares no transactions with %s, which this pipeline reads; "+
			"set mysql.address to that server or its successor, or give this pipeline another name", s.identity, from.Server)
	}
	return s.refuse("lacks transactions that were already sent (%s); promote a server that has them, or %s", lacking, binlog.StartAfresh)
}

// lineageError says that a server which takes writes has another history than the pipeline.
type lineageError struct{ error }

// refuse is final for a primary. A replica may yet catch up, or the primary come back.
func (s *Server) refuse(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	if s.readOnly {
		return unfitError{fmt.Errorf("the read-only MySQL at mysql.address %s %w", s.Address, cause)}
	}
	return fault.Permanentf("MySQL at mysql.address %s %w", s.Address, lineageError{cause})
}

// checkSameFile returns false for a file that was purged, which checkRetention judges.
func (s *Server) checkSameFile(ctx context.Context, c session, from binlog.Point) (kept bool, err error) {
	listed, err := c.files()
	if err != nil {
		return false, err
	}
	end, found := listed.find(from.File)
	if !found && from.Compare(listed[0]) < 0 {
		return false, nil
	}
	born := from.Born
	if found && born != 0 {
		if born, err = s.born(ctx, from.File); err != nil {
			return false, err
		}
	}
	if !found || end.Offset < from.Offset || born != from.Born {
		return false, s.refuse("lacks the position %s: it is a different source, or its binlog was reset or cut short; "+
			"set mysql.address to the right server, or %s", from, binlog.StartAfresh)
	}
	return true, nil
}

// lacks returns the part of a set that the server has not executed, and whether it knows any of it.
func (s *Server) lacks(c session, gtids string) (lacking string, related bool, err error) {
	if s.Dialect.MariaDB {
		return lacksOnMariaDB(c, gtids)
	}
	set, err := quoteGTIDs(gtids)
	if err != nil {
		return "", false, err
	}
	rows, err := c.query(fmt.Sprintf("SELECT GTID_SUBTRACT(%[1]s, @@global.gtid_executed), "+
		"GTID_SUBSET(%[1]s, GTID_SUBTRACT(%[1]s, @@global.gtid_executed))", set))
	if err != nil {
		return "", false, err
	}
	return oneLine(rows[0][0]), rows[0][1] == "0", nil
}

func lacksOnMariaDB(c session, gtids string) (lacking string, related bool, err error) {
	// The last transaction of each domain and server, logged or only applied.
	state, err := c.value("SELECT CONCAT_WS(',', @@gtid_binlog_state, @@gtid_slave_pos)")
	if err != nil {
		return "", false, err
	}
	reached := map[mysql.MariadbGTID]uint64{}
	for text := range strings.SplitSeq(state, ",") {
		if id, err := mysql.ParseMariadbGTID(text); err == nil && text != "" {
			origin := mysql.MariadbGTID{DomainID: id.DomainID, ServerID: id.ServerID}
			reached[origin] = max(reached[origin], id.SequenceNumber)
		}
	}
	var lacked []string
	for text := range strings.SplitSeq(gtids, ",") {
		id, err := mysql.ParseMariadbGTID(text)
		if err != nil {
			return "", false, fault.Permanentf("GTID set %q is not MariaDB's", gtids)
		}
		last, known := reached[mysql.MariadbGTID{DomainID: id.DomainID, ServerID: id.ServerID}]
		if related = related || known; last < id.SequenceNumber {
			lacked = append(lacked, "up to "+text)
		}
	}
	return strings.Join(lacked, ", "), related, nil
}

// checkRetention finds a gap between the point and the oldest binlog that the server has.
func (s *Server) checkRetention(c session, from binlog.Point) (binlog.Point, error) {
	listed, err := c.files()
	if err != nil {
		return from, err
	}
	if _, kept := listed.find(from.File); kept && from.Server == s.identity {
		return from, nil
	}
	gap := fmt.Sprintf("from %s to the start of %s", from, listed[0].File)
	if from.GTIDs != "" && s.gtids {
		purged, err := s.purgedAfter(c, from.GTIDs, listed[0].File)
		if err != nil || purged == "" {
			return binlog.Point{Server: s.identity, GTIDs: from.GTIDs, Complete: true}, err
		}
		gap += " (" + purged + ")"
	}
	return from, fault.Permanentf("MySQL at %s %w %s, so those changes cannot be sent; restore the files, or %s",
		s.Address, ErrPurged, gap, binlog.StartAfresh)
}

// purgedAfter describes the transactions that are neither in the set nor in the binlog.
func (s *Server) purgedAfter(c session, gtids, oldestFile string) (string, error) {
	if s.Dialect.MariaDB {
		before, err := c.value("SELECT BINLOG_GTID_POS(" + quoteText(oldestFile) + ", 4)")
		purged, parseErr := mysql.ParseMariadbGTIDSet(before)
		sent, sentErr := mysql.ParseMariadbGTIDSet(gtids)
		if err = errors.Join(err, parseErr, sentErr); err != nil || sent.Contain(purged) {
			return "", err
		}
		return "transactions up to " + before, nil
	}
	set, err := quoteGTIDs(gtids)
	if err != nil {
		return "", err
	}
	purged, err := c.value("SELECT GTID_SUBTRACT(@@global.gtid_purged, " + set + ")")
	if purged != "" {
		purged = "transactions " + oneLine(purged)
	}
	return purged, err
}

func quoteGTIDs(gtids string) (string, error) {
	if _, err := mysql.ParseMysqlGTIDSet(gtids); err != nil {
		return "", fault.Permanentf("GTID set %q is not MySQL's: %w", gtids, err)
	}
	return quoteText(gtids), nil
}

// quoteText is safe because sessions run with an empty sql_mode.
func quoteText(text string) string { return "'" + mysql.Escape(text) + "'" }

func oneLine(gtids string) string { return strings.ReplaceAll(gtids, "\n", "") }
