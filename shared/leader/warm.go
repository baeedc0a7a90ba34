package leader

import (
	"context"

	"binrelay/shared/change"
)

// Warmer is a Source that opens sooner if it has seen a recent catalog. Warm is never called during Open.
type Warmer interface {
	Warm(change.Entries)
}

// warm lets a standby do beforehand the part of a takeover that grows with the number of tables.
// It does so once for each source, as soon as the leader has saved a checkpoint.
func (c *Candidate) warm(ctx context.Context) {
	source, warms := c.source.(Warmer)
	if !warms || c.warmed {
		return
	}
	// The takeover would meet any error again, and report it.
	if saved, err := c.checkpoints.Load(ctx); err == nil && saved.Mark.ID != "" {
		source.Warm(saved.Entries)
		c.warmed = true
	}
}
