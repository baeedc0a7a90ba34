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
	var mark catalog.StoredMark
	err := h.producer.stream(ctx, func(out *sender) (err error) {
		held := &holder{out: out}
		if mark, err = h.encode(batch, held); err == nil {
			err = held.flush()
		}
		return err
	})
	if err != nil {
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

// holder sends nothing until it must. Nothing could take a message back if a later row stops the batch.
type holder struct {
	out     *sender
	records []*kgo.Record
}

func (h *holder) send(records []*kgo.Record) { h.records = append(h.records, records...) }

func (h *holder) flush() error {
	h.out.send(h.records)
	h.records = nil
	return h.out.flush()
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
