package leader

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/lease"
)

var (
	// ErrLapsed says that a hold ended before its changes were confirmed. They
	// may have been committed, but if they were not, they never will be.
	ErrLapsed = errors.New("the hold ended early, because audit.hold ran out or the leader changed")
	// ErrNotStarted says that the pipeline has no mark, and so no catalog to amend.
	ErrNotStarted = errors.New("the pipeline has never run; start it with binrelay run")

	errNoAnswer = errors.New("the holder of the lease does not answer; see its log, and check that it runs this release")
)

// Amender changes a pipeline's catalog between two batches. It asks the leader
// through Redis, and when there is none it stands in, and answers itself.
// One Amender of a pipeline may be at work at a time: a second ends the first's hold.
type Amender struct {
	standIn *Candidate
	holds   holdBox
	// standsIn says that the stand-in has the lease.
	standsIn atomic.Bool
}

// NewAmender makes no request. The caller must Close it.
func NewAmender(pipeline config.Pipeline, route Router, log *slog.Logger) (*Amender, error) {
	standIn, err := NewCandidate(pipeline, nil, route, nil, NewMonitor(pipeline.Name), log)
	if err != nil {
		return nil, err
	}
	return &Amender{standIn: standIn, holds: newHoldBox(standIn.redis, pipeline.Name)}, nil
}

// Close ends the connections to Redis.
func (a *Amender) Close() { a.standIn.Close() }

// Amend calls decide while the pipeline commits nothing, and commits the changes
// that it returns, if any, with the next mark. They may replace pins but not remove
// them. The pause and decide's context last for limit at most, even if this process dies.
func (a *Amender) Amend(ctx context.Context, limit time.Duration, decide func(context.Context) (change.Entries, error)) error {
	return a.converse(ctx, holdRequest{Limit: limit}, changesOf(decide))
}

// Prune is Amend for changes that may also remove pins.
func (a *Amender) Prune(ctx context.Context, limit time.Duration, decide func(context.Context) (change.Entries, error)) error {
	return a.converse(ctx, holdRequest{Limit: limit, Prunes: true}, changesOf(decide))
}

func changesOf(decide func(context.Context) (change.Entries, error)) func(context.Context, *holdRequest) error {
	return func(ctx context.Context, decision *holdRequest) (err error) {
		decision.Changes, err = decide(ctx)
		return err
	}
}

// converse takes a request through its stages. decide fills in a copy of the grant.
func (a *Amender) converse(ctx context.Context, request holdRequest, decide func(context.Context, *holdRequest) error) error {
	var standingIn sync.WaitGroup
	defer standingIn.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	request.ID, request.Stage = rand.Text(), asked
	if err := a.holds.post(ctx, request); err != nil {
		return err
	}
	// Withdraw at whatever stage this ends, so that the leader goes on at once.
	defer func() { _ = a.holds.swap(context.WithoutCancel(ctx), request, holdRequest{}) }()
	standingIn.Go(func() { end(a.standIn.caretake(ctx, &a.standsIn)) })

	if err := a.await(ctx, &request, granted); err != nil {
		return err
	}
	holding, cancel := context.WithTimeoutCause(ctx, request.Limit, ErrLapsed)
	defer cancel()
	decision := request
	err := decide(holding, &decision)
	if holding.Err() != nil {
		return context.Cause(holding)
	} else if err != nil || len(decision.Changes) == 0 && decision.To == nil {
		return err
	}
	decision.Stage = decided
	if err := a.holds.swap(ctx, request, decision); err != nil {
		return err
	}
	request = decision
	return a.await(ctx, &request, committed)
}

// await advances the request to the leader's answer.
func (a *Amender) await(ctx context.Context, request *holdRequest, want stage) error {
	ctx, cancel := context.WithTimeoutCause(ctx, answerWait-time.Second, errNoAnswer)
	defer cancel()
	answer, err := a.holds.next(ctx, *request, answerPoll)
	if err != nil {
		return err
	}
	if answer.ID != request.ID || answer.Stage != want {
		return ErrLapsed
	}
	*request = answer
	return nil
}

// caretake waits for the lease, and serves a term that reads no source and only grants holds.
func (c *Candidate) caretake(ctx context.Context, leads *atomic.Bool) error {
	const forever = 24 * time.Hour
	held, tenure, err := lease.Acquire(ctx, c.redis, c.pipeline.Name, time.Duration(c.pipeline.Redis.Lease), forever)
	if err != nil {
		return err
	}
	defer held.Release()
	leads.Store(true)
	defer leads.Store(false)
	serving, stop := context.WithCancel(tenure)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	from, err := c.inherit(serving)
	if err != nil {
		return err
	}
	if from.Mark.ID == "" {
		return ErrNotStarted
	}
	t, err := c.newTerm(tenure, held, from)
	if err != nil {
		return err
	}
	defer t.saver.Stop()
	t.mark.Source, t.mark.Position, t.saved = from.Mark.Source, from.Mark.Position, from.Position
	if len(from.unwritten) > 0 {
		err = t.commitInPlace(serving, from.unwritten)
	}
	for err == nil || errors.Is(err, errMoved) { // it has read nothing ahead
		var request holdRequest
		if request, err = t.holds.next(serving, holdRequest{}, answerPoll); err == nil && request.Stage != committed {
			err = t.hold(serving, request)
		}
	}
	return err
}
