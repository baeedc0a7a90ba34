package source

import (
	"context"
	"time"

	"binrelay/jobs/relay/binlog"
)

// BytesAfter returns how much binlog follows a point that Resume has returned.
func (s *Server) BytesAfter(ctx context.Context, from binlog.Point) (total uint64, err error) {
	if from.File == "" {
		next, err := s.nextTransaction(ctx, from)
		if err != nil || next.logged == 0 {
			return 0, err
		}
		from.Place = next.place
	}
	err = s.withSession(ctx, func(c session) error {
		listed, err := c.files()
		if err != nil {
			return err
		}
		end, err := s.end(c)
		if err != nil {
			return err
		}
		total = end.Offset
		for _, file := range listed {
			if file.Compare(from.Place) >= 0 && file.File != end.File {
				total += file.Offset
			}
		}
		total -= min(total, from.Offset)
		return nil
	})
	return total, err
}

// AgeAfter returns how long ago, by the server's own clock, the transaction after
// a point that Resume has returned was logged. It is 0 if there is none.
func (s *Server) AgeAfter(ctx context.Context, from binlog.Point) (age time.Duration, err error) {
	next, err := s.nextTransaction(ctx, from)
	if err != nil || next.logged == 0 {
		return 0, err
	}
	err = s.withSession(ctx, func(c session) error {
		now, err := c.now()
		age = time.Duration(max(0, now-int64(next.logged))) * time.Second
		return err
	})
	return age, err
}

// waiting is a transaction that has yet to be read.
type waiting struct {
	place  binlog.Place
	logged uint32
}

// nextTransaction reads on towards the commit, since earlier events bear the times of their statements.
func (s *Server) nextTransaction(ctx context.Context, from binlog.Point) (next waiting, err error) {
	const enough = 1 << 20
	end, err := s.End(ctx)
	if err != nil {
		return next, err
	}
	if from.File != "" {
		from.GTIDs, from.Complete = "", false // or MariaDB would search the file for them
	}
	err = s.Scan(ctx, from, end.Place, func(step *binlog.Step) error {
		if step.Kind == binlog.Pass {
			return nil
		}
		if next.logged == 0 {
			next.place = step.Before.Place
		}
		next.logged = step.Time
		if step.Kind.Ends() || step.After.Offset > next.place.Offset+enough {
			return ErrEnough
		}
		return nil
	})
	return next, err
}
