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

// sighting is this server's transaction with the GTID of a sample. It is zero
// if the binlog has none, as after a purge, or has it without its changes.
type sighting struct {
	binlog.Sample
	gtid string
}

func (s sighting) found() bool { return s.gtid != "" }

// hasSample reports whether the point's sample lies where it was read.
func (s *Server) hasSample(ctx context.Context, from binlog.Point) (same bool, err error) {
	start := s.startOf(from.Last.File)
	start.Place = from.Last.Place
	err = s.Scan(ctx, start, from.Place, func(step *binlog.Step) error {
		step.Overlook()
		if last := step.After.Last; last != (binlog.Sample{}) {
			same = last.Place == from.Last.Place && last.Matches(from.Last)
			return ErrEnough
		}
		return nil
	})
	if isUnreadable(err) {
		return false, nil // no event begins there
	}
	return same, err
}

// findSample looks for a sample by its GTID.
func (s *Server) findSample(ctx context.Context, c session, from binlog.Point) (seen sighting, err error) {
	if from.Last.Number == 0 {
		return seen, nil
	}
	before := s.setBeforeOnMySQL
	if s.Dialect.MariaDB {
		before = s.setBeforeOnMariaDB
	}
	gtids, logged, err := before(c, from)
	if err != nil || !logged {
		return seen, err
	}
	end, err := s.end(c)
	if err != nil {
		return seen, err
	}
	err = s.Scan(ctx, binlog.Point{Server: s.identity, Node: s.node, GTIDs: gtids, Complete: true}, end, func(step *binlog.Step) error {
		step.Overlook()
		if !from.Last.Names(step) {
			return nil
		}
		if step.After.Last != step.Before.Last {
			seen = sighting{step.After.Last, step.GTID()}
		}
		if seen.found() || step.Kind.Ends() {
			return ErrEnough
		}
		return nil
	})
	if isUnreadable(err) {
		return sighting{}, nil // the binlog lacks the transaction before the sample
	}
	return seen, err
}

// setBeforeOnMySQL returns a GTID set after which the server sends the sample, if its binlog can have it.
func (s *Server) setBeforeOnMySQL(c session, from binlog.Point) (gtids string, logged bool, err error) {
	before, err := quoteGTIDs(from.Last.GTIDs)
	after, afterErr := quoteGTIDs(from.GTIDs)
	if err = errors.Join(err, afterErr); err != nil {
		return "", false, err
	}
	// Subtracting nothing merges the two sets.
	rows, err := c.Query(fmt.Sprintf("SELECT GTID_SUBTRACT(%[1]s, ''), GTID_SUBSET(%[2]s, %[1]s)",
		"CONCAT_WS(',', NULLIF("+before+", ''), NULLIF(@@global.gtid_purged, ''))", after))
	if err != nil {
		return "", false, err
	}
	return oneLine(rows[0][0]), rows[0][1] == "0", nil
}

// setBeforeOnMariaDB is setBeforeOnMySQL. It passes over all other domains.
func (s *Server) setBeforeOnMariaDB(c session, from binlog.Point) (gtids string, logged bool, err error) {
	text, err := c.Value("SELECT @@gtid_binlog_pos")
	if err != nil {
		return "", false, err
	}
	end, err := parseDomains(text)
	before, beforeErr := parseDomains(from.Last.GTIDs)
	if err = errors.Join(err, beforeErr); err != nil {
		return "", false, err
	}
	domain := from.Last.Origin
	if last := end.Sets[domain]; last == nil || last.SequenceNumber < from.Last.Number {
		return "", false, nil
	}
	delete(end.Sets, domain)
	if previous := before.Sets[domain]; previous != nil {
		end.Sets[domain] = previous
	}
	return end.String(), true, nil
}

// pointAfter returns the point that follows a sighting, with this MariaDB's own GTIDs for the other domains.
func (s *Server) pointAfter(c session, seen sighting) (binlog.Point, error) {
	text, err := c.Value(fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", quoteText(seen.File), seen.Offset))
	if err != nil {
		return binlog.Point{}, err
	}
	before, err := parseDomains(text)
	own, ownErr := mysql.ParseMariadbGTID(seen.gtid)
	if err = errors.Join(err, ownErr); err != nil {
		return binlog.Point{}, err
	}
	before.Sets[own.DomainID] = own
	return binlog.Point{Server: s.identity, Node: s.node, GTIDs: before.String(), Complete: true, Last: seen.Sample}, nil
}

// parseDomains reads MariaDB's last GTID of each domain.
func parseDomains(gtids string) (*mysql.MariadbGTIDSet, error) {
	set, err := mysql.ParseMariadbGTIDSet(strings.TrimSpace(gtids))
	if err != nil {
		return nil, fault.Permanentf("GTID set %q is not MariaDB's", gtids)
	}
	domains, _ := set.(*mysql.MariadbGTIDSet)
	return domains, nil
}
