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
	"binrelay/shared/leader"
	"binrelay/shared/lease"
)

// stream passes the live batches on, and puts a batch of existing rows between two of them.
type stream struct {
	origin
	pipeline config.Pipeline
	log      *slog.Logger
	// work signals that there may be a new window.
	work chan struct{}
	// batchBytes, if set, is the leader's limit for a batch.
	batchBytes atomic.Int64

	mu   sync.Mutex
	plan *plan
	// window watches the table whose snapshot runs, if any.
	window *window
	// position is the last one that was taken.
	position leader.Position
	// seq is a sequence number that has been given out.
	seq uint64
	// captured is nil without snapshot.initial.
	captured map[change.TableName]bool
}

// Read also serves requests and reads tables. No fault in reading them stops the live changes.
func (s *stream) Read(ctx context.Context, flowing func()) error {
	client, err := lease.Connect(s.pipeline.Redis)
	if err != nil {
		return err
	}
	defer client.Close()
	defer s.withdraw()
	var copying sync.WaitGroup
	defer copying.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	copying.Go(func() { s.copyTables(ctx) })
	go newInbox(client, s.pipeline.Name).watch(ctx, func(r request) { // not waited for, since Redis may be silent
		s.update(func() { s.plan.serve(r, s.pipeline.Snapshot.Rate) })
	})
	return s.origin.Read(ctx, flowing)
}

// withdraw leaves the term's last Take to the live changes.
func (s *stream) withdraw() {
	s.update(func() {
		if s.window != nil {
			s.window.waiting = nil
		}
	})
}

// update changes the plan from another goroutine, and has the result committed.
func (s *stream) update(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	s.Wake()
}

func (s *stream) Take(spare *change.Batch) (*change.Batch, leader.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seq = max(s.seq, spare.Mark.Seq)
	batch := spare
	if w := s.window; w != nil && w.job.State == catalog.SnapshotRunning && w.due() {
		batch.Reset()
		w.send(batch, s.plan)
		s.Wake() // the signal that this call answers may have been the live batch's
	} else {
		batch, s.position = s.origin.Take(spare)
		s.follow(batch)
	}
	s.turn()
	s.plan.save(batch.Catalog)
	s.plan.forgetGone(batch.Tables)
	return batch, s.position
}

// follow takes in what a live batch means for the snapshots.
func (s *stream) follow(batch *change.Batch) {
	if s.captured != nil {
		defer s.welcome(batch.Tables)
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
		if !w.numbered {
			w.job.Seq, w.numbered = s.seq, true // the batch that opened the window is back, and tells it
		}
		if w.note(batch, s.position.Encoded, s.plan); w.due() {
			s.Wake()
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

// welcome queues the tables that are new to the pipeline, unless the binlog has all their rows.
func (s *stream) welcome(tables []change.Table) {
	for _, table := range tables {
		switch {
		case table.Gone:
			delete(s.captured, table.Name)
		case !s.captured[table.Name]:
			if s.captured[table.Name] = true; !table.Fresh {
				s.plan.ask(table.Name, s.pipeline.Snapshot.Rate)
			}
		}
	}
}

// turn moves the window to the first snapshot of the queue.
func (s *stream) turn() {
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
	select {
	case s.work <- struct{}{}:
	default:
	}
}
