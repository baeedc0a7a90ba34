package relay

import (
	"context"
	"encoding/json"
	"time"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/source"
	"binrelay/shared/config"
	"binrelay/shared/lag"
)

// Gauge implements lag.Source for a binlog, on connections of its own.
type Gauge struct {
	MySQL config.MySQL
}

// Describe formats a position for people.
func (Gauge) Describe(encoded json.RawMessage) (string, error) {
	position, err := decodePosition(encoded)
	return position.String(), err
}

// None is no bytes.
func (Gauge) None() lag.Backlog { return lag.Backlog{Bytes: new(uint64)} }

// End returns a test for whether a position has reached where the binlog ends now.
func (g Gauge) End(ctx context.Context, encoded json.RawMessage) (func(json.RawMessage) bool, error) {
	server, _, err := g.find(ctx, encoded)
	if err != nil {
		return nil, err
	}
	return testForEnd(ctx, server)
}

// Backlog counts the bytes of binlog after the position, captured or not.
func (g Gauge) Backlog(ctx context.Context, encoded json.RawMessage) (lag.Backlog, error) {
	server, from, err := g.resume(ctx, encoded)
	if err != nil {
		return lag.Backlog{}, err
	}
	bytes, err := server.BytesAfter(ctx, from)
	return lag.Backlog{Bytes: &bytes}, err
}

// Age goes by the server's clock. It takes a dump.
func (g Gauge) Age(ctx context.Context, encoded json.RawMessage) (time.Duration, error) {
	server, from, err := g.resume(ctx, encoded)
	if err != nil {
		return 0, err
	}
	return server.AgeAfter(ctx, from)
}

// Retention is that of the server which has the position. It takes a dump.
func (g Gauge) Retention(ctx context.Context, encoded json.RawMessage) (source.Retention, error) {
	server, _, err := g.find(ctx, encoded)
	if err != nil {
		return source.Retention{}, err
	}
	return server.Retention(ctx)
}

func (g Gauge) resume(ctx context.Context, encoded json.RawMessage) (*source.Server, binlog.Point, error) {
	server, from, err := g.find(ctx, encoded)
	if err == nil {
		from, err = server.Resume(ctx, from)
	}
	return server, from, err
}

func (g Gauge) find(ctx context.Context, encoded json.RawMessage) (*source.Server, binlog.Point, error) {
	position, err := decodePosition(encoded)
	if err != nil {
		return nil, position.Point, err
	}
	position.Born = 0 // checking it takes a dump, and the server logs each
	server, err := source.Find(ctx, g.MySQL, position.Point)
	return server, position.Point, err
}
