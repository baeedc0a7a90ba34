package observe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/shared/catalog"
	"binrelay/shared/lease"
)

// NeighboursAtOnce is how many other pipelines are read side by side.
const NeighboursAtOnce = 8

// consentKey names a pipeline's decide.Consent in Redis. If it is lost, the pipeline's next audit gives it again.
const consentKey = "growth"

// AddNeighbours completes a survey. It takes a few requests for each other pipeline in the cluster.
func (o Observer) AddNeighbours(ctx context.Context, s *decide.Survey) {
	s.Neighbours = o.neighbours(ctx, slices.Sorted(maps.Keys(s.Topics)))
}

func (o Observer) neighbours(ctx context.Context, topics []string) decide.Neighbours {
	n := decide.Neighbours{Sharers: map[string]map[string]decide.Sharer{}, Dispatchers: map[string]string{}}
	others, err := o.Queue.State(o.Settings.Pipeline).Neighbours(ctx, topics, string(decide.Notes))
	if err != nil {
		n.Doubt, _, _ = strings.Cut(err.Error(), "\n") // one reason is enough
	}
	var adding sync.Mutex
	var group errgroup.Group
	group.SetLimit(NeighboursAtOnce)
	for name, other := range others {
		group.Go(func() error {
			mark, err := o.Queue.State(name).LastMark(ctx, catalog.Settled)
			adding.Lock()
			defer adding.Unlock()
			if err = cmp.Or(err, n.Add(name, other, mark.Mark)); err != nil {
				n.Doubt = "could not tell whether pipeline " + name + " uses it: " + err.Error()
			}
			return nil
		})
	}
	_ = group.Wait() // n.Doubt has an error
	return n
}

// ExchangeConsent tells the auditors of other pipelines which shared topics they may grow for this one.
// Only then does it read their consent, so that of audits which run side by side the last has all.
func (o Observer) ExchangeConsent(ctx context.Context, s *decide.Survey, mayGrow func(topic string) bool) error {
	err := update(ctx, o, consentKey, func(saved decide.Consent) (decide.Consent, error) { return s.NextConsent(saved, mayGrow), nil })
	if err != nil {
		return err
	}
	return o.readConsents(ctx, s)
}

// readConsents counts a value that cannot be decoded as no consent, and so too a key that the Redis user may not read.
func (o Observer) readConsents(ctx context.Context, s *decide.Survey) error {
	s.Neighbours.Consents = map[string]decide.Consent{}
	for _, name := range s.Sharing() {
		sealed, err := o.Redis.Get(ctx, lease.Key(name, consentKey)).Bytes()
		if err != nil && !errors.Is(err, redis.Nil) && !redis.IsPermissionError(err) {
			return lease.Explain(o.Redis, err)
		}
		s.Neighbours.Consents[name], _ = catalog.Unseal[decide.Consent](sealed)
	}
	return nil
}

// LedgerOf reads another pipeline's catalog, and keeps only what is decoded of it.
func (o Observer) LedgerOf(ctx context.Context, pipeline string) (decide.Ledger, error) {
	o.Settings.Pipeline = pipeline
	ledger, err := o.Ledger(ctx, catalog.Whole)
	ledger.Entries = nil
	return ledger, err
}
