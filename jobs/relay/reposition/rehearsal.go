package reposition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/source"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/routing"
	"binrelay/shared/transform"
	"binrelay/shared/transform/transforms"
)

// Handlers do what ddl and route would with a batch, and write nothing.
type Handlers struct {
	Provision func(context.Context, change.Order) (change.Provision, error)
	Encode    func(*change.Batch) error
}

// stop is what a rehearsal came to. Its cause is nil if nothing stopped it.
type stop struct {
	cause error
	// refused says that route is the cause, and damaged that the binlog cannot be read on.
	refused, damaged bool
	// unsent counts the changes of earlier transactions.
	unsent int

	// The last step that was read, and the tables that its transaction has changes for.
	before, after binlog.Point
	transaction   string
	time          uint32
	tables        []change.TableName
}

// rehearsal is a relay that sends nothing.
type rehearsal struct {
	stop
	handlers   Handlers
	reader     *capture.Reader
	transforms transform.Chain
	router     *routing.Router
	pins       change.Pins
	placed     map[change.TableName]change.Table
	batch      *change.Batch
	// changes counts those of the transaction in hand, and bytes the cells of all.
	changes, bytes int
}

func (m *Mover) rehearse(ctx context.Context, from origin, handlers Handlers) (stop, error) {
	end, err := from.Server.End(ctx)
	if err != nil {
		return stop{}, err
	}
	r := &rehearsal{handlers: handlers, placed: map[change.TableName]change.Table{}, batch: &change.Batch{}, stop: stop{after: from.Position.Point}}
	r.router = routing.New(m.pipeline.Topics, slog.New(slog.DiscardHandler))
	if r.pins, err = catalog.Pins.All(from.entries); err != nil {
		return stop{}, err
	}
	if r.transforms, err = transforms.Open(m.pipeline, from.entries); err != nil {
		return stop{}, err
	}
	definitions, err := capture.LoadSchema(from.entries) // the reader's own
	if err != nil {
		return stop{}, err
	}
	tracker, err := withheld.Load(m.pipeline.Topics, m.pipeline.Transforms, from.entries)
	if err != nil {
		return stop{}, err
	}
	tracker.NoteAll(definitions, change.Entries{})
	r.reader = capture.NewReader(capture.Options{
		Pipeline: m.pipeline, Server: from.Server, Zone: time.UTC, Log: slog.New(slog.DiscardHandler), OnAccepted: func(capture.Shortfall) {},
		Withheld: tracker,
	}, from.Position, definitions)
	defer r.reader.Close()

	var atObstacle bool
	var failure error
	err = from.Server.Scan(ctx, from.Position.Point, end.Place, func(step *binlog.Step) error {
		r.before, r.after, r.time, atObstacle = step.Before, step.After, step.Time, step.Kind == binlog.Obstacle
		// What stopped a relay lies within the batch that it could not send.
		if failure = r.take(ctx, step); failure != nil || r.cause != nil || r.bytes > 2*m.pipeline.Functions.BatchBytes() {
			return source.ErrEnough
		}
		return nil
	})
	if fault.IsPermanent(err) {
		r.cause, r.damaged, err = err, !atObstacle, nil
	}
	return r.stop, cmp.Or(failure, err)
}

// take notes a fault that a skip would get past, and returns any other.
func (r *rehearsal) take(ctx context.Context, step *binlog.Step) (failure error) {
	var err error
	if !step.Kind.Ends() {
		err = r.reader.Step(ctx, step)
	} else {
		r.transaction, r.tables, r.changes = step.Transaction(), nil, 0
		err, failure = r.finish(ctx, step)
	}
	switch {
	case fault.IsPermanent(err):
		r.cause, r.refused = err, false
	case err != nil:
		return err
	case r.cause == nil:
		r.unsent, r.changes = r.unsent+r.changes, 0
	}
	return failure
}

// finish empties the outbox while the reader fills it, since a transaction may span batches.
func (r *rehearsal) finish(ctx context.Context, step *binlog.Step) (readErr, sendErr error) {
	read := make(chan error)
	go func() {
		// The stream would catch it in its own goroutine.
		defer func() {
			if cause := recover(); cause != nil {
				read <- fault.Permanentf("a fault in binrelay at %s: %v; please report it", step.After.Place, cause)
			}
		}()
		read <- r.reader.Step(ctx, step)
	}()
	for {
		select {
		case <-r.reader.Outbox().Filled():
			sendErr = cmp.Or(sendErr, r.send(ctx))
		case readErr = <-read:
			return readErr, cmp.Or(sendErr, r.send(ctx))
		}
	}
}

func (r *rehearsal) send(ctx context.Context) error {
	r.batch, _ = r.reader.Outbox().Take(r.batch)
	r.changes, r.bytes = r.changes+len(r.batch.Changes), r.bytes+len(r.batch.Cells.Text)
	sent, err := r.transforms.Apply(r.batch)
	if err != nil {
		return fmt.Errorf("skipping would not help: %w", err)
	}
	for _, table := range sent.Tables {
		if !slices.Contains(r.tables, table.Name) {
			r.tables = append(r.tables, table.Name)
		}
	}
	if err := r.router.Split(sent, r.pins); errors.Is(err, routing.ErrPartial) {
		r.cause, r.refused = cmp.Or(r.cause, err), r.refused || r.cause == nil
		return nil
	} else if err != nil {
		return fmt.Errorf("skipping would not help: %w", err)
	}
	for i := range sent.Tables {
		if err := r.place(ctx, &sent.Tables[i]); err != nil {
			return fmt.Errorf("skipping would not help: %w", err)
		}
	}
	if r.cause == nil && len(sent.Changes) > 0 {
		r.cause = r.handlers.Encode(sent)
		r.refused = r.cause != nil
	}
	return nil
}

func (r *rehearsal) place(ctx context.Context, table *change.Table) error {
	if table.Placement.Routing != nil {
		return nil
	}
	if last, placed := r.placed[table.Name]; placed && last.Definition.Equal(table.Definition) {
		table.Placement = last.Placement
		return nil
	}
	provision, err := r.handlers.Provision(ctx, change.Order{Tables: []change.Table{*table}, Pins: r.pins})
	if err != nil {
		return err
	}
	maps.Copy(r.pins, provision.Pins)
	table.Placement = provision.Placements[0]
	r.placed[table.Name] = *table
	return nil
}
