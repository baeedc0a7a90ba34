package capture

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
)

// Standpoint is a position, and the definitions that hold there.
type Standpoint struct {
	Position    Position
	Definitions *schema.Schema
}

// Traveller finds the standpoint at another place of a binlog, and sends
// nothing. Its methods leave their arguments as they are.
type Traveller struct {
	Server *source.Server
	Tables rules.Tables
}

// Jump takes the definitions from the server, for a point that no binlog leads to.
func (t Traveller) Jump(ctx context.Context, to binlog.Point) (Standpoint, error) {
	definitions, err := survey(ctx, t.Server, to)
	return Standpoint{Position{Point: to}, definitions}, err
}

// Forward follows the DDL up to a later point. The stretch is what was read, also after an error.
func (t Traveller) Forward(ctx context.Context, from Standpoint, to binlog.Point) (Standpoint, Stretch, error) {
	return t.walk(ctx, from, to, &lookahead{})
}

// Backward keeps the definitions that no DDL since an earlier point has changed. It
// refuses a point from which the relay would come to rows that it cannot decode.
func (t Traveller) Backward(ctx context.Context, from Standpoint, to binlog.Point) (Standpoint, Stretch, error) {
	var ahead lookahead
	if err := ahead.extend(ctx, t.Server, to, from.Position.Place); err != nil {
		return Standpoint{}, Stretch{}, err
	}
	there := Standpoint{Position{Point: to}, cloneSchema(from.Definitions)}
	ahead.doubt(there.Definitions)
	_, stretch, err := t.walk(ctx, there, from.Position.Point, &ahead)
	if errors.As(err, new(unprovenError)) {
		if err = t.recall(ctx, there); err == nil {
			_, stretch, err = t.walk(ctx, there, from.Position.Point, &ahead)
		}
	}
	return there, stretch, err
}

// recall fills in the unknown tables whose whole history the binlog still holds.
func (t Traveller) recall(ctx context.Context, at Standpoint) error {
	earliest, err := t.Server.Boundary(ctx, config.Start{Earliest: true})
	if err != nil {
		return err
	}
	replayed, err := t.Jump(ctx, earliest)
	if err != nil {
		return err
	}
	replayed, stretch, err := t.Forward(ctx, replayed, at.Position.Point)
	if err != nil || stretch.Obstacles > 0 {
		return err
	}
	for name, table := range replayed.Definitions.Tables {
		if !isKnown(at.Definitions.Tables[name]) {
			at.Definitions.Tables[name] = table
		}
	}
	return nil
}

// walk fails at the rows of an unknown table that, by ahead, DDL changes later.
func (t Traveller) walk(ctx context.Context, from Standpoint, to binlog.Point, ahead *lookahead) (Standpoint, Stretch, error) {
	at, seen := Standpoint{from.Position, cloneSchema(from.Definitions)}, newTally()
	touch := func(name change.TableName) {
		if t.Tables.Captures(name) {
			seen.touch(name)
		}
	}
	err := t.Server.Scan(ctx, from.Position.Point, to.Place, func(step *binlog.Step) error {
		switch {
		case step.After.Compare(to.Place) > 0:
			return source.ErrEnough
		case step.Kind.Ends():
			seen.end(step)
			at.Position.finish(step)
		case step.Kind == binlog.Obstacle:
			seen.Obstacles++
			step.Overlook()
		case step.Kind == binlog.Statement:
			st := step.Dialect.Read(step.Query)
			changed := slices.Collect(maps.Keys(at.Definitions.Apply(st).Tables))
			for _, name := range slices.Concat(changed, st.Tables, st.Writes) {
				touch(name)
			}
		case step.Kind == binlog.TableMap:
			tableMap, err := rows.ParseTableMap(step.Body, step.Dialect)
			if err != nil {
				return nil //nolint:nilerr // it may be the very event that is to be passed
			}
			name := t.Server.Fold(tableMap.Name)
			touch(name)
			if ddl := ahead.lastDDL(name); ddl.Compare(step.After.Place) > 0 && t.Tables.Captures(name) && !isKnown(at.Definitions.Tables[name]) {
				return checkSelfDescribed(name, tableMap, ddl)
			}
		}
		return nil
	})
	at.Position.Point = to
	return at, seen.result(), err
}

type unprovenError struct{ error }

func checkSelfDescribed(name change.TableName, tableMap *rows.TableMap, ddl binlog.Place) error {
	if _, err := tableMap.Resolve(nil); err == nil {
		return nil
	}
	return unprovenError{fault.Permanentf("nothing proves the definition that table %q had there, since DDL has changed it, and its rows would stop the relay; "+
		"go back no further than %s, or put the table in tables.exclude until the relay is past that", name, ddl)}
}

func isKnown(table *schema.Table) bool { return table != nil && table.Unknown == "" }

func cloneSchema(s *schema.Schema) *schema.Schema {
	return &schema.Schema{Tables: maps.Clone(s.Tables), Databases: maps.Clone(s.Databases)}
}

// Without returns the position with a later transaction's changes to some tables counted as sent.
func (p Position) Without(transaction string, tables []change.TableName) Position {
	counts := map[change.TableName]int{}
	for _, name := range tables {
		counts[name] = math.MaxInt
	}
	p.setSent(transaction, counts)
	return p
}

// Skipped says that Without has made the entry.
func (p Partial) Skipped() bool { return len(p.Sent) > 0 && p.Sent[0].Changes == math.MaxInt }
