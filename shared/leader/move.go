package leader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/control"
)

// errNewTerm ends a term without a fault, since what it has read ahead is not to be sent.
var errNewTerm = errors.New("the checkpoint was moved, or the pipeline paused or resumed")

// Pause is a pipeline that commits nothing.
type Pause struct {
	Position json.RawMessage
	// Running says that another process leads it.
	Running bool
	// PausedAt is set if binrelay pause has stopped it for longer.
	PausedAt time.Time
}

// Move is Amend that also gives the next mark the position that decide returns.
// The sequence numbers go on, above any that a catalog.Break among the changes voids,
// and a running leader begins a new term there.
func (a *Amender) Move(ctx context.Context, limit time.Duration, decide func(context.Context, Pause) (Position, change.Entries, error)) error {
	return a.converse(ctx, control.Hold{Limit: limit, Moves: true}, func(ctx context.Context, decision *control.Hold) error {
		to, changes, err := decide(ctx, Pause{decision.At, !a.standsIn.Load(), decision.PausedAt})
		decision.To, decision.Changes = new(control.Position(to)), changes
		return err
	})
}

func (t *term) move(ctx context.Context, decision control.Hold) error {
	breaks, err := catalog.Breaks.All(decision.Changes)
	if err != nil {
		return err
	}
	for _, made := range breaks {
		t.mark.Seq = max(t.mark.Seq, made.Seq+made.Void)
	}
	t.endNumbering()
	if err := t.commit(ctx, &change.Batch{Catalog: decision.Changes}, Position(*decision.To)); err != nil {
		return fmt.Errorf("commit the new position: %w", err)
	}
	t.log.Warn("the checkpoint was moved on request", "from", string(decision.At), "to", string(decision.To.Encoded))
	t.confirm(ctx, decision)
	return errNewTerm
}
