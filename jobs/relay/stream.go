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
	// heartbeats is nil without messages.heartbeat.
	heartbeats *heartbeats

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
	if s.heartbeats != nil {
		group.Go(func() error { return s.heartbeats.watch(ctx) })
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
	if s.reader.Pipeline.Messages.Transactions {
		batch.Transactions = position.Transactions()
	}
	if s.heartbeats != nil {
		batch.Heartbeat = s.heartbeats.next(position)
	}
	return batch, leader.Position{Source: position.Server, Encoded: position.Encode(s.reader.Pipeline.Transforms)}
}

// Wake, Direct, Define, Low and High implement leader.TableAccess.

func (s *stream) Wake() { s.reader.Outbox().Wake() }

func (s *stream) Direct() database.Source { return s.direct }

func (s *stream) Define(ctx context.Context, name change.TableName) (*change.Definition, error) {
	s.entriesMu.Lock()
	tracked, err := capture.Tracked(s.entries, name)
	s.entriesMu.Unlock()
	if err != nil {
		return nil, err
	}
	return s.reader.Current(ctx, name, tracked)
}

func (s *stream) Low(conn *database.Conn) (visible func(json.RawMessage) bool, certain bool, err error) {
	sees, err := s.server.Visible(conn)
	if sees == nil || !s.server.Dialect.MariaDB && !s.reader.Outbox().Point().Complete {
		return func(json.RawMessage) bool { return true }, false, err
	}
	// The servers may count an XA COMMIT a moment before the engine has carried it out.
	certain = !s.reader.ReadXA(s.window)
	return func(encoded json.RawMessage) bool {
		position, between := betweenTransactions(encoded)
		return between && (position.Complete || s.server.Dialect.MariaDB) && sees(position.Point)
	}, certain, err
}

func (s *stream) High(conn *database.Conn) (passed func(json.RawMessage) bool, err error) {
	end, err := s.server.Logged(conn)
	return func(encoded json.RawMessage) bool {
		position, between := betweenTransactions(encoded)
		return between && position.Compare(end) >= 0
	}, err
}

// betweenTransactions reports whether the position's point counts all that was sent.
func betweenTransactions(encoded json.RawMessage) (capture.Position, bool) {
	position, err := decodePosition(encoded)
	return position, err == nil && len(position.Partial) == 0
}
