package leader

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/control"
	"binrelay/shared/lease"
	"binrelay/shared/routing"
	"binrelay/shared/transform"
)

// While only uncaptured tables change, the checkpoint and the mark advance at these intervals.
const (
	idleCheckpoint = time.Second
	idleMark       = time.Minute
)

// commitPause lets the broker write a transaction's markers, which it does after
// it has answered. A next transaction that meets them is put off for 20 ms.
const commitPause = 7 * time.Millisecond

// isSmall reports whether the batch is that of a relay that keeps up. The next batch is then likely
// to be small too, and needs commitPause. A large batch takes longer than the pause to encode.
func isSmall(batch *change.Batch) bool {
	return len(batch.Changes)+len(batch.Messages) < 1000 && len(batch.Cells.Text) < 256<<10
}

// term commits one leader's batches, one at a time.
type term struct {
	*office
	held   *lease.Lease
	placer *placer
	router *routing.Router
	saver  *checkpoint.Saver
	// source is zero, and transforms is empty, when the pipeline is paused or an Amender stands in for the leader.
	source     Opening
	transforms transform.Chain

	// follows is the current mark's id. mark is that mark, once the term has committed one.
	follows  string
	mark     change.Mark
	markedAt time.Time
	batches  uint64
	// saved is the last position that was given to the saver.
	saved json.RawMessage
	// lastStatement is the newest in the catalog's journal.
	lastStatement catalog.Statement

	// These serve numbering.go.
	began      time.Time
	recipe     string
	announcing bool
	// unclaimed says that the last batch with changes is sent ahead of its new pins.
	unclaimed bool
	// repairing says that the batch in hand is a repair's.
	repairing bool
}

// serve reads and commits side by side, until either fails or reading ends. It calls flowing once the source answers.
func (t *term) serve(writing, reading context.Context, flowing func()) error {
	reading, stopReading := context.WithCancel(reading)
	defer stopReading()
	var readErr error
	readEnded := make(chan struct{})
	go func() {
		defer close(readEnded)
		readErr = t.source.Stream.Read(reading, flowing)
	}()
	writeErr := t.commitAll(writing, readEnded)
	stopReading()
	<-readEnded
	return cmp.Or(writeErr, readErr)
}

// commitAll commits what the stream collects. When reading has ended it commits
// the rest, so that everything ahead of a fault reaches the consumers.
func (t *term) commitAll(ctx context.Context, readEnded <-chan struct{}) error {
	idle := time.NewTicker(idleCheckpoint)
	defer idle.Stop()
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	requests := make(chan control.Request)
	t.callers.Go(func() { t.requests.Watch(ctx, requests) })
	if repairer := t.source.Repairer; repairer != nil {
		t.callers.Go(func() { repairer.Work(ctx) })
	}
	spare, previousWasSmall := &change.Batch{}, true
	for last := false; !last; {
		var request control.Request
		request, last = t.awaitWork(requests, idle.C, readEnded)
		if err := t.answer(ctx, request); err != nil {
			return err
		}
		if previousWasSmall {
			time.Sleep(commitPause - time.Since(t.markedAt))
		}
		batch, position := t.source.Stream.Take(spare)
		spare, previousWasSmall = batch, isSmall(batch)
		if err := t.advance(ctx, batch, position); err != nil {
			return err
		}
		if err := t.sendRepairs(ctx, position); err != nil {
			return err
		}
		if err := t.forgetDropped(ctx); err != nil {
			return err
		}
	}
	return nil
}

// awaitWork returns when it is time to take a batch. Of several reasons a select would
// choose one at random, and a seed of the simulation could then not repeat its run.
func (t *term) awaitWork(requests <-chan control.Request, idle <-chan time.Time, readEnded <-chan struct{}) (request control.Request, last bool) {
	select {
	case <-readEnded:
		return request, true
	default:
	}
	select {
	case request = <-requests:
		return request, false
	default:
	}
	select {
	case <-t.source.Stream.Filled():
	case <-idle:
	case request = <-requests:
	case <-readEnded:
		last = true
	}
	return request, last
}

// answer serves a request between two batches, if there is one.
func (t *term) answer(ctx context.Context, request control.Request) error {
	switch {
	case request.Hold != nil:
		return t.hold(ctx, *request.Hold)
	case request.Snapshot != nil && t.source.Snapshot != nil:
		t.source.Snapshot(*request.Snapshot)
	case request.Repair != nil && t.source.Repairer != nil:
		t.source.Repairer.Serve(*request.Repair)
	}
	return nil
}

// advance transforms, routes and commits a batch of the stream. If nothing is left to send, it only saves the position.
func (t *term) advance(ctx context.Context, batch *change.Batch, position Position) error {
	batch.Mark = t.mark
	batch, err := t.transforms.Apply(batch)
	if err != nil {
		return err
	}
	if t.source.Repairer != nil {
		t.source.Repairer.Note(batch)
	}
	if err := t.router.Split(batch, t.placer.pins); err != nil {
		return err
	}
	markIsDue := time.Since(t.markedAt) >= idleMark && !bytes.Equal(position.Encoded, t.mark.Position)
	if !batch.Empty() || markIsDue || slices.ContainsFunc(t.mark.Open, batch.Finishes) {
		return t.commitChanges(ctx, batch, position)
	}
	if !bytes.Equal(position.Encoded, t.saved) || t.redisHasLostMark(ctx) {
		return t.save(ctx, position.Encoded, nil)
	}
	return nil
}

func (t *term) commit(ctx context.Context, batch *change.Batch, position Position) error {
	if err := t.place(ctx, batch); err != nil {
		return err
	}
	if err := t.seal(ctx, batch, position); err != nil {
		return err
	}
	// Fencing keeps the data right without this check. It keeps a stale leader from fencing the rightful one.
	if err := t.held.Check(); err != nil {
		return err
	}
	receipt, err := t.pace.commit(ctx, t.route, batch)
	if err != nil {
		return err
	}
	if receipt.Conflict {
		return fmt.Errorf("another leader has committed, in term %d", receipt.Mark.Term)
	}
	t.follows, t.mark, t.markedAt = receipt.Mark.ID, receipt.Mark, time.Now()
	t.seen = t.mark
	t.batches++
	if err := t.save(ctx, position.Encoded, batch.Catalog); err != nil {
		return err
	}
	if t.source.Committed != nil {
		t.source.Committed(t.mark)
	}
	t.monitor.countBatch(batch, receipt)
	if receipt.DeadLetters > 0 {
		t.log.Error("changes were too large to send, or unreadable; see messages.dead_letter_topic", "changes", receipt.DeadLetters)
	}
	return nil
}

// seal gives the batch its mark.
func (t *term) seal(ctx context.Context, batch *change.Batch, position Position) error {
	if err := t.announce(ctx, batch); err != nil {
		return err
	}
	batch.Follows, batch.Number = t.follows, t.batches
	batch.Mark = change.Mark{ID: rand.Text(), Term: t.mark.Term, Source: position.Source, Position: position.Encoded, Seq: max(t.mark.Seq, t.placer.floor)}
	batch.Mark.Open, batch.Mark.PausedAt = t.mark.Open, t.mark.PausedAt
	t.journal(batch)
	if !t.pipeline.StateInRedis() {
		return nil
	}
	t.number(batch)
	if t.follows != "" {
		return nil
	}
	// The very first mark has no messages. If only the queue had it, Redis would seem to be emptied.
	return t.record(ctx, checkpoint.Progress{Mark: batch.Mark, Position: position.Encoded}, batch.Catalog)
}

// save waits for Redis, and can fail, only if the state lives there.
func (t *term) save(ctx context.Context, position json.RawMessage, changes change.Entries) error {
	t.saved = position
	progress := checkpoint.Progress{Mark: t.mark, Position: position}
	if t.pipeline.StateInRedis() {
		return t.record(ctx, progress, changes)
	}
	t.saver.Update(progress, changes)
	return nil
}

// errSnapshotFailed ends a term, because the stream has already counted the refused rows as sent.
var errSnapshotFailed = errors.New("a snapshot has failed")

// commitChanges commits a batch of the stream. If it contains a snapshot's row that is too
// large, which only the handler can tell, the snapshot's failure is committed in its place.
func (t *term) commitChanges(ctx context.Context, batch *change.Batch, position Position) error {
	refusal := t.commit(ctx, batch, position)
	if !errors.Is(refusal, change.ErrSnapshotRow) {
		return refusal
	}
	// Such a batch has rows of one table, its snapshot's progress, and no live change.
	name := batch.Tables[0].Name
	progress, err := catalog.Snapshots.One(batch.Catalog, name)
	if err != nil || progress == nil {
		return errors.Join(refusal, err)
	}
	catalog.Snapshots.Put(batch.Catalog, name, &catalog.Snapshot{
		State: catalog.SnapshotFailed, Reason: refusal.Error(), Request: progress.Request, Asked: progress.Asked, Seq: progress.Seq,
		Limit: progress.Limit, Rows: max(0, progress.Rows-int64(len(batch.Changes))), Estimate: progress.Estimate,
		Filter: progress.Filter, Unique: progress.Unique, Keyless: progress.Keyless,
	})
	if err := t.commit(ctx, &change.Batch{Catalog: batch.Catalog}, position); err != nil {
		return err
	}
	t.log.Error("snapshot failed", "table", name.String(), "reason", refusal)
	return errSnapshotFailed
}
