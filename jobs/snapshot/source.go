// Package snapshot sends the rows that tables already have, between the live changes.
//
// A table is read in chunks while its changes keep flowing. For each chunk:
//
//  1. The low watermark is a position whose changes SELECT is known to see.
//  2. The window notes the key of each row that changes after the low watermark.
//  3. After the SELECT, the end of the binlog is the high watermark.
//  4. Once the stream has passed the high watermark, the chunk is sent without the noted rows.
//
// A noted row whose change did not carry all its columns is owed: it is read again by its key.
package snapshot

import (
	"context"
	"errors"
	"log/slog"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// errNeedsExactlyOnce refuses snapshots where a stale leader could send a chunk after a newer change.
var errNeedsExactlyOnce = errors.New("snapshots need kafka.delivery: exactly-once")

// allowsSnapshots is also true where the state lives in Redis. The leader announces each chunk there, and
// its successor numbers on above an unfinished one, so that a late chunk is dropped like any repeat.
func allowsSnapshots(p config.Pipeline) bool { return p.ExactlyOnce() || p.StateInRedis() }

// Source adds snapshots to the relay's changes. It implements leader.Source.
type Source struct {
	leader.Source
	pipeline config.Pipeline
	log      *slog.Logger
}

// NewSource makes no request, so an error is one of configuration.
func NewSource(pipeline config.Pipeline, relay leader.Source, log *slog.Logger) (*Source, error) {
	if pipeline.Snapshot.Initial && !allowsSnapshots(pipeline) {
		return nil, errors.New("snapshot.initial needs kafka.delivery: exactly-once; change one of them")
	}
	return &Source{relay, pipeline, log}, nil
}

// Warm implements leader.Warmer for the source that this one wraps.
func (s *Source) Warm(entries change.Entries) {
	if relay, warms := s.Source.(leader.Warmer); warms {
		relay.Warm(entries)
	}
}

// Open goes on with the snapshots that the checkpoint has not finished.
func (s *Source) Open(ctx context.Context, from checkpoint.Checkpoint) (leader.Opening, error) {
	opening, err := s.Source.Open(ctx, from)
	if err != nil {
		return opening, err
	}
	if opening.Access == nil {
		return opening, errors.New("the source has no tables to take snapshots of")
	}
	sealer, err := newSealer(s.pipeline.Hashing.Key)
	if err != nil {
		return opening, err
	}
	plan, err := loadPlan(from.Entries, sealer, s.log)
	if err != nil {
		return opening, err
	}
	merged := &stream{
		live: opening.Stream, limitLive: opening.Limit, access: opening.Access,
		pipeline: s.pipeline, log: s.log, plan: plan, work: make(chan struct{}, 1),
	}
	opening.Stream, opening.Limit, opening.Committed, opening.Snapshot = merged, merged.limit, merged.committed, merged.serve
	if opening.Repairer, err = newRepairer(merged, from.Entries); err != nil {
		return opening, err
	}
	if !s.pipeline.Snapshot.Initial {
		return opening, nil
	}
	// The first batch commits a table's pin and its snapshot together.
	pins, err := catalog.Pins.All(from.Entries)
	merged.captured = map[change.TableName]bool{}
	for _, table := range opening.Tables {
		_, merged.captured[table.Name] = pins[table.Name]
	}
	merged.queueNew(opening.Tables)
	return opening, err
}
