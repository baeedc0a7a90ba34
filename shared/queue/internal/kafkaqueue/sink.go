package kafkaqueue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
)

// sink implements queue.Sink. Its producer and the mark that it remembers are only a cache.
type sink struct {
	*connection
	store catalog.Store
	// halfRead is a reading of the catalog that ran out of time.
	halfRead atomic.Pointer[catalog.Reader]
	producer *producer // nil before the first call and after Reset
	current  catalog.StoredMark
}

func (s *sink) Fence(ctx context.Context) (change.Head, error) {
	if err := s.fence(ctx); err != nil {
		return change.Head{}, err
	}
	thin, err := s.store.Underreplicated(ctx)
	if err != nil {
		return change.Head{}, err
	}
	limits, err := s.store.Shortfalls(ctx)
	return change.Head{Mark: s.current.Mark, CatalogLost: s.catalogLost(), Underreplicated: thin, StateLimits: limits}, err
}

// fence starts a producer and only then reads the mark, so that nobody can add one in between.
func (s *sink) fence(ctx context.Context) (err error) {
	s.Reset()
	if s.producer, err = s.startProducer(ctx); err != nil {
		return err
	}
	stored, err := s.store.LastMark(ctx, catalog.Whole)
	if err != nil {
		return err
	}
	s.current = stored
	s.current.Pending = nil
	return s.writeEntries(ctx, stored.Pending)
}

func (s *sink) catalogLost() bool {
	return s.current.ID != "" && s.current.CatalogID != s.producer.catalogID
}

func (s *sink) Current(ctx context.Context, expected string) (_ change.Mark, err error) {
	// A remembered mark is safe to build on: if it is stale, the producer has
	// been fenced and the commit fails. It is never safe to report.
	if s.producer == nil || s.producer.doubtful.Load() || expected != s.current.ID {
		err = s.fence(ctx)
	}
	return s.current.Mark, err
}

func (s *sink) Begin(ctx context.Context, batch *change.Batch) (queue.Write, error) {
	// Only a new term restores a lost catalog. Any other mark would make the empty one pass for the true one.
	if s.catalogLost() && batch.Mark.Term == s.current.Term {
		return nil, errors.New("the catalog topic was deleted")
	}
	s.producer.learnLimits(batch.Tables)
	if s.producer.transactional {
		return s.beginTransaction(ctx, batch)
	}
	return &chainedWrite{write: s.newWrite(ctx, batch)}, nil
}

func (s *sink) Healthy(ctx context.Context, batch *change.Batch) bool {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	names := append(s.store.Topics(), s.settings.Unpinned()...)
	for _, table := range batch.Tables {
		names = append(names, table.Placement.Topic)
	}
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	extents, err := kafka.Extents(ctx, s.client, names...)
	return err == nil && !slices.ContainsFunc(extents, func(extent kafka.Extent) bool {
		partition := extent.Topic.Partitions[extent.Partition]
		return len(partition.ISR) < len(partition.Replicas)
	})
}

// Reset closes the producer, since franz-go's own recovery from an error could fence a newer leader.
func (s *sink) Reset() {
	if s.producer != nil {
		s.producer.client.Close()
		s.producer = nil
	}
}

func (s *sink) Catalog(ctx context.Context) (change.Entries, error) {
	entries, _, err := s.readCatalog(ctx)
	return entries, err
}

func (s *sink) readCatalog(ctx context.Context) (change.Entries, *catalog.Reader, error) {
	reader := s.halfRead.Swap(nil)
	if reader == nil {
		reader = &catalog.Reader{Store: s.store}
	}
	entries, _, err := reader.Read(ctx, catalog.Whole)
	if err != nil {
		s.halfRead.Store(reader)
		return nil, nil, fmt.Errorf("read the catalog: %w", err)
	}
	return entries, reader, nil
}

// rewriteCatalog returns the whole catalog as the batch leaves it, and the changes that remove its stored form.
func (s *sink) rewriteCatalog(ctx context.Context, batch *change.Batch) (whole, removals change.Entries, err error) {
	whole, reader, err := s.readCatalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	removals = reader.Removals()
	whole.Apply(batch.Catalog)
	return whole, removals, nil
}
