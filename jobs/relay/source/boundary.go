package source

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// Boundary is Locate for a point that must have a place, so that it can be
// compared with another. It refuses a GTID set that ends at no one place.
func (s *Server) Boundary(ctx context.Context, start config.Start) (binlog.Point, error) {
	if start.Maxwell != (config.MaxwellStore{}) {
		return binlog.Point{}, fault.Permanentf("%s counts only at a pipeline's first start; give the gtid_set of Maxwell's row, or from:<binlog_file>:<binlog_position>", start)
	}
	point, err := s.locate(ctx, start)
	if err != nil {
		return point, err
	}
	if start.GTIDs == "" {
		return s.withSeed(ctx, point)
	}
	if err := s.withSession(ctx, func(c session) error { return s.checkSet(c, start.GTIDs) }); err != nil {
		return point, err
	}
	if point, err = s.FirstOutside(ctx, point); err != nil {
		return point, err
	}
	given, _ := mysql.ParseGTIDSet(s.flavor(), start.GTIDs) // checked above
	if there, err := mysql.ParseGTIDSet(s.flavor(), point.GTIDs); err != nil || !there.Equal(given) {
		return point, fault.Permanentf("the binlog has no place before which lies exactly the GTID set %s; "+
			"the first transaction outside it begins at %s, so give that", start.GTIDs, point)
	}
	return point, nil
}

func (s *Server) checkSet(c session, gtids string) error {
	lacking, _, err := s.lacks(c, gtids)
	if err != nil {
		return err
	} else if lacking != "" {
		return fault.Permanentf("MySQL at %s has not executed %s; give a GTID set that it has, or latest", s.Address, lacking)
	}
	purged, err := s.purgedAfter(c, gtids)
	if err == nil && purged != "" {
		err = fault.Permanentf("MySQL at %s has purged %s, which that GTID set lacks; give a set that includes them, or earliest", s.Address, purged)
	}
	return err
}

// FirstOutside returns the point before the first transaction that a point
// without a place does not count, or else the end of the binlog.
func (s *Server) FirstOutside(ctx context.Context, set binlog.Point) (binlog.Point, error) {
	end, err := s.End(ctx)
	if err != nil {
		return end, err
	}
	file, within := end.File, binlog.Place{}
	err = s.Scan(ctx, set, end.Place, func(step *binlog.Step) error {
		if step.Kind == binlog.Pass {
			return nil
		}
		file, within = step.After.File, step.After.Place
		return ErrEnough
	})
	if err != nil {
		return end, err
	}
	point, err := s.seek(ctx, file, end.Place, func(step *binlog.Step) bool { return within.File != "" && step.After.Compare(within) >= 0 })
	if err != nil {
		return point, err
	}
	return s.withSeed(ctx, point)
}

// NextFile returns the name of the binlog file after this one, or "" if it is the last.
func (s *Server) NextFile(ctx context.Context, file string) (next string, err error) {
	listed, err := s.listFiles(ctx)
	if i := slices.IndexFunc(listed, func(end binlog.Place) bool { return end.File == file }); i >= 0 && i+1 < len(listed) {
		next = listed[i+1].File
	}
	return next, err
}
