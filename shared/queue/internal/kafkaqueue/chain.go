package kafkaqueue

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

// chainedWrite does without a transaction: first the messages, then the catalog's new
// links, and then the mark that names them. So the mark is never ahead of the messages,
// and what a crash cuts short or a stale leader writes late is no part of the state.
type chainedWrite struct{ write }

// Send holds the records until it must send them. Nothing could take them back if a later row stops the batch.
func (w *chainedWrite) Send(records []change.Record) { w.converted.Add(records) }

func (w *chainedWrite) Flush() error {
	w.produce(w.converted.All...)
	return w.sender.Flush()
}

func (w *chainedWrite) Commit(seq uint64) (_ change.Mark, err error) {
	if err := w.Flush(); err != nil {
		return change.Mark{}, err
	}
	s, mark := w.sink, w.markAt(seq)
	var removals change.Entries
	if mark.Chain, removals, err = s.writeLinks(w.call, w.batch); err != nil {
		return change.Mark{}, err
	}
	if err := s.claim(w.call, w.batch.Follows, mark); err != nil {
		return change.Mark{}, err
	}
	err = s.writeEntries(w.call, removals)
	if err == nil && (removals != nil || mark.Term != s.current.Term) {
		err = s.producer.write(w.call, s.store.StartedRecord())
	}
	s.current = mark
	return mark.Mark, err
}

// writeLinks returns the chain for the batch's mark, and if that is a new chain the changes that remove the old one.
func (s *sink) writeLinks(ctx context.Context, batch *change.Batch) (chain catalog.Chain, removals change.Entries, err error) {
	chain, changes := s.current.Chain, batch.Catalog
	if chain.Last == "" || chain.Outgrown() || s.catalogLost() {
		chain = catalog.Chain{}
		if changes, removals, err = s.rewriteCatalog(ctx, batch); err != nil {
			return chain, nil, err
		}
	} else if len(changes) == 0 {
		return chain, nil, nil
	}
	chain, err = s.store.Extend(chain, changes, func(link *kgo.Record) error { return s.producer.write(ctx, link) })
	return chain, removals, err
}

// claim makes the mark the current one, provided that it directly follows the given mark. A
// mark is valid only at the offset that it names, which makes the write a compare-and-set.
func (s *sink) claim(ctx context.Context, follows string, mark catalog.StoredMark) error {
	for {
		end, err := s.endAfter(ctx, follows)
		if err != nil {
			return err
		}
		mark.Offset = &end
		record := s.store.MarkRecord(mark)
		if err := s.producer.write(ctx, record); err != nil || record.Offset == end {
			return err
		}
	}
}

// endAfter returns the end of the marks topic, provided that the given mark is still the current one.
func (s *sink) endAfter(ctx context.Context, mark string) (int64, error) {
	last, end, err := s.store.LastMarkAndEnd(ctx, catalog.Whole)
	if err == nil && last.ID != mark {
		err = errors.New("another mark was written while this batch was sent")
	}
	return end, err
}
