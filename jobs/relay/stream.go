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
	"binrelay/shared/database"
	"binrelay/shared/leader"
	"binrelay/shared/wait"
)

// stream implements leader.Stream for one dump.
type stream struct {
	server *source.Server
	from   capture.Position
	reader *capture.Reader
	// hasRivals says that mysql.address lists other servers too.
	hasRivals bool
	direct    database.Source
	// window is snapshot.window.
	window time.Duration

	// entriesMu guards entries, which has the definitions as of the last Take.
	entriesMu sync.Mutex
	entries   change.Entries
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
	for wait.For(ctx, rivalRound) {
		if err := s.server.Superseded(ctx, s.reader.Outbox().Point()); err != nil {
			return err
		}
	}
	return nil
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
