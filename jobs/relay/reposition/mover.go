// Package reposition shows a pipeline's position, moves it, and pauses the pipeline there. A move is first
// planned, which changes nothing, and then committed as a new mark.
package reposition

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/leader"
	"binrelay/shared/lease"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
)

// pauseLimit bounds how long a running relay waits for a move, and each read of the stored state.
const pauseLimit = 40 * time.Second

// Mover reaches one pipeline's stored position.
type Mover struct {
	pipeline    config.Pipeline
	queue       queue.Queue
	state       queue.State
	redis       redis.UniversalClient
	checkpoints checkpoint.Store
}

// New makes no request, so an error is one of configuration. The caller must Close the mover.
func New(pipeline config.Pipeline) (*Mover, error) {
	m := &Mover{pipeline: pipeline}
	var err error
	if m.redis, err = lease.Connect(pipeline.Redis); err != nil {
		return nil, err
	}
	if m.queue, err = queues.Open(pipeline); err != nil {
		return nil, errors.Join(err, m.redis.Close())
	}
	m.state, m.checkpoints = m.queue.State(pipeline.Name), checkpoint.NewStore(m.redis, pipeline.Name)
	return m, nil
}

// Close ends the mover's connections.
func (m *Mover) Close() {
	m.queue.Close()
	_ = m.redis.Close()
}

// Commit carries out a plan, and reports whether a relay is running, which
// then goes on from there. It refuses a plan that the pipeline has outrun.
func (m *Mover) Commit(ctx context.Context, plan Plan, route leader.Router) (running bool, err error) {
	amender, err := leader.NewAmender(m.pipeline, route, slog.New(slog.DiscardHandler))
	if err != nil {
		return false, err
	}
	defer amender.Close()
	err = amender.Move(ctx, pauseLimit, func(ctx context.Context, pause leader.Pause) (to leader.Position, changes change.Entries, err error) {
		running = pause.Running
		if err := plan.checkStillValid(pause); err != nil {
			return to, nil, fmt.Errorf("%w; nothing was changed", err)
		}
		// The relay may have followed more DDL since the plan was made.
		entries, err := m.state.Entries(ctx, catalog.Whole)
		if err != nil {
			return to, nil, m.queue.Explain(err)
		}
		to.Source = plan.target.Position.Server
		to.Encoded = plan.target.Position.Encode(m.pipeline.Transforms)
		if changes, err = plan.target.Changes(entries); err == nil {
			catalog.Chronicle(changes, plan.event(time.Now()))
			err = m.recordBreak(ctx, plan, pause.Position, changes)
		}
		return to, changes, err
	})
	if errors.Is(err, leader.ErrLapsed) {
		err = errors.New("the leader changed before it confirmed the move; see whether it was made with `binrelay checkpoint`")
	}
	return running, err
}

// checkStillValid lets a running relay go on while the plan awaits an answer, as long as its effect stays of the same kind.
func (p Plan) checkStillValid(pause leader.Pause) error {
	if pause.Running && !p.From.SameServer(p.To) && p.Effect == Unknown {
		return fmt.Errorf("a relay is reading %s, and this configuration leads to %s; correct mysql.address, or stop that relay", p.From.Server, p.To.Server)
	}
	if bytes.Equal(pause.Position, p.stored) {
		return nil
	}
	now, err := decode(pause.Position)
	if err != nil {
		return err
	}
	if p.Cause == "" && now.SameServer(p.To) && now.File != "" {
		if order := now.Compare(p.To.Place); p.Effect == Repeats && order >= 0 || p.Effect == Skips && order <= 0 {
			return nil
		}
	}
	return fmt.Errorf("the pipeline has meanwhile come to %s, so the effect would be another; run the command again", now.Point)
}
