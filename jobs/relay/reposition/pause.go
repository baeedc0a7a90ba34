package reposition

import (
	"context"
	"errors"
	"log/slog"

	"binrelay/shared/leader"
)

// SetPaused pauses the pipeline or resumes it, and returns it as it was before. It needs no source.
func (m *Mover) SetPaused(ctx context.Context, paused bool, route leader.Router) (before leader.Pause, err error) {
	// Standing in for a leader would create the state topics.
	state, err := m.Look(ctx)
	if err != nil {
		return before, err
	}
	if state.Position == nil {
		return before, leader.ErrNotStarted
	}
	amender, err := leader.NewAmender(m.pipeline, route, slog.New(slog.DiscardHandler))
	if err != nil {
		return before, err
	}
	defer amender.Close()
	const tries = 3
	for range tries {
		before, err = amender.SetPaused(ctx, pauseLimit, paused)
		if !errors.Is(err, leader.ErrLapsed) {
			return before, err
		}
	}
	return before, errors.New("no leader has confirmed the request; see `binrelay status`, and run the command again")
}
