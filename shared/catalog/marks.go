package catalog

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// StoredMark is a mark as its topic holds it.
type StoredMark struct {
	change.Mark
	// Pending is only in marks that the first release wrote without a transaction.
	// It repeats the batch's changes to the catalog, which the next leader writes again.
	Pending change.Entries `json:"pending,omitempty"`
	// Offset is set where no transaction fences stale leaders. It is the end of the
	// topic when the writer last checked that it still leads. A mark that lies at any
	// other offset came late, and is void.
	Offset *int64 `json:"offset,omitempty"`
	// Chain is set with Offset, and names the mark's own catalog.
	Chain Chain `json:"chain,omitzero"`
	// EndsChain marks the transaction that turned a chain back into plain entries.
	EndsChain bool `json:"ends_chain,omitempty"`
}

// MarkRecord encodes a mark.
func (s Store) MarkRecord(mark StoredMark) *kgo.Record {
	format := firstVersion
	if mark.Offset != nil {
		format = secondVersion
	}
	if mark.Paused() {
		format = thirdVersion
	}
	return &kgo.Record{Topic: s.marks, Key: []byte("mark"), Value: sealAs(format, mark)}
}

// LastMark returns the current mark, which is zero if there is none.
func (s Store) LastMark(ctx context.Context, reach Reach) (StoredMark, error) {
	mark, _, err := s.LastMarkAndEnd(ctx, reach)
	return mark, err
}

// LastMarkAndEnd also returns the offset before which it is the last mark. It reads
// backwards, since the newest segment may hold a hundred thousand older ones.
func (s Store) LastMarkAndEnd(ctx context.Context, reach Reach) (mark StoredMark, end int64, err error) {
	log, end, err := s.open(ctx, s.marks, reach)
	for to, window := end, int64(8); mark.ID == "" && to > 0 && err == nil; to, window = to-window, window*8 {
		var records []*kgo.Record
		if err = log.Read(ctx, max(0, to-window), to, func(record *kgo.Record) { records = append(records, record) }); err == nil {
			mark, err = s.lastValid(records)
		}
	}
	return mark, end, err
}

// lastValid passes over the marks that came late. One without an offset did if it follows one with an
// offset: it is from a leader of the first release, or of before a change to kafka.delivery.
func (s Store) lastValid(records []*kgo.Record) (StoredMark, error) {
	var plain StoredMark
	for _, record := range slices.Backward(records) {
		mark, err := Unseal[StoredMark](record.Value)
		switch {
		case err != nil && plain.ID == "":
			return StoredMark{}, fault.Permanentf("the mark at offset %d of topic %s: %w", record.Offset, s.marks, err)
		case mark.Offset != nil && *mark.Offset == record.Offset:
			return mark, nil
		case mark.Offset == nil && plain.ID == "":
			plain = mark
		}
		if mark.EndsChain {
			break
		}
	}
	return plain, nil
}
