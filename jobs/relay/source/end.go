package source

import (
	"context"

	"binrelay/jobs/relay/binlog"
)

// End returns the server and the place at which the next transaction will be written.
func (s *Server) End(ctx context.Context) (point binlog.Point, err error) {
	err = s.withSession(ctx, func(c session) error {
		point.Place, err = s.end(c)
		return err
	})
	point.Server, point.Node = s.identity, s.node
	return point, err
}
