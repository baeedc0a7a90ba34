package capture

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// try reads the binlog from a standpoint as the relay would, and sends nothing. It
// fails at whatever would stop the relay before the place that was passed. Beyond that
// only a missing definition counts: any other stop is none of the standpoint's making.
func (t Traveller) try(ctx context.Context, from Standpoint, passed binlog.Place) error {
	end, err := t.Server.End(ctx)
	if err != nil {
		return err
	}
	reader, err := t.trialReader(from)
	if err != nil {
		return err
	}
	defer reader.Close()
	stop, err := reader.rehearse(ctx, passed, end.Place)
	var unproven unprovenError
	switch {
	case errors.As(err, &unproven):
		return fault.Permanentf("%w, and its rows would stop the relay; choose a position from %s on, or put the table in tables.exclude until the relay is past that",
			unproven, cmp.Or(unproven.lastDDL, end.Place))
	case !fault.IsPermanent(err):
		return err
	case stop.Compare(passed) >= 0:
		return nil
	}
	return fault.Permanentf("from there the relay would stop again, so choose a position after the transaction at %s, or first remove the cause: %w", stop, err)
}

func (t Traveller) trialReader(from Standpoint) (*Reader, error) {
	options := Options{
		Pipeline: *cmp.Or(t.Pipeline, &config.Pipeline{Tables: t.Tables}), Server: t.Server,
		Zone: time.UTC, Log: slog.New(slog.DiscardHandler), OnAccepted: func(Shortfall) {},
	}
	if t.Catalog != nil {
		changes, err := Redefine(t.Catalog, from.Definitions)
		if err != nil {
			return nil, err
		}
		entries := maps.Clone(t.Catalog)
		entries.Apply(changes)
		if options.Withheld, err = withheld.Load(options.Pipeline.Topics, entries); err != nil {
			return nil, err
		}
		options.Withheld.NoteAll(from.Definitions, change.Entries{})
	}
	return NewReader(options, from.Position, cloneSchema(from.Definitions)), nil
}

// rehearse reads to an end and discards the batches. It decodes rows only before the
// place that was passed, and returns where the transaction begins that it stopped at.
func (r *Reader) rehearse(ctx context.Context, passed, end binlog.Place) (stop binlog.Place, err error) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for batch := new(change.Batch); ; {
			select {
			case <-r.outbox.Filled():
				batch, _ = r.outbox.Take(batch)
			case <-done:
				return
			}
		}
	}()
	from := r.outbox.Point()
	stop = from.Place
	err = r.Server.Scan(ctx, from, end, func(step *binlog.Step) error {
		if step.Kind == binlog.Rows && stop.Compare(passed) >= 0 {
			return nil
		}
		err := r.Step(ctx, step)
		if err == nil && step.Kind.Ends() {
			stop = step.After.Place
		}
		return err
	})
	return stop, err
}

// latestRounds bounds the moves of a first start. Each takes only a few queries.
const latestRounds = 20

// Latest is Survey for a pipeline that may begin at any later point too. Reading all
// definitions takes a while, and one that DDL changes meanwhile is lost for the rows
// before that DDL. The pipeline then begins after it.
func (t Traveller) Latest(ctx context.Context, from binlog.Point) (Position, change.Entries, error) {
	definitions, until, err := t.Server.ReadSchema(ctx)
	at := Standpoint{Position{Point: from}, definitions}
	for round := 0; err == nil && round < latestRounds; round++ {
		var ahead lookahead
		if err = ahead.extend(ctx, t.Server, at.Position.Point, until, nil); err != nil {
			break
		}
		ahead.doubt(at.Definitions)
		var holds bool
		if holds, err = t.holds(ctx, at, &ahead); holds {
			return at.Position, entriesOf(at.Definitions), nil
		}
		if err == nil {
			at, _, err = t.Forward(ctx, at, ahead.reached)
		}
		if err == nil {
			until, err = readAgain(ctx, t.Server, at, &ahead)
		}
	}
	return Position{}, nil, cmp.Or(err, errors.New("DDL keeps changing the captured tables while their definitions are read"))
}

// holds reports whether a relay would get through the DDL, and know all captured tables after it.
func (t Traveller) holds(ctx context.Context, at Standpoint, ahead *lookahead) (bool, error) {
	if len(ahead.tables)+len(ahead.databases) == 0 && ahead.anything.File == "" {
		return true, nil
	}
	reader, err := t.trialReader(at)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	switch _, err := reader.rehearse(ctx, at.Position.Place, ahead.reached.Place); {
	case errors.As(err, new(unprovenError)):
		return false, nil
	case fault.IsPermanent(err):
		return true, nil // the relay will stop there, and say why
	case err != nil:
		return false, err
	}
	for name, table := range reader.schema.Tables {
		if table.Unknown != "" && ahead.lastDDL(name).File != "" && t.Tables.Captures(name) {
			return false, nil
		}
	}
	return true, nil
}

// readAgain asks the server for the tables that the DDL left unknown. Each held at some moment before the returned place.
func readAgain(ctx context.Context, server *source.Server, at Standpoint, ahead *lookahead) (binlog.Place, error) {
	until := at.Position.Place
	for name, table := range at.Definitions.Tables {
		if table.Unknown == "" || ahead.lastDDL(name).File == "" {
			continue
		}
		shown, err := server.Show(ctx, name)
		if err != nil {
			return until, err
		}
		at.Definitions.Tables[name], until = cmp.Or(shown.Table, table), shown.Until
	}
	return until, nil
}
