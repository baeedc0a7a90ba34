package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/fault"
	"binrelay/shared/repair"
	"binrelay/shared/transform/transforms"
	"binrelay/shared/transform/treat"
	"binrelay/shared/wait"
)

// Work reads the rows of one watch at a time.
func (r *repairer) Work(ctx context.Context) {
	for ctx.Err() == nil {
		if w := r.nextToRead(); w != nil {
			r.attend(ctx, w)
			continue
		}
		select {
		case <-r.work:
		case <-ctx.Done():
		}
	}
}

func (r *repairer) nextToRead() *watch {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.watches {
		if w.mend != nil && !w.reading {
			w.reading = true
			return w
		}
	}
	return nil
}

// attend returns when the watch or ctx has ended.
func (r *repairer) attend(ctx context.Context, w *watch) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(w.open, stop)()
	if err := r.read(ctx, w); err != nil && ctx.Err() == nil {
		r.mu.Lock()
		if r.watches[w.name] == w {
			if refusal := permanent(err); refusal != nil {
				err = fault.Permanentf("%w", refusal)
			}
			r.end(w.name, err)
		}
		r.mu.Unlock()
	}
	// Uncaptured traffic can move the stream past the high watermark without a signal.
	for r.access.Wake(); wait.For(ctx, lookPause); {
		r.access.Wake()
	}
}

func (r *repairer) read(ctx context.Context, w *watch) error {
	reader, err := r.access.Direct().Open(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := r.awaitVisible(ctx, reader.Conn, w.began); err != nil {
		return err
	}
	definition, err := r.access.Define(ctx, w.name)
	if err != nil {
		return err
	}
	table := change.Table{Name: w.name, Definition: definition}
	chain, err := transforms.Open(r.pipeline, nil)
	if err != nil {
		return err
	}
	definitions, err := repair.SentDefinitions(chain, []change.Table{table})
	if err != nil {
		return err
	}
	sent := definitions[w.name]
	if !w.fits(sent) {
		return fault.Permanentf("the relay sends other columns than verify has compared; give both the same settings, and run the repair again")
	}
	for _, fix := range w.mend.Fixes {
		if err := repair.Screen(w.Watch, fix.Stale, treat.PlanOf(definition)); err != nil {
			return err
		}
	}
	rows, err := reader.Table(w.name, definition)
	if err != nil {
		return err
	}
	found := newFindings(w, r.pipeline.Messages)
	if err := repair.Transformed(chain, table, found.source(ctx, rows, definition))(found.add); err != nil {
		return err
	}
	passed, err := r.access.High(reader.Conn)
	if err != nil {
		return err
	}
	remedies := found.remedies()
	r.mu.Lock()
	defer r.mu.Unlock()
	w.remedies, w.sent, w.passed = remedies, sent, passed
	return nil
}

// awaitVisible waits until SELECT sees all that was sent before the watch began.
func (r *repairer) awaitVisible(ctx context.Context, conn *database.Conn, began time.Time) error {
	var since []json.RawMessage
	for {
		r.mu.Lock()
		if len(since) == 0 || !bytes.Equal(since[len(since)-1], r.position) {
			since = append(since, r.position)
		}
		r.mu.Unlock()
		age, delay := time.Since(began), time.Duration(0)
		visible, certain, err := r.access.Low(conn)
		if err == nil && !certain {
			delay, err = semiSyncDelay(conn)
		}
		if err != nil {
			return err
		}
		if (certain || age > time.Duration(r.pipeline.Snapshot.Window)+delay) && slices.ContainsFunc(since, visible) {
			return nil
		}
		if !wait.For(ctx, lookPause) {
			return ctx.Err()
		}
	}
}
