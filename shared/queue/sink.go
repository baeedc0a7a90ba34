package queue

import (
	"context"
	"fmt"

	"binrelay/shared/change"
)

// Sink delivers a pipeline's batches, and replaces its mark by compare-and-set. Only Catalog
// may be called concurrently. After an error of another method, or of a Write, call Reset.
//
// Where the state lives in Redis, the leader does the compare-and-set and keeps the catalog. The sink
// then takes any batch as following the current mark, and skips the messages that it has already.
// A Write fails with an *OutdatedError once it sees the mark of a later batch.
type Sink interface {
	// Fence ends every earlier writer of the pipeline, and returns the mark that they left.
	Fence(context.Context) (change.Head, error)
	// Catalog returns the whole catalog. A call that runs out of time lets the next go on from there.
	Catalog(context.Context) (change.Entries, error)
	// Current returns the current mark. It may answer from memory if that is the
	// expected one, provided that a Write on top of an outdated mark then fails.
	Current(ctx context.Context, expected string) (change.Mark, error)
	// Begin starts to write a batch that follows the current mark. The context covers the whole Write.
	Begin(context.Context, *change.Batch) (Write, error)
	// Healthy reports whether all that the batch is written to answers at once. It tells a slow write from an outage.
	Healthy(context.Context, *change.Batch) bool
	// Reset abandons a write that is under way, and ends the sink's own connections until its next call.
	Reset()
}

// OutdatedError refuses a batch because the queue has the mark of a later one.
type OutdatedError struct{ Current change.Mark }

func (e *OutdatedError) Error() string {
	return fmt.Sprintf("a later batch has been written, in term %d", e.Current.Term)
}

// Write is one batch on its way into the queue.
type Write interface {
	// Send does not wait. It keeps the records' keys and values until Flush or Commit
	// has succeeded, but the caller may use the slices of records and headers again.
	Send([]change.Record)
	// Flush returns once all that was sent is stored.
	Flush() error
	// DeadLetterLimit is the most bytes that the dead-letter topic takes at once.
	DeadLetterLimit() int
	// Commit stores what is left, the batch's changes to the catalog, and its mark as it is
	// now, with the last sequence number. It returns that mark. After an error nobody knows whether it did.
	Commit(seq uint64) (change.Mark, error)
}

// Copier writes the copy of a topic, while the leader's Sink goes on writing to the original.
type Copier interface {
	// Write stores all of the records or none. After an error, only Close may be called.
	Write(context.Context, []change.Record) error
	Close()
}
