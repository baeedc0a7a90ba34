package snapshot

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/leader"
)

// stream passes the live batches on, and puts a batch of existing rows between two of them.
type stream struct {
	live leader.Stream
	// limitLive may be nil.
	limitLive func(bytes int)
	access    leader.TableAccess
	pipeline  config.Pipeline
	log       *slog.Logger
	// work signals that there may be a new window.
	work chan struct{}
	// batchBytes, if set, is the leader's limit for a batch.
	batchBytes atomic.Int64
	// takenAt is when the leader last took a batch, in seconds since the epoch.
	takenAt atomic.Int64

	// mu guards the fields below, and all that the plan and the window contain.
	// The leader and the copier reach them only through the methods in this file.
	mu   sync.Mutex
	plan *plan
	// window watches the table whose snapshot runs, if any.
	window *window
	// position is the last one that was taken.
	position leader.Position
	// seq is the last sequence number that is committed.
	seq uint64
	// captured has the tables that need no first snapshot any more. It is nil without snapshot.initial.
	captured map[change.TableName]bool
}

// Read also reads tables. A fault in reading a table never stops the live changes.
func (s *stream) Read(ctx context.Context, flowing func()) error {
	defer s.withdraw()
	var copying sync.WaitGroup
	defer copying.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	copying.Go(func() { s.copyTables(ctx) })
	return s.live.Read(ctx, flowing)
}

func (s *stream) Filled() <-chan struct{} { return s.live.Filled() }

// limit applies to the live batches and the chunks alike.
func (s *stream) limit(bytes int) {
	s.batchBytes.Store(int64(bytes))
	if s.limitLive != nil {
		s.limitLive(bytes)
	}
}

func (s *stream) serve(request control.Snapshot) {
	s.update(func(p *plan) { p.serve(request, s.pipeline.Snapshot.Rate) })
}

// committed tells the window the last sequence number. For a snapshot that has just begun, that is the last before its rows.
func (s *stream) committed(mark change.Mark) {
	s.locked(func() {
		s.seq = mark.Seq
		w := s.window
		if w == nil {
			return
		}
		w.seq = mark.Seq
		if !w.numbered {
			w.job.Seq, w.numbered = mark.Seq, true
		}
	})
}

// copyTables runs a copier for each window in turn.
func (s *stream) copyTables(ctx context.Context) {
	for {
		select {
		case <-s.work:
		case <-ctx.Done():
			return
		}
		var w *window
		s.locked(func() { w = s.window })
		if w != nil {
			(&copier{stream: s, access: s.access, window: w, pace: newPace(s.pipeline)}).run(ctx)
		}
	}
}

// withdraw drops a waiting chunk, so that the term's last Take returns the live changes.
func (s *stream) withdraw() {
	s.locked(func() {
		if s.window != nil {
			s.window.waiting = nil
		}
	})
}

// locked runs a function that uses the plan or a window.
func (s *stream) locked(use func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use()
}

// update changes the plan or a window, and wakes the leader to commit the result.
func (s *stream) update(edit func(*plan)) {
	s.locked(func() { edit(s.plan) })
	s.access.Wake()
}

func (s *stream) Take(spare *change.Batch) (*change.Batch, leader.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takenAt.Store(time.Now().Unix())
	if w := s.window; w != nil && w.finished && !w.job.State.Ended() {
		s.plan.end(w.job, catalog.SnapshotDone, "")
	}
	batch := spare
	if w := s.window; w != nil && w.job.State == catalog.SnapshotRunning && w.due() {
		batch.Reset()
		w.send(batch, s.plan)
		s.access.Wake() // a live batch may be waiting too
	} else {
		batch, s.position = s.live.Take(spare)
		s.follow(batch)
	}
	s.moveWindow()
	s.plan.save(batch.Catalog)
	s.plan.forgetGone(batch.Tables)
	return batch, s.position
}

// follow updates the plan and the window for a live batch.
func (s *stream) follow(batch *change.Batch) {
	if s.captured != nil {
		defer s.queueNew(batch.Tables)
	}
	if len(s.plan.queue) == 0 {
		return
	}
	for _, table := range batch.Tables {
		if j := s.plan.unfinished(table.Name); j != nil {
			j.changedAt = time.Now()
		}
	}
	if w := s.window; w != nil && !w.job.State.Ended() {
		w.note(batch, s.position.Encoded, s.plan)
		if w.due() {
			s.access.Wake()
		}
	}
	if len(batch.Statements) > 0 {
		s.followDDL(batch)
	}
}

func (s *stream) followDDL(batch *change.Batch) {
	for _, c := range batch.Changes {
		table := batch.Tables[c.Table]
		if !c.Kind.IsDDL() {
			continue
		}
		switch j, subject := s.plan.unfinished(table.Name), batch.Statements[c.Index].Subject; {
		case j == nil:
		case table.Gone && subject.Table != "" && subject != table.Name:
			s.plan.end(j, catalog.SnapshotFailed, fmt.Sprintf("it was renamed to %q; ask again under that name", subject))
		case table.Gone:
			s.plan.end(j, catalog.SnapshotFailed, "it was dropped")
		case table.Fresh || c.Kind == change.RenameTable:
			s.plan.restart(j, "another table has taken its name")
		}
	}
}

// queueNew queues the tables that are new to the pipeline, unless the binlog has all their rows.
func (s *stream) queueNew(tables []change.Table) {
	for _, table := range tables {
		switch {
		case table.Gone:
			delete(s.captured, table.Name)
		case !s.captured[table.Name]:
			s.captured[table.Name] = true
			if !table.Fresh {
				s.plan.ask(table.Name, s.pipeline.Snapshot.Rate)
			}
		}
	}
}

// moveWindow moves the window to the first snapshot of the queue.
func (s *stream) moveWindow() {
	if s.window != nil && s.window.job.State.Ended() {
		s.window.close()
		s.window = nil
	}
	if s.window != nil || len(s.plan.queue) == 0 {
		return
	}
	j := s.plan.queue[0]
	s.log.Info("taking a snapshot", "table", j.name.String(), "rows_so_far", j.Rows)
	j.State, s.plan.unsaved[j] = catalog.SnapshotRunning, true
	s.window = newWindow(j, s.position.Encoded)
	s.window.seq = s.seq
	select {
	case s.work <- struct{}{}:
	default:
	}
}
