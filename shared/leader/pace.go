package leader

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

const (
	// leastBatch is about one event of the binlog.
	leastBatch = 16 << 10
	// quickCommit leaves time for a batch of twice the size.
	quickCommit = 2 * time.Second
	// mostTries is how often a call that cannot be made smaller may be too slow.
	mostTries = 3
)

// pacer makes batches smaller after a commit has failed, so that the next try
// can succeed, and larger again while commits are quick. It outlasts terms.
type pacer struct {
	log         *slog.Logger
	most, limit int
	// limitStream is nil if the term's stream cannot make smaller batches.
	limitStream func(bytes int)
	// commits and reads are the tries at a batch that cannot be divided, and at the catalog.
	commits, reads tries
}

// tries counts the calls in a row that were too slow, and could not be made smaller.
type tries int

func newPacer(batchBytes int, log *slog.Logger) *pacer {
	return &pacer{log: log, most: batchBytes, limit: batchBytes}
}

// govern applies the limit to a new term's stream.
func (p *pacer) govern(limitStream func(bytes int)) {
	p.limitStream = limitStream
	p.set(p.limit)
}

// lower makes batches no larger than the bytes, for a while.
func (p *pacer) lower(bytes int) { p.set(min(p.limit, bytes)) }

func (p *pacer) set(limit int) {
	p.limit = limit
	if p.limitStream != nil {
		p.limitStream(limit)
	}
}

// commit is route.Commit, and learns from the outcome.
func (p *pacer) commit(ctx context.Context, route Router, batch *change.Batch) (change.Receipt, error) {
	began := time.Now()
	receipt, err := route.Commit(ctx, batch)
	switch {
	case err == nil:
		p.succeeded(batch, time.Since(began))
	case ctx.Err() == nil && !fault.IsPermanent(err):
		err = p.failed(batch, err)
	}
	return receipt, err
}

func (p *pacer) succeeded(batch *change.Batch, took time.Duration) {
	if p.commits > 0 && isLarge(batch) {
		p.commits = 0
	}
	if p.limit < p.most && took < quickCommit && batch.Size() >= p.limit/2 {
		p.set(min(2*p.limit, p.most))
	}
}

// failed shrinks after any fault, since a function that is killed for its time or memory does not say so.
func (p *pacer) failed(batch *change.Batch, err error) error {
	size := batch.Size()
	if min(size, p.limit) > leastBatch {
		p.lower(max(min(size, p.limit)/4, leastBatch))
		if errors.Is(err, change.ErrTooSlow) {
			p.log.Warn("a batch was too slow; going on with smaller ones", "batch_bytes", size, "limit_bytes", p.limit)
		}
		return err
	}
	if !isLarge(batch) {
		return err // its size is not the cause
	}
	err = p.commits.giveUp(fmt.Errorf("commit what cannot be divided (a row, a statement or the table definitions): %w", err))
	if fault.IsPermanent(err) && len(batch.Changes) > 0 && batch.Changes[0].Snapshot {
		p.commits = 0
		return fmt.Errorf("%w: %w", change.ErrSnapshotRow, err)
	}
	return err
}

// isLarge reports whether a batch is much larger than the lowest limit, so that no limit would divide it.
func isLarge(batch *change.Batch) bool {
	size := batch.Size()
	for key, value := range batch.Catalog {
		size += len(key) + len(value)
	}
	return size > 4*leastBatch
}

// giveUp makes an error permanent once a call that cannot be made smaller has been too slow again and again.
func (t *tries) giveUp(err error) error {
	if !errors.Is(err, change.ErrTooSlow) {
		return err
	}
	*t++
	if *t < mostTries {
		return err
	}
	return fault.Permanentf("%w; that happened %d times in a row, so raise the Kafka user's quota or the time limit of the function and its gateway, "+
		"set kafka.compression: zstd, or leave large rows out with a lower messages.max_bytes and a messages.dead_letter_topic", err, *t)
}
