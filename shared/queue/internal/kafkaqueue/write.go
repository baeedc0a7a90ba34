package kafkaqueue

import (
	"context"
	"maps"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/queue"
)

// write is what the two ways to write a batch share.
type write struct {
	*sender
	sink  *sink
	batch *change.Batch
}

func (s *sink) newWrite(ctx context.Context, batch *change.Batch) write {
	return write{s.producer.newSender(ctx), s, batch}
}

func (w *write) DeadLetterLimit() int { return int(w.limit(w.sink.settings.DeadLetterTopic)) }

func (w *write) markAt(seq uint64) catalog.StoredMark {
	mark := catalog.StoredMark{Mark: w.batch.Mark}
	mark.Seq, mark.CatalogID = seq, w.catalogID
	return mark
}

// transaction writes the messages, the catalog's changes and the mark atomically.
type transaction struct {
	write
	changes change.Entries
}

func (s *sink) beginTransaction(ctx context.Context, batch *change.Batch) (_ queue.Write, err error) {
	t := &transaction{s.newWrite(ctx, batch), batch.Catalog}
	if s.current.Chain.Last != "" {
		if t.changes, err = s.unchain(ctx, batch); err != nil {
			return nil, err
		}
	}
	return t, t.begin()
}

func (t *transaction) Send(records []change.Record) {
	sent := len(t.converted.All)
	t.converted.Add(records)
	t.produce(t.converted.All[sent:]...)
}

func (t *transaction) Commit(seq uint64) (change.Mark, error) {
	mark := t.markAt(seq)
	mark.EndsChain = t.sink.current.Chain.Last != ""
	if err := t.sink.sendEntries(t.sender, t.changes); err != nil {
		return change.Mark{}, err
	}
	t.produce(t.sink.store.MarkRecord(mark))
	if err := t.end(); err != nil {
		return change.Mark{}, err
	}
	t.sink.current = mark
	return mark.Mark, nil
}

// unchain returns the changes that turn what kafka.delivery: at-least-once has left into plain entries.
func (s *sink) unchain(ctx context.Context, batch *change.Batch) (change.Entries, error) {
	whole, changes, err := s.rewriteCatalog(ctx, batch)
	if err != nil {
		return nil, err
	}
	maps.Copy(changes, whole)
	_, err = s.endAfter(ctx, batch.Follows) // no transaction has fenced the chain's writer
	return changes, err
}

// sendEntries waits for each piece before it sends the next, so that a large catalog is not held twice.
func (s *sink) sendEntries(out *sender, changes change.Entries) error {
	first := true
	for piece := range catalog.Pieces(changes) {
		if !first {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		first = false
		out.produce(s.store.EntryRecords(piece)...)
	}
	return nil
}

func (s *sink) writeEntries(ctx context.Context, changes change.Entries) error {
	if len(changes) == 0 {
		return nil
	}
	out := s.producer.newSender(ctx)
	if err := out.begin(); err != nil {
		return err
	}
	if err := s.sendEntries(out, changes); err != nil {
		return err
	}
	return out.end()
}
