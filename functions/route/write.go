package route

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// encode passes the batch's messages to ready, and returns the receipt that they will have once stored.
func (h *Handler) encode(batch *change.Batch, ready func([]*kgo.Record)) (change.Receipt, error) {
	// The batch's own number counts only where the marks were lost.
	encoded, err := h.encoder.encodeInParts(batch, max(h.current.Seq, batch.Mark.Seq), time.Now(), ready)
	mark := batch.Mark
	mark.Seq, mark.CatalogID = encoded.Seq, h.producer.catalogID
	return change.Receipt{Mark: mark, DeadLetters: encoded.DeadLetters}, err
}

func (h *Handler) writeAtomically(ctx context.Context, batch *change.Batch) (receipt change.Receipt, err error) {
	err = h.producer.stream(ctx, func(send func([]*kgo.Record)) (err error) {
		if receipt, err = h.encode(batch, send); err == nil {
			send(append(h.store.EntryRecords(batch.Catalog), h.store.MarkRecord(catalog.StoredMark{Mark: receipt.Mark})))
		}
		return err
	})
	return receipt, err
}

// writeInSteps does without a transaction. Whatever step a crash cuts short,
// the mark is never ahead of the messages nor the catalog ahead of the mark.
func (h *Handler) writeInSteps(ctx context.Context, batch *change.Batch) (change.Receipt, error) {
	// Nothing could take a message back, so none is sent until all are encoded.
	var messages []*kgo.Record
	receipt, err := h.encode(batch, func(part []*kgo.Record) { messages = append(messages, part...) })
	if err != nil {
		return receipt, err
	}
	if err := h.producer.write(ctx, messages); err != nil {
		return receipt, err
	}
	// Nothing fences here, so look before a stale leader winds the state back.
	last, err := h.store.LastMark(ctx, catalog.Whole)
	if err != nil {
		return receipt, err
	}
	if last.ID != batch.Follows {
		return receipt, errors.New("another leader wrote a mark while this batch was sent")
	}
	stored := catalog.StoredMark{Mark: receipt.Mark, Pending: batch.Catalog}
	if err := h.producer.write(ctx, []*kgo.Record{h.store.MarkRecord(stored)}); err != nil {
		return receipt, err
	}
	return receipt, h.finishPending(ctx, stored)
}

func (h *Handler) finishPending(ctx context.Context, mark catalog.StoredMark) error {
	if len(mark.Pending) == 0 {
		return nil
	}
	return h.producer.write(ctx, h.store.EntryRecords(mark.Pending))
}
