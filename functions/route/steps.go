package route

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// writeInSteps does without a transaction: first the messages, then the catalog's new
// links, and then the mark that names them. So the mark is never ahead of the messages,
// and what a crash cuts short or a stale leader writes late is no part of the state.
func (h *Handler) writeInSteps(ctx context.Context, batch *change.Batch) (catalog.StoredMark, error) {
	// Nothing could take a message back, so none is sent until all are encoded.
	var messages []*kgo.Record
	mark, err := h.encode(batch, func(part []*kgo.Record) { messages = append(messages, part...) })
	if err != nil {
		return mark, err
	}
	if err := h.producer.write(ctx, messages...); err != nil {
		return mark, err
	}
	var removals change.Entries
	if mark.Chain, removals, err = h.writeLinks(ctx, batch); err != nil {
		return mark, err
	}
	if err := h.claim(ctx, batch.Follows, mark); err != nil {
		return mark, err
	}
	if err := h.writeEntries(ctx, removals); err != nil {
		return mark, err
	}
	if removals != nil || mark.Term != h.current.Term {
		err = h.producer.write(ctx, h.store.StartedRecord())
	}
	return mark, err
}

// writeLinks returns the chain for the batch's mark, and if that is a new chain the changes that remove the old one.
func (h *Handler) writeLinks(ctx context.Context, batch *change.Batch) (chain catalog.Chain, removals change.Entries, err error) {
	chain, changes := h.current.Chain, batch.Catalog
	if chain.Last == "" || chain.Outgrown() || h.catalogLost() {
		chain = catalog.Chain{}
		if changes, removals, err = h.rewriteCatalog(ctx, batch); err != nil {
			return chain, nil, err
		}
	} else if len(changes) == 0 {
		return chain, nil, nil
	}
	chain, err = h.store.Extend(chain, changes, func(link *kgo.Record) error { return h.producer.write(ctx, link) })
	return chain, removals, err
}

// claim makes the mark the current one, provided that it directly follows the given mark. A
// mark is valid only at the offset that it names, which makes the write a compare-and-set.
func (h *Handler) claim(ctx context.Context, follows string, mark catalog.StoredMark) error {
	for {
		end, err := h.endAfter(ctx, follows)
		if err != nil {
			return err
		}
		mark.Offset = &end
		record := h.store.MarkRecord(mark)
		if err := h.producer.write(ctx, record); err != nil || record.Offset == end {
			return err
		}
	}
}

// endAfter returns the end of the marks topic, provided that the given mark is still the current one.
func (h *Handler) endAfter(ctx context.Context, mark string) (int64, error) {
	last, end, err := h.store.LastMarkAndEnd(ctx, catalog.Whole)
	if err == nil && last.ID != mark {
		err = errors.New("another mark was written while this batch was sent")
	}
	return end, err
}
