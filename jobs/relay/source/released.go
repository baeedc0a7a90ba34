package source

import (
	"context"

	"binrelay/jobs/relay/binlog"
)

// FindPrepared returns the point before the last XA PREPARE of xid that precedes a place.
func (s *Server) FindPrepared(ctx context.Context, xid string, before binlog.Place) (prepared binlog.Point, found bool, err error) {
	err = s.eachFileBefore(ctx, before, func(start binlog.Point, until binlog.Place) (bool, error) {
		err := s.Scan(ctx, start, until, func(step *binlog.Step) error {
			if step.Kind == binlog.Prepare && step.Name == xid {
				prepared, found = step.Before, true
			}
			return nil
		})
		return found, err
	})
	return prepared, found, err
}
