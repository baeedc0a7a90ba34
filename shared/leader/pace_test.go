package leader

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// narrowRoute fails each batch above a size.
type narrowRoute struct {
	Router
	most int
	err  error
}

func (r narrowRoute) Commit(_ context.Context, batch *change.Batch) (change.Receipt, error) {
	if batch.Size() > r.most {
		return change.Receipt{}, r.err
	}
	return change.Receipt{}, nil
}

func batchOf(size int) *change.Batch {
	return &change.Batch{Cells: change.Cells{Text: make([]byte, size)}}
}

func TestBatchesShrinkAfterAFailureAndGrowAgain(t *testing.T) {
	p := newPacer(4<<20, slog.New(slog.DiscardHandler))
	var limits []int
	for _, most := range []int{300 << 10, 300 << 10, 300 << 10, 4 << 20, 4 << 20, 4 << 20, 4 << 20} {
		_, _ = p.commit(t.Context(), narrowRoute{most: most, err: errors.New("killed")}, batchOf(p.limit))
		_, _ = p.commit(t.Context(), narrowRoute{}, batchOf(0)) // as each term begins, which proves nothing
		limits = append(limits, p.limit>>10)
	}
	if want := []int{1024, 256, 512, 1024, 2048, 4096, 4096}; !slices.Equal(limits, want) {
		t.Errorf("the limits were %v KiB, want %v", limits, want)
	}
}

func TestOnlyWhatIsLargeAndTooSlowStopsThePipeline(t *testing.T) {
	outcome := func(batch *change.Batch, cause error) (err error) {
		p := newPacer(4<<20, slog.New(slog.DiscardHandler))
		for try := 0; try < 20 && !fault.IsPermanent(err); try++ {
			_, _ = p.commit(t.Context(), narrowRoute{}, batchOf(0))
			_, err = p.commit(t.Context(), narrowRoute{most: -1, err: cause}, batch)
		}
		return err
	}
	definitions := &change.Batch{Catalog: change.Entries{"table/d/t": make([]byte, 1<<20)}}
	for _, batch := range []*change.Batch{batchOf(1 << 20), definitions} {
		if err := outcome(batch, change.ErrTooSlow); !fault.IsPermanent(err) || !strings.Contains(err.Error(), "quota") {
			t.Errorf("too slow: %v", err)
		}
		if err := outcome(batch, errors.New("an outage")); fault.IsPermanent(err) {
			t.Errorf("in an outage: %v", err)
		}
	}
	if err := outcome(batchOf(1000), change.ErrTooSlow); fault.IsPermanent(err) {
		t.Errorf("a small batch: %v", err)
	}
	chunk := batchOf(1 << 20)
	chunk.Tables, chunk.Changes = []change.Table{{}}, []change.Change{{Kind: change.Insert, Snapshot: true}}
	if err := outcome(chunk, change.ErrTooSlow); !errors.Is(err, change.ErrSnapshotRow) {
		t.Errorf("a snapshot's row: %v", err)
	}
}
