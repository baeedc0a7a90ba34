// Package transform says what a transform is: code that changes or filters rows
// before they leave the relay's process. Package transforms lists the implementations.
package transform

import (
	"log/slog"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

// Setup is what a transform is made from.
type Setup struct {
	Pipeline config.Pipeline
	// Stored is the catalog. A transform must neither change nor keep the map.
	Stored change.Entries
	Log    *slog.Logger
}

// Transform sees all of a source's batches in order, from one goroutine.
type Transform interface {
	// Apply returns the batch to send. That is the given batch, changed in place, or one
	// of the transform's own, which must stay valid until the next call.
	//
	// It may drop, change and split rows, and replace a table's definition. It must not change a
	// Definition in place, since sources share them. A batch may list tables without rows: the
	// first batch lists those that exist, so that a wrong setting is found before any row is read.
	//
	// The result keeps the batch's Catalog entries. Entries that the transform adds, for example
	// to follow a rename, are committed with the batch and given to the next leader's transform.
	//
	// A leader's batch has the last committed mark as its Mark.
	//
	// After an error nothing of the batch is sent. A permanent error stops the pipeline.
	Apply(*change.Batch) (*change.Batch, error)
}

// Chain applies its transforms in order. An empty chain returns the batch untouched.
type Chain []Transform

// Apply implements Transform.
func (c Chain) Apply(batch *change.Batch) (_ *change.Batch, err error) {
	for _, transform := range c {
		if batch, err = transform.Apply(batch); err != nil {
			return nil, err
		}
	}
	return batch, nil
}
