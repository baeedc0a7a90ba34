package source

import (
	"context"
	"maps"
	"slices"

	"binrelay/jobs/relay/binlog"
)

// XASearch goes back through the binlog for the XA transactions that are
// undecided at a place. It reads each file at most once.
type XASearch struct {
	// Found holds, by xid, the point before each such transaction in the files read so far.
	Found map[string]binlog.Point

	server *Server
	// before is where the part that has been read begins.
	before binlog.Place
	// decided are the xids whose outcome lies in that part, and whose PREPARE does not.
	decided map[string]bool
}

// SearchXA begins a search back from a place.
func (s *Server) SearchXA(before binlog.Place) *XASearch {
	return &XASearch{Found: map[string]binlog.Point{}, server: s, before: before, decided: map[string]bool{}}
}

// Extend reads earlier files until Found has the xid, or there are no more.
func (x *XASearch) Extend(ctx context.Context, xid string) error {
	if _, found := x.Found[xid]; found {
		return nil
	}
	return x.server.eachFileBefore(ctx, x.before, func(start binlog.Point, until binlog.Place) (bool, error) {
		err := x.read(ctx, start, until)
		_, found := x.Found[xid]
		return found, err
	})
}

func (x *XASearch) read(ctx context.Context, start binlog.Point, until binlog.Place) error {
	open, decided := map[string]binlog.Point{}, map[string]bool{}
	err := x.server.Scan(ctx, start, until, func(step *binlog.Step) error {
		step.Overlook() // the reader judges the transactions that it needs
		switch step.Kind {
		case binlog.Prepare:
			open[step.Name] = step.Before
		case binlog.CommitPrepared, binlog.RollbackPrepared:
			if _, here := open[step.Name]; !here {
				decided[step.Name] = true
			}
			delete(open, step.Name)
		default:
		}
		return nil
	})
	if err != nil {
		return err
	}
	for xid, point := range open {
		if _, later := x.Found[xid]; !later && !x.decided[xid] {
			x.Found[xid] = point
		}
	}
	maps.Copy(x.decided, decided)
	x.before = start.Place
	return nil
}

// eachFileBefore visits the stretches of the files before a place, the latest first, until visit has enough.
func (s *Server) eachFileBefore(ctx context.Context, before binlog.Place, visit func(start binlog.Point, until binlog.Place) (enough bool, err error)) error {
	listed, err := s.listFiles(ctx)
	for _, file := range slices.Backward(listed) {
		start := s.startOf(file.File)
		if start.Compare(before) >= 0 {
			continue
		}
		if enough, err := visit(start, before); err != nil || enough {
			return err
		}
		before = start.Place
	}
	return err
}
