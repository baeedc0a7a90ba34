package capture

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// try reads the binlog from a standpoint as the relay would, and sends nothing. Before passed, the position
// that the relay had reached, it fails at anything that would stop the relay. After it, only a missing
// definition counts, because the relay would meet any other fault without the move too.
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
		if options.Withheld, err = withheld.Load(options.Pipeline.Topics, options.Pipeline.Transforms, entries); err != nil {
			return nil, err
		}
		options.Withheld.NoteAll(from.Definitions, change.Entries{})
	}
	return NewReader(options, from.Position, cloneSchema(from.Definitions)), nil
}

// rehearse reads up to end and discards the batches. It decodes rows only before
// passed, and returns the beginning of the transaction at which it stopped.
func (r *Reader) rehearse(ctx context.Context, passed, end binlog.Place) (stop binlog.Place, err error) {
	var discarding sync.WaitGroup
	defer discarding.Wait()
	done := make(chan struct{})
	defer close(done)
	discarding.Go(func() {
		for batch := new(change.Batch); ; {
			select {
			case <-r.outbox.Filled():
				batch, _ = r.outbox.Take(batch)
			case <-done:
				return
			}
		}
	})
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
