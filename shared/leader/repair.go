package leader

import (
	"cmp"
	"context"
	"errors"

	"binrelay/shared/change"
	"binrelay/shared/control"
	"binrelay/shared/fault"
)

// Repairer makes the batches of `verify --repair`. The goroutine that calls Take calls all its methods but Work.
type Repairer interface {
	// Work reads rows until ctx ends.
	Work(ctx context.Context)
	Serve(control.Repair)
	// Note is shown each batch of the stream, after the transforms.
	Note(*change.Batch)
	// Next returns a batch of about limit bytes at most, to commit at the position after the sequence
	// number, or nil. The batch's rows have been through the transforms.
	Next(at Position, seq uint64, limit int) *change.Batch
	// Refused returns what to commit in place of the last batch, which can never be sent.
	Refused(error) change.Entries
}

// errRepairFailed ends a term, because the pins in memory may be those of the refused batch.
var errRepairFailed = errors.New("a repair has failed")

// sendRepairs commits the repairs that are due. A row that cannot be sent fails its repair, and not the pipeline.
func (t *term) sendRepairs(ctx context.Context, position Position) error {
	for repairer := t.source.Repairer; repairer != nil; {
		batch := repairer.Next(position, t.mark.Seq, t.pace.limit)
		if batch == nil {
			break
		}
		switch err := t.commitRepair(ctx, batch, position); {
		case fault.IsPermanent(err) && len(batch.Changes) > 0:
			t.log.Error("repair failed", "table", batch.Tables[0].Name.String(), "reason", err)
			return cmp.Or(t.commit(ctx, &change.Batch{Catalog: repairer.Refused(err)}, position), errRepairFailed)
		case err != nil:
			return err
		}
	}
	return nil
}

func (t *term) commitRepair(ctx context.Context, batch *change.Batch, position Position) error {
	t.repairing = true
	defer func() { t.repairing = false }()
	if err := t.router.Split(batch, t.placer.pins); err != nil {
		return err
	}
	return t.commit(ctx, batch, position)
}
