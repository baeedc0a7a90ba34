package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/source"
	"binrelay/shared/fault"
)

// preparedMemory bounds the rows that are held for undecided XA transactions.
// What does not fit is read again at its commit, as it is after a restart.
const preparedMemory = 16 << 20

func (r *Reader) prepare(ctx context.Context, step *binlog.Step) error {
	if err := r.writer.finish(ctx, step, nil, r.open.catalog); err != nil {
		return err
	}
	held := cap(r.open.spool.buffer)
	for _, t := range r.prepared {
		held += cap(t.spool.buffer)
	}
	delete(r.prepared, step.Name)
	if r.open.spool.file == nil && held <= preparedMemory {
		r.prepared[step.Name], r.open = r.open, newTransaction()
	}
	r.open.reset()
	return nil
}

func (r *Reader) takePrepared(ctx context.Context, commit *binlog.Step) (*transaction, error) {
	if t, held := r.prepared[commit.Name]; held {
		delete(r.prepared, commit.Name)
		return t, nil
	}
	t := newTransaction()
	err := r.readAgain(ctx, t, commit)
	if err == nil {
		return t, nil
	}
	t.reset()
	return nil, fmt.Errorf("XA transaction %s commits at %s, but its rows cannot be read: %w", commit.Name, commit.Before, err)
}

// readAgain decodes by today's definitions, which are right: a prepared transaction's locks keep DDL out.
func (r *Reader) readAgain(ctx context.Context, into *transaction, commit *binlog.Step) error {
	from, err := r.findPrepared(ctx, commit)
	if err != nil {
		return err
	}
	found := false
	err = r.Server.Scan(ctx, from, commit.Before.Place, func(step *binlog.Step) error {
		switch {
		case step.Kind == binlog.Prepare && step.Name == commit.Name:
			found = true
			return source.ErrEnough
		case step.Kind.Ends():
			into.reset()
			return nil
		case step.Kind == binlog.Statement:
			return r.checkWrites(step.Dialect.Read(step.Query), step)
		}
		return r.collect(ctx, into, step)
	})
	if err == nil && !found {
		return errPrepareGone
	}
	return err
}

var errPrepareGone = fault.Permanentf("its XA PREPARE is no longer in the binlog, whose older files were purged; restore the files, or %s", binlog.StepOver)

func (r *Reader) findPrepared(ctx context.Context, commit *binlog.Step) (binlog.Point, error) {
	// The reader is the position's only writer, so it needs no lock to look.
	known := r.outbox.position.Prepared
	i := slices.IndexFunc(known, func(p Prepared) bool { return p.XID == commit.Name })
	if i >= 0 && known[i].Before.Server == commit.Before.Server {
		from, err := r.Server.Resume(ctx, known[i].Before)
		if errors.Is(err, source.ErrPurged) {
			err = errPrepareGone
		}
		return from, err
	}
	// It was prepared before the pipeline began, or under another primary.
	from, found, err := r.Server.FindPrepared(ctx, commit.Name, commit.Before.Place)
	if err == nil && !found {
		err = errPrepareGone
	}
	return from, err
}
