package leader

import (
	"bytes"
	"context"
	"time"

	"binrelay/shared/wait"
)

// stoppedRound is how often a stopped candidate looks at the mark.
const stoppedRound = 2 * time.Second

// AwaitMove is for a candidate whose Run has met a permanent fault. It returns when ctx ends, or when another Run
// may end otherwise: the position has moved, or the pipeline was paused or resumed. A new mark alone is no
// such sign, or two processes that stop at the same event would wake each other for ever.
func (c *Candidate) AwaitMove(ctx context.Context) {
	for wait.For(ctx, stoppedRound) {
		// The fault that was reported stays the one to cure, so an error here is not news.
		mark, err := c.route.Peek(ctx)
		if err != nil || mark.ID == "" || bytes.Equal(mark.Position, c.seen.Position) && mark.Paused() == c.seen.Paused() {
			continue
		}
		c.seen = mark
		c.log.Info("the checkpoint has changed; starting again")
		return
	}
}
