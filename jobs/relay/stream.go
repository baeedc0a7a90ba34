package relay

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// stream implements leader.Stream for one dump.
type stream struct {
	server *source.Server
	from   capture.Position
	reader *capture.Reader
	// hasRivals says that mysql.address lists other servers too.
	hasRivals bool
	pipeline  config.Pipeline
	zone      *time.Location

	// entries has the definitions as of the last Take.
	entries   change.Entries
	entriesMu sync.Mutex
}

// rivalRound is how often the relay looks whether another server has become the primary.
const rivalRound = 5 * time.Second

func (s *stream) Read(ctx context.Context, flowing func()) error {
	defer s.reader.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.follow(ctx, flowing) })
	if s.hasRivals {
		group.Go(func() error { return s.watchRivals(ctx) })
	}
	return group.Wait()
}

func (s *stream) watchRivals(ctx context.Context) error {
	for {
		select {
		case <-time.After(rivalRound):
		case <-ctx.Done():
			return nil
		}
		if err := s.server.Superseded(ctx, s.reader.Outbox().Point()); err != nil {
			return err
		}
	}
}

func (s *stream) follow(ctx context.Context, flowing func()) error {
	return s.server.Stream(ctx, s.from.Point, func(step *binlog.Step) error {
		if flowing != nil {
			flowing()
			flowing = nil
		}
		return s.reader.Step(ctx, step)
	})
}

func (s *stream) Filled() <-chan struct{} { return s.reader.Outbox().Filled() }

func (s *stream) Take(spare *change.Batch) (*change.Batch, leader.Position) {
	batch, position := s.reader.Outbox().Take(spare)
	if len(batch.Catalog) > 0 {
		s.entriesMu.Lock()
		s.entries.Apply(batch.Catalog)
		s.entriesMu.Unlock()
	}
	encoded, _ := json.Marshal(position) // only strings and numbers
	return batch, leader.Position{Source: position.Server, Encoded: encoded}
}
