package repair

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/control"
)

// leaderPoll is how often a pipeline that has not answered is checked for having a leader.
const leaderPoll = 300 * time.Millisecond

// errTooSlow says that a hold of several pipelines ran out.
var errTooSlow = errors.New("audit.hold ran out; raise it if this recurs")

// hold is a request to one pipeline, at the stage that it has reached.
type hold struct {
	channel control.Channel
	request control.Hold
}

type holds []hold

// holdAll returns once each pipeline's leader has paused for limit, or it has no leader. Also after an error the caller must end the holds.
func holdAll(ctx context.Context, client redis.UniversalClient, pipelines []string, limit time.Duration) (holds, error) {
	all, faults := make(holds, len(pipelines)), make([]error, len(pipelines))
	var asking sync.WaitGroup
	for i, name := range pipelines {
		all[i] = hold{control.New(client, name), control.Hold{ID: rand.Text(), Stage: control.Asked, Limit: limit}}
		asking.Go(func() { faults[i] = all[i].ask(ctx) })
	}
	asking.Wait()
	for i, err := range faults {
		if err != nil {
			return all, fmt.Errorf("hold pipeline %s: %w", pipelines[i], err)
		}
	}
	return all, nil
}

func (h *hold) ask(ctx context.Context) error {
	if err := h.channel.PostHold(ctx, h.request); err != nil {
		return err
	}
	for ctx.Err() == nil {
		round, cancel := context.WithTimeout(ctx, leaderPoll)
		answer, err := h.channel.NextHold(round, h.request)
		cancel()
		if err == nil && answer.ID == h.request.ID && answer.Stage == control.Granted {
			h.request = answer
			return nil
		} else if err == nil {
			return control.ErrLapsed
		}
		// Without a leader nothing needs to pause. Should one start, the transaction notices its mark.
		if led, err := h.channel.HasLeader(ctx); err == nil && !led && h.channel.SwapHold(ctx, h.request, control.Hold{}) == nil {
			return nil
		}
	}
	return errTooSlow
}

// end lets the leaders go on. Those that may have been fenced are told to begin a new term, which spares them a fault.
func (all holds) end(ctx context.Context, fenced bool) {
	var ending sync.WaitGroup
	for _, h := range all {
		var next control.Hold
		if fenced && h.request.Stage == control.Granted {
			next = h.request
			next.Stage, next.Fenced = control.Decided, true
		}
		ending.Go(func() { _ = h.channel.SwapHold(ctx, h.request, next) }) // if not, the hold runs out
	}
	ending.Wait()
}
