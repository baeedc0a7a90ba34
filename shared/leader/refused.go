package leader

import (
	"context"
	"errors"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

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
	})
	if err := t.commit(ctx, &change.Batch{Catalog: batch.Catalog}, position); err != nil {
		return err
	}
	t.log.Error("snapshot failed", "table", name.String(), "reason", refusal)
	return errSnapshotFailed
}
