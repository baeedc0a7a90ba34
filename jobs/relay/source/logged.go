package source

import (
	"context"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// span is what a start can be compared with in one transaction.
type span struct {
	server      uint32
	first, last uint32
}

func (t *span) add(step *binlog.Step) {
	if t.first == 0 {
		*t = span{step.ServerID, step.Time, step.Time}
	}
	t.first, t.last = min(t.first, step.Time), max(t.last, step.Time)
}

func (t *span) holds(logged config.Logged) bool {
	return t.server == logged.ServerID && int64(t.first) <= logged.Time.Unix() && logged.Time.Unix() <= int64(t.last)
}

// checkLogged refuses a start that was noted on another server. Any binlog of
// that length has the offset, and any MariaDB with that server_id the GTID.
func (s *Server) checkLogged(ctx context.Context, start config.Start, point binlog.Point) error {
	var fits bool
	var err error
	switch {
	case start.Logged == (config.Logged{}) || start.GTIDs != "" && !s.Dialect.MariaDB:
		return nil
	case start.GTIDs != "":
		fits, err = s.precedes(ctx, start.Logged, point)
	default:
		fits, err = s.hasEventAt(ctx, start.Logged, binlog.Place{File: start.File, Offset: start.Offset})
	}
	if err != nil || fits {
		return err
	}
	return fault.Permanentf("%s stands for an event that server_id %d logged at %s, but MySQL at %s has another there, so Canal's meta.dat is from another server or was edited; "+
		"set mysql.address to the server that Canal read, or set mysql.start (BINRELAY_MYSQL_START) to a time shortly before that one, which repeats some changes",
		start, start.Logged.ServerID, start.Logged.Time.Format(time.RFC3339), s.Address)
}

// hasEventAt reports whether an event begins at the place, in a transaction that fits.
func (s *Server) hasEventAt(ctx context.Context, logged config.Logged, place binlog.Place) (fits bool, err error) {
	var open span
	var begins bool
	place.Offset++
	err = s.Scan(ctx, s.startOf(place.File), place, func(step *binlog.Step) error {
		step.Overlook()
		if step.Kind == binlog.Pass {
			return nil
		}
		// The events that open a transaction are no steps.
		opens := open.first == 0 && step.Before.Offset < place.Offset && place.Offset <= step.Offset
		begins = begins || opens || step.Offset+1 == place.Offset
		open.add(step)
		if step.Kind.Ends() {
			fits, open = begins && open.holds(logged), span{}
		}
		return nil
	})
	return fits, err
}

// precedes reports whether the last transaction of a GTID set fits. It is true if that is not in the file that follows the set.
func (s *Server) precedes(ctx context.Context, logged config.Logged, set binlog.Point) (fits bool, err error) {
	end, err := s.FirstOutside(ctx, set)
	if err != nil {
		return false, err
	}
	var open span
	fits = true
	err = s.Scan(ctx, s.startOf(end.File), end.Place, func(step *binlog.Step) error {
		step.Overlook()
		if step.Kind == binlog.Pass {
			return nil
		}
		open.add(step)
		if step.Kind.Ends() {
			fits, open = open.holds(logged), span{}
		}
		return nil
	})
	return fits, err
}
