package reposition

import (
	"context"
	"errors"
	"fmt"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/shared/config"
)

var errNoStop = errors.New("nothing at the position stops the relay with these settings, so there is nothing to skip; " +
	"start it, or see `binrelay doctor`; to leave changes out all the same, use `binrelay checkpoint set`")

// PlanSkip finds what stops the relay by reading as it would, and works out a move past that alone.
func (m *Mover) PlanSkip(ctx context.Context, handlers Handlers) (p Plan, err error) {
	from, err := m.origin(ctx)
	if err != nil {
		return p, err
	}
	if from.lost != nil {
		return p, fmt.Errorf("there is no one event to skip: %w", from.lost)
	}
	found, err := m.rehearse(ctx, from, handlers)
	switch {
	case err != nil:
		return p, err
	case found.cause == nil:
		return p, errNoStop
	case found.unsent > 0 && !found.refused:
		return p, fmt.Errorf("the relay has %d changes to send before it stops; run it until it does, and skip then. It will stop because %w", found.unsent, found.cause)
	case found.unsent > 0:
		p = m.leaveOut(from, found)
	default:
		to, err := from.pointAfter(ctx, found)
		if err != nil {
			return p, err
		}
		if p, err = m.plan(ctx, from, to); err != nil {
			return p, err
		}
	}
	p.Cause = found.cause.Error()
	return p, nil
}

// leaveOut is for a transaction that took the whole of its batch down with it.
// Moving past it would lose those before it too.
func (m *Mover) leaveOut(from origin, found stop) Plan {
	logged := time.Unix(int64(found.time), 0).UTC()
	p := Plan{
		Pipeline: m.pipeline.Name, From: found.before, To: found.after, Effect: Skips, Deferred: true,
		Stretch: capture.Stretch{Transactions: 1, First: logged, Last: logged}, stored: from.stored,
		target: capture.Standpoint{Position: from.Position.Without(found.transaction, found.tables), Definitions: from.Definitions},
	}
	for _, name := range found.tables {
		p.Tables = append(p.Tables, capture.Touched{TableName: name, Transactions: 1})
	}
	return p
}

// pointAfter returns the end of the transaction that holds the stop. Past damage,
// nothing says where an event begins, until the next file does.
func (o origin) pointAfter(ctx context.Context, found stop) (point binlog.Point, err error) {
	if !found.damaged {
		err = o.Server.Scan(ctx, o.Position.Point, found.after.Place, func(step *binlog.Step) error {
			step.Overlook()
			point = step.After
			return nil
		})
		return point, err
	}
	next, err := o.Server.NextFile(ctx, found.after.File)
	if err != nil {
		return point, err
	} else if next == "" {
		return point, fmt.Errorf("the rest of %s cannot be read, and no file follows it; run FLUSH BINARY LOGS, and skip then. The cause: %w", found.after.File, found.cause)
	}
	return o.Server.Boundary(ctx, config.Start{File: next, Offset: binlog.FirstOffset})
}
