// Package lag measures how far a source has moved past a pipeline's stored
// position. It asks the source and the store, and never the relay, so a relay
// that is wedged or gone cannot look healthy. It compares no two machines' clocks.
package lag

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"binrelay/shared/wait"
)

const (
	// grace is how long a position may take to reach the source's end and still
	// count as level with it. Uncaptured traffic moves the position only once a second.
	grace = 2 * time.Second
	poll  = 100 * time.Millisecond
	// maxSightings bounds the memory of a pipeline that stays behind for weeks.
	maxSightings = 1024
)

// Lag is what a pipeline has yet to send or pass over.
type Lag struct {
	// Seconds is how long the oldest of it has waited.
	Seconds float64 `json:"seconds"`
	Backlog
}

// Backlog has the amount in the unit that its source counts in.
type Backlog struct {
	Bytes    *uint64 `json:"bytes,omitempty"`
	Messages *uint64 `json:"messages,omitempty"`
}

func (b Backlog) empty() bool {
	return (b.Bytes == nil || *b.Bytes == 0) && (b.Messages == nil || *b.Messages == 0)
}

// Source answers for the server that a position belongs to.
type Source interface {
	// End returns a test for whether a position has reached where the source ends now.
	End(ctx context.Context, position json.RawMessage) (reached func(json.RawMessage) bool, err error)
	// Backlog returns how much follows the position.
	Backlog(ctx context.Context, position json.RawMessage) (Backlog, error)
	// Age returns how long ago the first thing after the position was written. It may be costly.
	Age(ctx context.Context, position json.RawMessage) (time.Duration, error)
	// None is the backlog of a position at the end.
	None() Backlog
}

// Meter follows one pipeline. It remembers when it saw the source end where,
// so it needs the source's timestamps only for a backlog older than itself.
// The zero value is ready, for one goroutine.
type Meter struct {
	// ahead holds the ends that the position has yet to reach, oldest first.
	ahead []sighting
	// passed is the last end that it did reach. It may since have been set back.
	passed func(json.RawMessage) bool
	// waitingSince dates what follows the position dated.
	dated        json.RawMessage
	waitingSince time.Time
}

type sighting struct {
	at      time.Time
	reached func(json.RawMessage) bool
}

// Measure takes up to two seconds more than its requests. latest returns the stored position anew.
func (m *Meter) Measure(ctx context.Context, source Source, position json.RawMessage, latest func() (json.RawMessage, error)) (Lag, error) {
	reached, err := source.End(ctx, position)
	if err != nil {
		return Lag{}, err
	}
	m.note(sighting{time.Now(), reached})
	for deadline := time.Now().Add(grace); !reached(position) && time.Now().Before(deadline); {
		if !wait.For(ctx, poll) {
			return Lag{}, context.Cause(ctx)
		}
		if position, err = latest(); err != nil {
			return Lag{}, err
		}
	}
	m.pass(position)
	if len(m.ahead) == 0 {
		return Lag{Backlog: source.None()}, nil
	}
	return m.behind(ctx, source, position)
}

func (m *Meter) behind(ctx context.Context, source Source, position json.RawMessage) (Lag, error) {
	backlog, err := source.Backlog(ctx, position)
	if err != nil {
		return Lag{}, err
	}
	if backlog.empty() { // as on a new primary, whose positions are others
		m.ahead = nil
		return Lag{Backlog: backlog}, nil
	}
	waited := time.Since(m.ahead[0].at)
	if m.passed == nil || !m.passed(position) {
		if !bytes.Equal(position, m.dated) {
			age, err := source.Age(ctx, position)
			if err != nil {
				return Lag{}, err
			}
			m.dated, m.waitingSince = position, time.Now().Add(-age)
		}
		waited = max(waited, time.Since(m.waitingSince))
	}
	return Lag{waited.Round(100 * time.Millisecond).Seconds(), backlog}, nil
}

// note adds a sighting, and at the limit drops another.
func (m *Meter) note(s sighting) {
	if len(m.ahead) == maxSightings {
		// Dropping the one whose neighbours are closest keeps them evenly spread.
		span := func(i int) time.Duration { return m.ahead[i+1].at.Sub(m.ahead[i-1].at) }
		densest := 1
		for i := 2; i < len(m.ahead)-1; i++ {
			if span(i) < span(densest) {
				densest = i
			}
		}
		m.ahead = slices.Delete(m.ahead, densest, densest+1)
	}
	m.ahead = append(m.ahead, s)
}

// pass looks from the newest end, since those of a former primary are never reached.
func (m *Meter) pass(position json.RawMessage) {
	for i, s := range slices.Backward(m.ahead) {
		if s.reached(position) {
			m.ahead, m.passed = slices.Delete(m.ahead, 0, i+1), s.reached
			return
		}
	}
}
