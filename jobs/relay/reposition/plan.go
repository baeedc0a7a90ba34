package reposition

import (
	"context"
	"encoding/json"
	"errors"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// Effect is what a move means to consumers.
type Effect string

// The effects.
const (
	Nothing Effect = "none"
	Skips   Effect = "skips"
	Repeats Effect = "repeats"
	// Unknown is that of a move from a position that the server cannot send from.
	Unknown Effect = "unknown"
)

// Plan is a move that has been worked out.
type Plan struct {
	Pipeline string `json:"pipeline"`
	// Cause is the fault that a skip gets past.
	Cause string `json:"cause,omitempty"`
	// From and To enclose what is skipped or repeated.
	From   binlog.Point `json:"from"`
	To     binlog.Point `json:"to"`
	Effect Effect       `json:"effect"`
	capture.Stretch
	// Unread says why the stretch could not be read, or not to its end.
	Unread string `json:"unread,omitempty"`
	// Deferred says that the position stays, and the relay leaves the stretch out when it gets there.
	Deferred bool `json:"deferred,omitempty"`

	stored json.RawMessage
	target capture.Standpoint
	// repeated is set if the effect is Repeats.
	repeated *touches
}

// origin is where a plan starts.
type origin struct {
	capture.Standpoint
	capture.Traveller
	stored  json.RawMessage
	entries change.Entries
	// lost says why the server cannot send from the position.
	lost error
}

// PlanSet works out a move to the given position.
func (m *Mover) PlanSet(ctx context.Context, position config.Start) (Plan, error) {
	from, err := m.origin(ctx)
	if err != nil {
		return Plan{}, err
	}
	to, err := from.Server.Boundary(ctx, position)
	if err != nil {
		return Plan{}, err
	}
	return m.plan(ctx, from, to)
}

func (m *Mover) origin(ctx context.Context) (from origin, err error) {
	current, err := m.load(ctx)
	if err != nil {
		return from, err
	}
	from.stored, from.entries, from.Tables = current.Position, current.Entries, m.pipeline.Tables
	from.Pipeline, from.Catalog = &m.pipeline, current.Entries
	if from.Position, err = decode(current.Position); err != nil {
		return from, err
	}
	if from.Definitions, err = capture.LoadSchema(current.Entries); err != nil {
		return from, err
	}
	point := from.Position.Point
	if from.Server, err = source.Find(ctx, m.pipeline.MySQL, point); err == nil {
		point, err = from.Server.Resume(ctx, point)
	}
	if fault.IsPermanent(err) || errors.Is(err, source.ErrNoSuccessor) {
		from.lost = err
		from.Server, err = source.Find(ctx, m.pipeline.MySQL, binlog.Point{})
		return from, err
	}
	if err == nil && point.File == "" {
		gtids := point.GTIDs // it may count transactions beyond the place
		point, err = from.Server.FirstOutside(ctx, point)
		point.GTIDs = gtids
	}
	from.Position.Point = point
	return from, err
}

func (m *Mover) plan(ctx context.Context, from origin, to binlog.Point) (p Plan, err error) {
	p = Plan{Pipeline: m.pipeline.Name, From: from.Position.Point, To: to, stored: from.stored}
	switch order := to.Compare(p.From.Place); {
	case from.lost != nil:
		p.Effect, p.Unread = Unknown, from.lost.Error()
		p.target, err = from.Leap(ctx, from.Standpoint, to)
	case order == 0 && len(from.Position.Partial) == 0:
		p.Effect = Nothing
	case order <= 0:
		p.Effect, p.repeated = Repeats, newTouches(from.Server, m.pipeline.Tables)
		if p.target, p.Stretch, err = from.Backward(ctx, from.Standpoint, to); err == nil {
			err = p.repeated.scan(ctx, to, p.From.Place)
		}
	default:
		p.Effect = Skips
		if p.target, p.Stretch, err = from.Forward(ctx, from.Standpoint, to); fault.IsPermanent(err) {
			p.Unread = err.Error()
		}
		if p.Unread != "" || err == nil && p.Obstacles > 0 {
			p.target, err = from.Leap(ctx, from.Standpoint, to) // DDL may be among what could not be read
		}
	}
	return p, err
}
