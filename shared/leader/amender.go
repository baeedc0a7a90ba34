package leader

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/lease"
)

var (
	// ErrLapsed says that a hold ended before its changes were confirmed. They
	// may have been committed, but if they were not, they never will be.
	ErrLapsed = control.ErrLapsed
	// ErrNotStarted says that the pipeline has no mark, and so no catalog to amend.
	ErrNotStarted = errors.New("the pipeline has never run; start it with binrelay run")

	errNoAnswer = errors.New("the holder of the lease does not answer; see its log, and check that it runs this release")
)

// Amender changes a pipeline's catalog between two batches. It asks the leader
// through Redis, and when there is none it takes the lease and answers itself.
// One Amender of a pipeline may be at work at a time: a second ends the first's hold.
type Amender struct {
	*office
	// standsIn says that the Amender itself has the lease.
	standsIn atomic.Bool
}

// NewAmender makes no request. The caller must Close it.
func NewAmender(pipeline config.Pipeline, route Router, log *slog.Logger) (*Amender, error) {
	client, err := lease.Connect(pipeline.Redis)
	if err != nil {
		return nil, err
	}
	return AmenderOn(client, pipeline, route, log), nil
}

// AmenderOn is NewAmender with a given client of Redis, which the Amender closes.
func AmenderOn(client redis.UniversalClient, pipeline config.Pipeline, route Router, log *slog.Logger) *Amender {
	return &Amender{office: newOffice(client, pipeline, route, NewMonitor(pipeline.Name), log)}
}

// Close ends the connections to Redis.
func (a *Amender) Close() { a.close() }

// Amend calls decide while the pipeline commits nothing, and commits the changes
// that it returns, if any, with the next mark. They may replace pins but not remove
// them. The pause and decide's context last for limit at most, even if this process dies.
func (a *Amender) Amend(ctx context.Context, limit time.Duration, decide func(context.Context) (change.Entries, error)) error {
	return a.converse(ctx, control.Hold{Limit: limit}, changesOf(decide))
}

// Prune is Amend for changes that may also remove pins.
func (a *Amender) Prune(ctx context.Context, limit time.Duration, decide func(context.Context) (change.Entries, error)) error {
	return a.converse(ctx, control.Hold{Limit: limit, Prunes: true}, changesOf(decide))
}

func changesOf(decide func(context.Context) (change.Entries, error)) func(context.Context, *control.Hold) error {
	return func(ctx context.Context, decision *control.Hold) (err error) {
		decision.Changes, err = decide(ctx)
		return err
	}
}

// converse takes a request through its stages. decide writes its decision into a copy of the granted request.
func (a *Amender) converse(ctx context.Context, request control.Hold, decide func(context.Context, *control.Hold) error) error {
	var standingIn sync.WaitGroup
	defer standingIn.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	request.ID, request.Stage = rand.Text(), control.Asked
	if err := a.requests.PostHold(ctx, request); err != nil {
		return err
	}
	// Withdraw at whatever stage this ends, so that the leader goes on at once.
	defer func() { _ = a.requests.SwapHold(context.WithoutCancel(ctx), request, control.Hold{}) }()
	standingIn.Go(func() { end(a.standIn(ctx)) })

	if err := a.await(ctx, &request, control.Granted); err != nil {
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
	decision.Stage = control.Decided
	if err := a.requests.SwapHold(ctx, request, decision); err != nil {
		return err
	}
	request = decision
	return a.await(ctx, &request, control.Committed)
}

// await advances the request to the leader's answer.
func (a *Amender) await(ctx context.Context, request *control.Hold, want control.Stage) error {
	ctx, cancel := context.WithTimeoutCause(ctx, control.AnswerWait-time.Second, errNoAnswer)
	defer cancel()
	answer, err := a.requests.NextHold(ctx, *request)
	if err != nil {
		return err
	}
	if answer.ID != request.ID || answer.Stage != want {
		return ErrLapsed
	}
	*request = answer
	return nil
}

// standIn waits for the lease, and serves a term that reads no source and only grants holds.
func (a *Amender) standIn(ctx context.Context) error {
	const forever = 24 * time.Hour
	held, tenure, err := lease.Acquire(ctx, a.redis, a.pipeline.Name, time.Duration(a.pipeline.Redis.Lease), forever)
	if err != nil {
		return err
	}
	defer held.Release()
	a.standsIn.Store(true)
	defer a.standsIn.Store(false)
	serving, stop := context.WithCancel(tenure)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	from, err := a.inherit(serving)
	if err != nil {
		return err
	}
	if from.Mark.ID == "" {
		return ErrNotStarted
	}
	t, err := a.newTerm(tenure, held, from, nil)
	if err != nil {
		return err
	}
	defer t.saver.Stop()
	t.saved = from.Position
	if len(from.unwritten) > 0 {
		err = t.commitInPlace(serving, from.unwritten)
	}
	for err == nil || errors.Is(err, errNewTerm) { // this term reads nothing ahead, so it need not end
		var request control.Hold
		if request, err = t.requests.NextHold(serving, control.Hold{}); err == nil && request.Stage != control.Committed {
			err = t.hold(serving, request)
		}
	}
	return err
}
