package relay

import (
	"context"
	"encoding/json"

	"binrelay/jobs/relay/capture"
	"binrelay/shared/change"
	"binrelay/shared/database"
)

// These methods implement leader.TableAccess.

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
