package route

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// encode passes the batch's messages to the outlet, and returns the mark that they will have once stored.
func (h *Handler) encode(batch *change.Batch, to outlet) (mark catalog.StoredMark, err error) {
	// The batch's own number is the higher one where the marks were lost, or a topic holds another pipeline's messages.
	encoded, err := h.encoder.encodeInParts(batch, max(h.current.Seq, batch.Mark.Seq), time.Now(), to)
	mark.Mark = batch.Mark
	mark.Seq, mark.CatalogID = encoded.Seq, h.producer.catalogID
	return mark, err
}

func (h *Handler) writeAtomically(ctx context.Context, batch *change.Batch) (mark catalog.StoredMark, err error) {
	changes, endsChain := batch.Catalog, h.current.Chain.Last != ""
	if endsChain {
		if changes, err = h.unchain(ctx, batch); err != nil {
			return mark, err
		}
	}
	err = h.producer.stream(ctx, func(out *sender) (err error) {
		if mark, err = h.encode(batch, out); err == nil {
			err = h.sendEntries(out, changes)
		}
		if err == nil {
			mark.EndsChain = endsChain
			out.send([]*kgo.Record{h.store.MarkRecord(mark)})
		}
		return err
	})
	return mark, err
}

// unchain returns the changes that turn what kafka.delivery: at-least-once has left into plain entries.
func (h *Handler) unchain(ctx context.Context, batch *change.Batch) (change.Entries, error) {
	whole, changes, err := h.rewriteCatalog(ctx, batch)
	if err != nil {
		return nil, err
	}
	maps.Copy(changes, whole)
	_, err = h.endAfter(ctx, batch.Follows) // no transaction has fenced the chain's writer
	return changes, err
}

// sendEntries waits for each piece before it sends the next, so that a large catalog is not held twice.
func (h *Handler) sendEntries(out *sender, changes change.Entries) error {
	first := true
	for piece := range catalog.Pieces(changes) {
		if !first {
			if err := out.flush(); err != nil {
				return err
			}
		}
		first = false
		out.send(h.store.EntryRecords(piece))
	}
	return nil
}

func (h *Handler) writeEntries(ctx context.Context, changes change.Entries) error {
	if len(changes) == 0 {
		return nil
	}
	return h.producer.stream(ctx, func(out *sender) error { return h.sendEntries(out, changes) })
}

// rewriteCatalog returns the whole catalog as the batch leaves it, and the changes that remove its stored form.
func (h *Handler) rewriteCatalog(ctx context.Context, batch *change.Batch) (whole, removals change.Entries, err error) {
	whole, reader, err := h.readCatalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	removals = reader.Removals()
	whole.Apply(batch.Catalog)
	return whole, removals, nil
}

// readCatalog keeps what it has read if it fails, so that a catalog which takes longer than one call is read in several.
func (h *Handler) readCatalog(ctx context.Context) (change.Entries, *catalog.Reader, error) {
	reader := h.halfRead.Swap(nil)
	if reader == nil {
		reader = &catalog.Reader{Store: h.store}
	}
	entries, _, err := reader.Read(ctx, catalog.Whole)
	if err != nil {
		h.halfRead.Store(reader)
		return nil, nil, fmt.Errorf("read the catalog: %w", err)
	}
	return entries, reader, nil
}
