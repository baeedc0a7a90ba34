package capture

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/change"
)

// maxReadings bounds how often a first start reads one definition that DDL keeps changing.
const maxReadings = 50

// Latest is Survey for a pipeline that starts from "now". Reading all definitions takes a while. If DDL
// changes a table meanwhile, its earlier rows have no known definition, so the pipeline begins after that DDL.
func (t Traveller) Latest(ctx context.Context, from binlog.Point) (Position, change.Entries, error) {
	definitions, ahead, err := survey(ctx, t.Server, from)
	if err != nil {
		return Position{}, nil, err
	}
	at := Standpoint{Position: Position{Point: from}, Definitions: definitions}
	if len(ahead.databases) > 0 || ahead.anything.File != "" || slices.ContainsFunc(slices.Collect(maps.Keys(ahead.tables)), t.Tables.Captures) {
		if at, _, err = t.Forward(ctx, at, ahead.reached); err == nil {
			at, err = t.readUnknown(ctx, at)
		}
	}
	if err != nil {
		return Position{}, nil, err
	}
	return at.Position, entriesOf(at.Definitions), nil
}

// readUnknown reads the unknown captured tables one by one, and moves on to where the last was read.
func (t Traveller) readUnknown(ctx context.Context, at Standpoint) (_ Standpoint, err error) {
	for _, name := range slices.SortedFunc(maps.Keys(at.Definitions.Tables), change.TableName.Compare) {
		for readings, done := 0, !t.Tables.Captures(name); !done; readings++ {
			if table := at.Definitions.Tables[name]; table == nil || table.Unknown == "" {
				break
			}
			if readings == maxReadings {
				return at, fmt.Errorf("DDL changes table %q each time its definition is read", name)
			}
			if at, done, err = t.read(ctx, at, name); err != nil {
				return at, err
			}
		}
	}
	return at, nil
}

// read asks the server for a table's definition, and moves to the position of that moment.
// quiet says that no DDL for the table came during the read, so that the definition was taken.
func (t Traveller) read(ctx context.Context, from Standpoint, name change.TableName) (at Standpoint, quiet bool, err error) {
	var ahead lookahead
	shown, err := t.Server.Show(ctx, name)
	if err == nil {
		err = ahead.extend(ctx, t.Server, from.Position.Point, shown.Until, nil)
	}
	if err == nil {
		at, _, err = t.Forward(ctx, from, ahead.reached)
	}
	if err != nil || ahead.lastDDL(name).Compare(shown.Since) > 0 {
		return at, false, err
	}
	if shown.Table != nil {
		at.Definitions.Tables[name] = shown.Table
	}
	return at, true, nil
}
