// Package snapshot sends the rows that tables already have, between the live changes.
//
// A chunk is read between two watermarks. Every change that the read may have
// missed is noted as it passes, and the chunk is sent, without the rows that
// those changes touched, once the stream is beyond all that the read may have seen.
package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/leader"
)

// origin is a stream whose tables can also be read directly, by another goroutine.
type origin interface {
	leader.Stream
	// Wake signals Filled.
	Wake()
	// Direct is the server that the stream reads.
	Direct() database.Source
	// Define returns the columns that are sent of a table as it is now.
	Define(context.Context, change.TableName) (*change.Definition, error)
	// Low returns a test for whether any later SELECT sees all the changes up to
	// a position. Unless it is certain, they must also be snapshot.window old.
	Low(*database.Conn) (visible func(json.RawMessage) bool, certain bool, err error)
	// High returns a test for whether a position lies between two transactions,
	// and beyond all that any earlier SELECT saw.
	High(*database.Conn) (passed func(json.RawMessage) bool, err error)
}

// errNeedsExactlyOnce is because, without fencing, a repeated chunk could follow a newer change.
var errNeedsExactlyOnce = errors.New("snapshots need kafka.delivery: exactly-once")

// Source adds snapshots to the relay's changes. It implements leader.Source.
type Source struct {
	leader.Source
	pipeline config.Pipeline
	log      *slog.Logger
}

// NewSource makes no request, so an error is one of configuration.
func NewSource(pipeline config.Pipeline, relay leader.Source, log *slog.Logger) (*Source, error) {
	if pipeline.Snapshot.Initial && !pipeline.ExactlyOnce() {
		return nil, errors.New("snapshot.initial needs kafka.delivery: exactly-once; change one of them")
	}
	return &Source{relay, pipeline, log}, nil
}

// Open goes on with the snapshots that the checkpoint has not finished.
func (s *Source) Open(ctx context.Context, from checkpoint.Checkpoint) (leader.Opening, error) {
	opening, err := s.Source.Open(ctx, from)
	if err != nil {
		return opening, err
	}
	live, readable := opening.Stream.(origin)
	if !readable {
		return opening, errors.New("the source has no tables to take snapshots of")
	}
	plan, err := loadPlan(from.Entries, s.log)
	if err != nil {
		return opening, err
	}
	merged := &stream{origin: live, pipeline: s.pipeline, log: s.log, plan: plan, seq: from.Mark.Seq, work: make(chan struct{}, 1)}
	opening.Stream = merged
	if !s.pipeline.Snapshot.Initial {
		return opening, nil
	}
	// The first batch commits a table's pin and its snapshot together.
	pins, err := catalog.Pins.All(from.Entries)
	merged.captured = map[change.TableName]bool{}
	for _, table := range opening.Tables {
		_, merged.captured[table.Name] = pins[table.Name]
	}
	merged.welcome(opening.Tables)
	return opening, err
}
