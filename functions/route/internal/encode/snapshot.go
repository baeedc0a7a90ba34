package encode

import (
	"context"
	"maps"
	"slices"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/format/signal"
)

// encodeSnapshotEnds announces each snapshot that the batch stores as ended. Its rows are in earlier batches.
// Like a heartbeat, the message takes no number, since its place among the changes depends on timing.
func (e *Encoder) encodeSnapshotEnds(ctx context.Context) error {
	if !e.settings.Snapshots || len(e.batch.Catalog) == 0 {
		return nil
	}
	stored := maps.Clone(e.batch.Catalog)
	maps.DeleteFunc(stored, func(_ string, value []byte) bool { return value == nil })
	snapshots, err := catalog.Snapshots.All(stored)
	if err != nil {
		return err
	}
	for _, name := range slices.SortedFunc(maps.Keys(snapshots), change.TableName.Compare) {
		snapshot, s := snapshots[name], &e.signals
		if !snapshot.State.Ended() {
			continue
		}
		end := signal.SnapshotEnd{
			Table: name, Status: string(snapshot.State), Partial: snapshot.Filter != "",
			Asked: snapshot.Asked.UnixMilli(), Built: e.stamp.Built, Seq: e.seq,
		}
		s.key, s.value = end.AppendKey(s.key[:0]), end.AppendValue(s.value[:0])
		if err := e.encodeSignal(ctx, &s.snapshots, unnumbered); err != nil {
			return err
		}
	}
	return nil
}
