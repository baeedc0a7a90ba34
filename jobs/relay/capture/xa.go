package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/source"
	"binrelay/shared/fault"
)

var (
	errPrepareGone = fault.Permanentf("its XA PREPARE is no longer in the binlog, whose older files were purged; restore the files, or %s", binlog.StepOver)
	errObstacle    = fault.Permanentf("it holds an event that this release does not know, and which may carry rows; upgrade binrelay, or %s", binlog.StepOver)
)

func (r *Reader) prepare(ctx context.Context, step *binlog.Step) error {
	if err := r.writer.finish(ctx, step, nil, r.open.catalog); err != nil {
		return err
	}
	t := r.open
	r.open = newTransaction()
	return r.prepared.keep(step.Name, t)
}

func (r *Reader) takePrepared(ctx context.Context, commit *binlog.Step) (*transaction, error) {
	if r.prepared.kept[commit.Name] == nil {
		if err := r.readAgain(ctx, commit); err != nil {
			return nil, fmt.Errorf("XA transaction %s commits at %s, but its rows cannot be read: %w", commit.Name, commit.Before, err)
		}
	}
	return r.prepared.take(commit.Name), nil
}

// readAgain fetches the rows of a transaction that was prepared before this stream began, and in the same
// pass those of all others in its file. Today's definitions are right: a prepared transaction's locks keep DDL out.
func (r *Reader) readAgain(ctx context.Context, commit *binlog.Step) error {
	wanted, err := r.unreadBeside(ctx, commit)
	if err != nil {
		return err
	}
	from := wanted[0].Before
	from.GTIDs, from.Complete = "", false // or MariaDB would search the file for them
	pass := rereading{Reader: r, needed: commit.Name, wanted: wanted, current: newTransaction()}
	err = r.Server.Scan(ctx, from, commit.Before.Place, func(step *binlog.Step) error { return pass.take(ctx, step) })
	pass.current.reset()
	if err == nil && r.prepared.kept[commit.Name] == nil {
		return errPrepareGone
	}
	return err
}

// rereading is one pass over a file for the rows of undecided transactions.
type rereading struct {
	*Reader
	// needed is the transaction that commits now. A fault in another is reported only when that one commits.
	needed string
	// wanted are the transactions still to be read, in the order of the binlog.
	wanted  []Prepared
	current *transaction
	failure error
}

func (p *rereading) take(ctx context.Context, step *binlog.Step) error {
	step.Overlook()
	switch next := p.wanted[0].Before; {
	case step.After.File != next.File:
		return source.ErrEnough
	case step.Before.Compare(next.Place) < 0:
		return nil
	case step.Kind.Ends():
		return p.end(step)
	case p.failure != nil:
	case step.Kind == binlog.Obstacle:
		p.failure = errObstacle
	case step.Kind == binlog.Statement:
		p.failure = p.checkWrites(step.Dialect.Read(step.Query), step)
	default:
		p.failure = p.collect(ctx, p.current, step)
	}
	if fault.IsPermanent(p.failure) {
		return nil
	}
	return p.failure
}

func (p *rereading) end(step *binlog.Step) error {
	t, failure := p.current, p.failure
	p.current, p.failure = newTransaction(), nil
	i := slices.IndexFunc(p.wanted, func(w Prepared) bool { return w.XID == step.Name && w.Before.Compare(step.Before.Place) <= 0 })
	if step.Kind != binlog.Prepare || i < 0 {
		t.reset()
		return nil
	}
	if failure == nil {
		failure = p.prepared.keep(step.Name, t)
	} else {
		t.reset()
	}
	if failure != nil && step.Name == p.needed {
		return failure
	}
	p.wanted = p.wanted[i+1:]
	if len(p.wanted) == 0 {
		return source.ErrEnough
	}
	return nil
}

// unreadBeside returns the undecided transactions whose rows are not kept, in the file of the one that commits.
func (r *Reader) unreadBeside(ctx context.Context, commit *binlog.Step) ([]Prepared, error) {
	all := slices.DeleteFunc(slices.Clone(r.outbox.Position().Prepared), func(p Prepared) bool { return !p.Before.SameServer(commit.Before) })
	commits := func(p Prepared) bool { return p.XID == commit.Name }
	var err error
	if i := slices.IndexFunc(all, commits); i >= 0 {
		err = r.checkKept(ctx, all[i].Before)
	} else {
		all, err = r.searchPrepared(ctx, commit) // it was prepared before the pipeline began, or under another primary
	}
	i := slices.IndexFunc(all, commits)
	if err != nil || i < 0 {
		return nil, cmp.Or(err, errPrepareGone)
	}
	file := all[i].Before.File
	all = slices.DeleteFunc(all, func(p Prepared) bool { return p.Before.File != file || r.prepared.kept[p.XID] != nil })
	slices.SortFunc(all, func(a, b Prepared) int { return a.Before.Compare(b.Before.Place) })
	return all, nil
}

func (r *Reader) checkKept(ctx context.Context, point binlog.Point) error {
	point.Born = 0 // the position has proved the binlog to be the same
	_, err := r.Server.Resume(ctx, point)
	if errors.Is(err, source.ErrPurged) {
		return errPrepareGone
	}
	return err
}

func (r *Reader) searchPrepared(ctx context.Context, commit *binlog.Step) (found []Prepared, err error) {
	if r.prepared.search == nil {
		r.prepared.search = r.Server.SearchXA(commit.Before.Place)
	}
	err = r.prepared.search.Extend(ctx, commit.Name)
	for xid, before := range r.prepared.search.Found {
		found = append(found, Prepared{xid, before})
	}
	return found, err
}
