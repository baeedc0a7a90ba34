package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// Locate finds the point at which a new pipeline begins.
func (s *Server) Locate(ctx context.Context, start config.Start) (binlog.Point, error) {
	start, err := s.fromMaxwell(ctx, start)
	if err != nil {
		return binlog.Point{}, fmt.Errorf("mysql.start: %w", err)
	}
	point, err := s.locate(ctx, start)
	if err == nil && start.GTIDs == "" {
		point, err = s.withSeed(ctx, point)
	}
	if err == nil {
		point, err = s.Resume(ctx, point)
	}
	if err == nil {
		err = s.checkLogged(ctx, start, point)
	}
	if err != nil && start != (config.Start{}) {
		err = fmt.Errorf("mysql.start: %w", err)
	}
	return point, err
}

// withSeed adds the transactions that the server was loaded with. No file's
// head lists them, and its successor would take them for a gap.
func (s *Server) withSeed(ctx context.Context, point binlog.Point) (binlog.Point, error) {
	if s.Dialect.MariaDB || !point.Complete || !s.gtids {
		return point, nil
	}
	err := s.withSession(ctx, func(c session) error {
		purged, err := c.Value("SELECT @@global.gtid_purged")
		if err != nil || purged == "" {
			return err
		}
		// Were the point's file purged just now, that set would reach past the point.
		listed, err := c.files()
		if _, kept := listed.find(point.File); err != nil || !kept {
			return err
		}
		set, err := mysql.ParseMysqlGTIDSet(strings.Trim(point.GTIDs+","+oneLine(purged), ","))
		if err == nil {
			point.GTIDs = set.String()
		}
		return err
	})
	return point, err
}

func (s *Server) locate(ctx context.Context, start config.Start) (binlog.Point, error) {
	var listed files
	var end binlog.Place
	err := s.withSession(ctx, func(c session) (err error) {
		if listed, err = c.files(); err == nil {
			end, err = s.end(c)
		}
		return err
	})
	switch {
	case err != nil:
		return binlog.Point{}, err
	case start.Required:
		return binlog.Point{}, fault.Permanentf("Canal kept its position in ZooKeeper, or elsewhere out of reach, and any guess could lose changes; " +
			"stop Canal, read /otter/canal/destinations/<destination>/1001/cursor or its meta.dat, and set BINRELAY_MYSQL_START to after:<journalName>:<position>")
	case start.Server != "" && string(start.Server) != s.Address:
		return binlog.Point{}, fault.Permanentf("%s:%d is a place in the binlog of %s, but the server to read is %s; give a place of that one's, or a GTID set",
			start.File, start.Offset, start.Server, s.Address)
	case start.GTIDs != "" && !s.gtids:
		return binlog.Point{}, fault.Permanentf("a GTID set needs gtid_mode=ON at %s; give a file and offset instead", s.Address)
	case start.GTIDs != "":
		return binlog.Point{Server: s.identity, Node: s.node, GTIDs: start.GTIDs, Complete: true}, nil
	case start.File != "":
		return s.locateOffset(ctx, binlog.Place{File: start.File, Offset: max(start.Offset, binlog.FirstOffset)}, start.Event, listed, end)
	case start.Earliest:
		return s.seek(ctx, listed[0].File, end, func(*binlog.Step) bool { return true })
	case !start.Time.IsZero():
		return s.locateTime(ctx, start.Time, listed, end)
	case s.gtids:
		// The server's own set lags behind its binlog, so count from the head of the file.
		return s.seek(ctx, end.File, end, func(*binlog.Step) bool { return false })
	}
	born, err := s.born(ctx, end.File)
	return binlog.Point{Server: s.identity, Node: s.node, Place: end, Born: born}, err
}

// seek reads from the head of a file, and returns the point before the first
// transaction that has a wanted step, or else the point at until.
func (s *Server) seek(ctx context.Context, file string, until binlog.Place, wanted func(*binlog.Step) bool) (binlog.Point, error) {
	point := s.startOf(file)
	err := s.Scan(ctx, point, until, func(step *binlog.Step) error {
		step.Overlook()
		if step.Kind != binlog.Pass && wanted(step) {
			return ErrEnough
		}
		if step.Kind.Ends() {
			point = step.After
		}
		return nil
	})
	return point, err
}

func (s *Server) locateOffset(ctx context.Context, place binlog.Place, side config.EventSide, listed files, end binlog.Place) (binlog.Point, error) {
	fileEnd, kept := listed.find(place.File)
	if !kept || place.Offset > fileEnd.Offset || place.Compare(end) > 0 {
		return binlog.Point{}, fault.Permanentf("the binlog at %s runs from the start of %s to %s, and %s is purged or not in it; choose a place that it has",
			s.Address, listed[0].File, end, place)
	}
	point, err := s.seek(ctx, place.File, end, firstUnsent(place, side))
	// A place among the file's headers, or at its end, stands for the point that follows.
	if err == nil && side == "" && point.Compare(place) < 0 {
		err = fault.Permanentf("%s lies inside a transaction; give %s, where that begins", place, point.Place)
	}
	return point, err
}

// firstUnsent finds the end of the first transaction that is still to be sent from a place.
func firstUnsent(place binlog.Place, side config.EventSide) func(*binlog.Step) bool {
	var last binlog.Step
	return func(step *binlog.Step) bool {
		previous := last
		last = *step
		if !step.Kind.Ends() && step.Kind != binlog.Obstacle || step.After.Compare(place) <= 0 {
			return false
		}
		if side == "" || step.Kind == binlog.Obstacle || step.Before.Compare(place) >= 0 || previous.Kind.Ends() {
			return true
		}
		// A statement that commits by itself ends where its transaction does.
		isDDL := previous.Kind == binlog.Statement && previous.After.Place == step.After.Place
		isCommit := previous.After.Compare(place) <= 0
		return !isCommit && (!isDDL || side != config.AfterEvent)
	}
}

func (s *Server) locateTime(ctx context.Context, instant time.Time, listed files, end binlog.Place) (binlog.Point, error) {
	if instant.After(time.Now()) {
		return binlog.Point{}, fault.Permanentf("%s lies in the future; give a past time, or latest", instant.Format(time.RFC3339))
	}
	var born uint32
	for i, file := range slices.Backward(listed) {
		var err error
		if born, err = s.born(ctx, file.File); err != nil {
			return binlog.Point{}, err
		}
		// The file before may end in the very second at which this one begins.
		if int64(born) < instant.Unix() || i == 0 && (int64(born) == instant.Unix() || isFirstFile(file.File)) {
			return s.seek(ctx, file.File, end, func(step *binlog.Step) bool { return int64(step.Time) >= instant.Unix() })
		}
	}
	return binlog.Point{}, fault.Permanentf("the binlog at %s is purged up to %s, so the changes since %s cannot be sent; give a later time, or earliest",
		s.Address, time.Unix(int64(born), 0).In(instant.Location()).Format(time.RFC3339), instant.Format(time.RFC3339))
}

func isFirstFile(file string) bool { return strings.HasSuffix(file, ".000001") }
