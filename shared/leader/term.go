package leader

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/lease"
)

// Uncaptured traffic advances the checkpoint this often, and the mark this seldom.
const (
	idleCheckpoint = time.Second
	idleMark       = time.Minute
)

// commitPause lets the broker write a transaction's markers, which it does after
// it has answered. A next transaction that meets them is put off for 20 ms.
const commitPause = 7 * time.Millisecond

// isSmall tells a batch of a relay that keeps up. A larger one takes the pause to encode.
func isSmall(batch *change.Batch) bool {
	return len(batch.Changes)+len(batch.Messages) < 1000 && len(batch.Cells.Text) < 256<<10
}

// term commits one leader's batches, one at a time.
type term struct {
	route   Router
	held    *lease.Lease
	holds   holdBox
	placer  *placer
	saver   *checkpoint.Saver
	pace    *pacer
	monitor *Monitor
	log     *slog.Logger
	// repeats says that a batch which fails may leave its messages behind.
	repeats bool

	// follows is the current mark's id. mark is that mark, once the term has committed one.
	follows  string
	mark     change.Mark
	markedAt time.Time
	batches  uint64
	// saved is the last position that was given to the saver.
	saved json.RawMessage
}

// serve reads and commits side by side, until either fails or reading ends.
func (t *term) serve(writing, reading context.Context, stream Stream) error {
	reading, stopReading := context.WithCancel(reading)
	defer stopReading()
	log := t.log.With("term", t.mark.Term)
	var readErr error
	readEnded := make(chan struct{})
	go func() {
		defer close(readEnded)
		readErr = stream.Read(reading, func() {
			t.monitor.set(Leading, nil)
			log.Info("leading")
		})
	}()
	writeErr := t.commitAll(writing, stream, readEnded)
	stopReading()
	<-readEnded
	return cmp.Or(writeErr, readErr)
}

// commitAll commits what the stream collects. When reading has ended it commits
// the rest, so that everything ahead of a fault reaches the consumers.
func (t *term) commitAll(ctx context.Context, stream Stream, readEnded <-chan struct{}) error {
	idle := time.NewTicker(idleCheckpoint)
	defer idle.Stop()
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	requests := make(chan holdRequest)
	go t.holds.watch(ctx, requests)
	batch := &change.Batch{}
	for last := false; !last; {
		select {
		case <-stream.Filled():
		case <-idle.C:
		case request := <-requests:
			if err := t.hold(ctx, request); err != nil {
				return err
			}
		case <-readEnded:
			last = true
		}
		if isSmall(batch) {
			time.Sleep(commitPause - time.Since(t.markedAt))
		}
		var position Position
		batch, position = stream.Take(batch)
		if err := t.advance(ctx, batch, position); err != nil {
			return err
		}
		if err := t.forgetDropped(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *term) advance(ctx context.Context, batch *change.Batch, position Position) error {
	markIsDue := time.Since(t.markedAt) >= idleMark && !bytes.Equal(position.Encoded, t.mark.Position)
	if !batch.Empty() || markIsDue {
		return t.commitChanges(ctx, batch, position)
	}
	if !bytes.Equal(position.Encoded, t.saved) {
		t.save(position.Encoded, nil)
	}
	return nil
}

func (t *term) commit(ctx context.Context, batch *change.Batch, position Position) error {
	if err := t.place(ctx, batch); err != nil {
		return err
	}
	batch.Follows, batch.Number = t.follows, t.batches
	batch.Mark = change.Mark{ID: rand.Text(), Term: t.mark.Term, Source: position.Source, Position: position.Encoded, Seq: max(t.mark.Seq, t.placer.floor)}
	// Not for safety, which Kafka gives, but so as not to fence the rightful leader.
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
	t.batches++
	t.save(position.Encoded, batch.Catalog)
	t.monitor.countBatch(batch, receipt)
	if receipt.DeadLetters > 0 {
		t.log.Error("changes were too large to send, or unreadable; see messages.dead_letter_topic", "changes", receipt.DeadLetters)
	}
	return nil
}

func (t *term) save(position json.RawMessage, changes change.Entries) {
	t.saved = position
	t.saver.Update(checkpoint.Progress{Mark: t.mark, Position: position}, changes)
}
