package capture

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// Standpoint is a position, and the definitions that apply there.
type Standpoint struct {
	Position    Position
	Definitions *schema.Schema
	// withheld is what the DDL on the way changed in the histories of withheld columns. It is nil if that DDL was not followed.
	withheld change.Entries
}

// Changes returns the entries that make a catalog match the standpoint.
func (s Standpoint) Changes(entries change.Entries) (change.Entries, error) {
	old, err := LoadSchema(entries)
	if err != nil {
		return nil, err
	}
	changes := change.Entries{}
	record(schema.Changes{Tables: old.Tables, Databases: old.Databases, Temporaries: old.Temporaries}, changes)
	for key := range changes {
		changes[key] = nil
	}
	maps.Copy(changes, entriesOf(s.Definitions))
	maps.DeleteFunc(changes, func(key string, value []byte) bool { return bytes.Equal(value, entries[key]) })
	if s.withheld != nil {
		maps.Copy(changes, s.withheld)
		return changes, nil
	}
	return changes, withheld.NoteMove(entries, old, s.Definitions, changes)
}

// Traveller finds the standpoint at another position of a binlog, and sends
// nothing. Its methods leave their arguments as they are.
type Traveller struct {
	Server *source.Server
	Tables rules.Tables
	// Pipeline and Catalog, which may be nil, are those of the relay that is to go on from the standpoint.
	Pipeline *config.Pipeline
	Catalog  change.Entries
}

// Jump takes the definitions from the server, for a point that cannot be reached by reading the binlog.
func (t Traveller) Jump(ctx context.Context, to binlog.Point) (Standpoint, error) {
	definitions, _, err := survey(ctx, t.Server, to)
	return Standpoint{Position: Position{Point: to}, Definitions: definitions}, err
}

// Leap is Jump for a pipeline that has run. It keeps an entry for each table that
// may still exist, and refuses a point from which the relay would come to rows without a definition.
func (t Traveller) Leap(ctx context.Context, from Standpoint, to binlog.Point) (Standpoint, error) {
	there, err := t.Jump(ctx, to)
	if err != nil {
		return there, err
	}
	for name := range from.Definitions.Tables {
		if there.Definitions.Tables[name] != nil {
			continue
		}
		shown, err := t.Server.Show(ctx, name)
		if err != nil {
			return there, err
		}
		if shown.Presence != schema.Absent {
			there.Definitions.Tables[name] = &schema.Table{Unknown: "the user may not read it"}
		}
	}
	return there, t.secure(ctx, there, to.Place)
}

// Forward follows the DDL up to a later point. The stretch is what was read, also after an error.
func (t Traveller) Forward(ctx context.Context, from Standpoint, to binlog.Point) (Standpoint, Stretch, error) {
	at, seen := Standpoint{Position: from.Position, Definitions: cloneSchema(from.Definitions)}, newTally()
	touch := func(name change.TableName) {
		if t.Tables.Captures(name) {
			seen.touch(name)
		}
	}
	tracker, followed := withheld.New(rules.Topics{}, nil), change.Entries{}
	if t.Catalog != nil {
		var err error
		if tracker, err = withheld.Load(t.Pipeline.Topics, t.Pipeline.Transforms, t.Catalog); err != nil {
			return at, Stretch{}, err
		}
		tracker.NoteAll(at.Definitions, followed)
		at.withheld = followed
	}
	var ahead lookahead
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
			st, err := t.settle(ctx, at.Definitions, &ahead, step)
			if err != nil {
				return err
			}
			done := at.Definitions.Apply(st)
			tracker.Follow(st, done, int64(step.Time), followed)
			for _, name := range slices.Concat(slices.Collect(maps.Keys(done.Tables)), st.Tables, st.Writes) {
				touch(name)
			}
		case step.Kind == binlog.TableMap:
			// Ignore a table map that cannot be parsed: it may be the very event that the user wants to skip.
			if tableMap, err := rows.ParseTableMap(step.Body, step.Dialect); err == nil {
				touch(t.Server.Fold(tableMap.Name))
			}
		}
		return nil
	})
	at.Position.Point = to
	return at, seen.result(), err
}

// Backward keeps the definitions that no DDL since an earlier point has changed. It
// refuses a point from which the relay would stop at a transaction that it has already passed.
func (t Traveller) Backward(ctx context.Context, from Standpoint, to binlog.Point) (Standpoint, Stretch, error) {
	var ahead lookahead
	if err := ahead.extend(ctx, t.Server, to, from.Position.Place, nil); err != nil {
		return Standpoint{}, Stretch{}, err
	}
	there := Standpoint{Position: Position{Point: to}, Definitions: cloneSchema(from.Definitions)}
	there.Definitions.Temporaries = nil
	ahead.doubt(there.Definitions)
	if err := t.secure(ctx, there, from.Position.Place); err != nil {
		return there, Stretch{}, err
	}
	_, stretch, err := t.Forward(ctx, there, from.Position.Point)
	return there, stretch, err
}

// secure makes sure that a relay could go on from a standpoint, and fills in the definitions that it would lack.
func (t Traveller) secure(ctx context.Context, at Standpoint, passed binlog.Place) error {
	err := t.try(ctx, at, passed)
	if errors.As(err, new(unprovenError)) {
		if err = t.recall(ctx, at); err == nil {
			err = t.try(ctx, at, passed)
		}
	}
	return err
}

// recall fills in the unknown tables and databases whose whole history the binlog still has.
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
	for name, database := range replayed.Definitions.Databases {
		if known := at.Definitions.Databases[name]; known == nil || known.Charset == "" {
			at.Definitions.Databases[name] = database
		}
	}
	return nil
}

func isKnown(table *schema.Table) bool { return table != nil && table.Unknown == "" }

func cloneSchema(s *schema.Schema) *schema.Schema {
	return &schema.Schema{Tables: maps.Clone(s.Tables), Databases: maps.Clone(s.Databases), Temporaries: s.Temporaries}
}

// Without returns the position with a later transaction's changes to some tables counted as sent.
func (p Position) Without(transaction string, tables []change.TableName) Position {
	counts := map[change.TableName]int{}
	for _, name := range tables {
		counts[name] = math.MaxInt
	}
	p.setSent(transaction, "", counts)
	return p
}

// Skipped says that Without has made the entry.
func (p Partial) Skipped() bool { return len(p.Sent) > 0 && p.Sent[0].Changes == math.MaxInt }
