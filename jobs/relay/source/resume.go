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
		if resumed, err = s.checkLineage(ctx, c, from); err != nil {
			return err
		}
		return s.checkRetention(c, from, resumed)
	})
	return resumed, err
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
	rows, err := c.Query(fmt.Sprintf("SELECT GTID_SUBTRACT(%[1]s, @@global.gtid_executed), "+
		"GTID_SUBSET(%[1]s, GTID_SUBTRACT(%[1]s, @@global.gtid_executed))", set))
	if err != nil {
		return "", false, err
	}
	return oneLine(rows[0][0]), rows[0][1] == "0", nil
}

func lacksOnMariaDB(c session, gtids string) (lacking string, related bool, err error) {
	// The last transaction of each domain and server, logged or only applied.
	state, err := c.Value("SELECT CONCAT_WS(',', @@gtid_binlog_state, @@gtid_slave_pos)")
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
		related = related || known
		if last < id.SequenceNumber {
			lacked = append(lacked, "up to "+text)
		}
	}
	return strings.Join(lacked, ", "), related, nil
}

// checkRetention finds a gap between a point, as stored and in this server's terms, and the oldest binlog that the server has.
func (s *Server) checkRetention(c session, stored, own binlog.Point) error {
	listed, err := c.files()
	if err != nil {
		return err
	}
	if _, kept := listed.find(own.File); kept {
		return nil
	}
	gap := fmt.Sprintf("from %s to the start of %s", stored, listed[0].File)
	if own.File == "" && own.GTIDs != "" {
		purged, err := s.purgedAfter(c, own.GTIDs)
		if err != nil || purged == "" {
			return err
		}
		gap += " (" + purged + ")"
	}
	return fault.Permanentf("MySQL at %s %w %s, so those changes cannot be sent; restore the files, or %s",
		s.Address, ErrPurged, gap, binlog.StartAfresh)
}

// purgedAfter describes the transactions that are neither in the set nor in the binlog.
func (s *Server) purgedAfter(c session, gtids string) (string, error) {
	purged, err := s.purgedSet(c)
	if err != nil {
		return "", err
	}
	sent, err := s.parseSet(gtids)
	switch {
	case err != nil || sent.Contain(purged):
		return "", err
	case s.Dialect.MariaDB:
		return "transactions up to " + purged.String(), nil
	}
	lost, err := c.Value(fmt.Sprintf("SELECT GTID_SUBTRACT(%s, %s)", quoteText(purged.String()), quoteText(gtids)))
	return "transactions " + oneLine(lost), err
}

// purgedSet returns the transactions that came before the oldest file.
func (s *Server) purgedSet(c session) (mysql.GTIDSet, error) {
	query := "SELECT @@global.gtid_purged"
	if s.Dialect.MariaDB {
		listed, err := c.files()
		if err != nil {
			return nil, err
		}
		query = "SELECT BINLOG_GTID_POS(" + quoteText(listed[0].File) + ", 4)"
	}
	text, err := c.Value(query)
	if err != nil {
		return nil, err
	}
	return s.parseSet(oneLine(text))
}

func (s *Server) parseSet(gtids string) (mysql.GTIDSet, error) {
	set, err := mysql.ParseGTIDSet(s.flavor(), gtids)
	if err != nil {
		return nil, fault.Permanentf("GTID set %q does not suit MySQL at %s: %w", gtids, s.Address, err)
	}
	return set, nil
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
