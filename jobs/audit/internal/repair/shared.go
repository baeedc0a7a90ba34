package repair

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/jobs/audit/internal/observe"
	"binrelay/shared/change"
	"binrelay/shared/lease"
)

// errTurn says that two audits have found the same shared topics due.
var errTurn = errors.New("the audit of another pipeline is switching shared topics")

// switchTogether switches topics in the catalogs of all the pipelines that share them, or in none.
// The queue's transaction keeps the data right. The holds only let the consumer groups catch up.
func (r *Run) switchTogether(ctx context.Context, before decide.Guard, due []decide.Finding) (done []decide.Finding, err error) {
	partners := decide.Partners(due...)
	all := append(slices.Clone(partners), r.Observer.Settings.Pipeline)
	// No pipeline's name has a slash, so this is no pipeline's lease.
	turn, _, err := lease.Acquire(ctx, r.Observer.Redis, slices.Min(all)+"/shared", r.LeaseTime, 0)
	if errors.Is(err, lease.ErrHeld) {
		return nil, errTurn
	} else if err != nil {
		return nil, err
	}
	defer turn.Release()

	holding, cancel := context.WithTimeout(ctx, r.hold)
	defer cancel()
	holds, err := holdAll(holding, r.Observer.Redis, all, r.hold)
	fenced := false
	defer func() { holds.end(context.WithoutCancel(ctx), fenced) }()
	if err == nil {
		_, due, err = r.drained(holding, before, due, partners)
	}
	if err == nil && len(due) > 0 {
		err = r.Queue.AmendTogether(ctx, all, func(context.Context) (changes map[string]change.Entries, err error) {
			changes, done, err = r.repinAll(holding, before, due, partners)
			fenced = len(changes) > 0
			return changes, err
		})
	}
	if err != nil && holding.Err() != nil && !fenced && !transient(err) {
		err = errTooSlow
	}
	if err != nil {
		return nil, err
	}
	return done, nil
}

// drained looks at the topics again, and returns the switches that become ready and need none but the held partners.
func (r *Run) drained(ctx context.Context, before decide.Guard, due []decide.Finding, held []string) (decide.Guard, []decide.Finding, error) {
	s, err := r.Observer.Resurvey(ctx, before.Survey, due)
	if err != nil {
		return decide.Guard{}, nil, err
	}
	now, ready := r.awaitDrained(ctx, before, s, due, held)
	return now, ready, nil
}

// repinAll decides on a last look, which finds a pipeline that has joined a topic while the groups were catching up.
func (r *Run) repinAll(ctx context.Context, before decide.Guard, due []decide.Finding, partners []string) (map[string]change.Entries, []decide.Finding, error) {
	ledgers, err := r.ledgersOf(ctx, partners)
	if err != nil {
		return nil, nil, err
	}
	now, ready, err := r.drained(ctx, before, due, partners)
	if err != nil || len(ready) == 0 {
		return nil, nil, err
	}
	own := decide.Amendment{}
	for _, f := range ready {
		if err := r.switchOne(ctx, now, f, own); err != nil {
			return nil, nil, err
		}
	}
	own.Chronicle(now.Survey.Ledger, ready, time.Now(), rand.Text)
	changes := map[string]change.Entries{r.Observer.Settings.Pipeline: change.Entries(own)}
	for i, partner := range partners {
		m := decide.Amendment{}
		theirs, err := m.RepinPartner(now, partner, ledgers[i], ready)
		if err != nil {
			return nil, nil, err
		}
		m.Chronicle(ledgers[i], theirs, time.Now(), rand.Text)
		changes[partner] = change.Entries(m)
	}
	return changes, ready, nil
}

func (r *Run) ledgersOf(ctx context.Context, pipelines []string) ([]decide.Ledger, error) {
	ledgers := make([]decide.Ledger, len(pipelines))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(observe.NeighboursAtOnce)
	for i, name := range pipelines {
		group.Go(func() (err error) {
			ledgers[i], err = r.Observer.LedgerOf(ctx, name)
			return err
		})
	}
	return ledgers, group.Wait()
}
