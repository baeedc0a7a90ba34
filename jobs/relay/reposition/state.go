package reposition

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"binrelay/jobs/relay/capture"
	"binrelay/shared/catalog"
	"binrelay/shared/checkpoint"
	"binrelay/shared/leader"
)

// lookLimit keeps a dead server from holding up what the other one knows.
const lookLimit = 10 * time.Second

// State is where a pipeline would resume.
type State struct {
	Pipeline string `json:"pipeline"`
	// Position is as its source stored it. It is nil before the first start.
	Position json.RawMessage `json:"position"`
	// Seq is the last binrelay.seq that was given out.
	Seq  uint64 `json:"seq"`
	Term uint64 `json:"term"`
	// PausedAt is set while the pipeline is paused.
	PausedAt time.Time `json:"paused_at,omitzero"`
	// Doubt says why only one of the queue and Redis was read.
	Doubt string `json:"doubt,omitempty"`
}

// InBinlog decodes the position, unless it is a dispatcher's.
func (s State) InBinlog() (position capture.Position, ok bool) {
	position, err := decode(s.Position)
	return position, err == nil
}

// Look needs only one of the queue and Redis, and not MySQL.
func (m *Mover) Look(ctx context.Context) (State, error) {
	asking, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	last, queueErr := m.state.LastMark(asking, catalog.Settled)
	queueErr = m.queue.Explain(queueErr)
	progress, redisErr := m.checkpoints.Progress(ctx)
	if !supersedes(progress, last) {
		progress = checkpoint.Progress{Mark: last.Mark, Position: last.Position}
	}
	state := State{Pipeline: m.pipeline.Name, Position: progress.Position, Seq: progress.Mark.Seq, Term: progress.Mark.Term, PausedAt: progress.Mark.PausedAt}
	err := errors.Join(queueErr, redisErr)
	if queueErr != nil && progress.Mark.ID == "" {
		return state, err
	}
	if err != nil {
		state.Doubt = err.Error()
	}
	return state, nil
}

// supersedes says that a leader would resume from the checkpoint in Redis.
func supersedes(saved checkpoint.Progress, last catalog.StoredMark) bool {
	return saved.Mark.ID != "" && (last.ID == "" || last.ID == saved.Mark.ID)
}

// load returns a recent position with the catalog that belongs to it, and disturbs no leader.
func (m *Mover) load(ctx context.Context) (checkpoint.Checkpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, pauseLimit)
	defer cancel()
	for {
		last, err := m.state.LastMark(ctx, catalog.Settled)
		if err != nil {
			return checkpoint.Checkpoint{}, m.queue.Explain(err)
		}
		saved, err := m.checkpoints.Load(ctx)
		switch {
		case err != nil && !errors.Is(err, checkpoint.ErrDamaged):
			return saved, err
		case supersedes(saved.Progress, last):
			return saved, nil
		case last.ID == "":
			return saved, leader.ErrNotStarted
		}
		entries, err := m.state.Entries(ctx, catalog.Whole)
		if err != nil {
			return saved, m.queue.Explain(err)
		}
		again, err := m.state.LastMark(ctx, catalog.Whole)
		switch {
		case err != nil:
			return saved, m.queue.Explain(err)
		case again.ID == last.ID:
			entries.Apply(last.Pending)
			return checkpoint.Checkpoint{Progress: checkpoint.Progress{Mark: last.Mark, Position: last.Position}, Entries: entries}, nil
		case saved.Mark.Term == last.Term:
			return saved, nil // a busy leader's, a few batches apart
		}
	}
}

func decode(encoded json.RawMessage) (position capture.Position, err error) {
	if json.Unmarshal(encoded, &position) != nil || position.Server == "" {
		return position, errors.New("the pipeline is a dispatcher, and only a position in a MySQL binlog can be moved")
	}
	return position, nil
}
