package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/config"
	"binrelay/shared/lease"
)

const (
	// readerLapse is how long a group may stay away from a topic that is being written before it is forgotten.
	readerLapse = 30 * 24 * time.Hour
	// audienceRefresh is how far the catalog's times may fall behind those in Redis.
	audienceRefresh = 7 * 24 * time.Hour
)

// audience holds, by group, when an audit last saw it on a topic. Kafka drops
// offsets after a week without a commit, and a consumer of a quiet topic has
// nothing to commit. Its JSON form is stored: in Redis by every audit, and in
// the catalog by those that may retire topics.
type audience map[string]time.Time

// nextAudience joins the audiences and the groups that are present now. It leaves out the
// groups that are confirmed to be stopped, or that have long ignored new messages.
func nextAudience(earlier []audience, present, stopped []string, lastWrite, now time.Time) audience {
	next := audience{}
	for _, a := range earlier {
		for group, seen := range a {
			if seen.After(next[group]) && lastWrite.Sub(seen) <= readerLapse && !slices.Contains(stopped, group) {
				next[group] = seen
			}
		}
	}
	for _, group := range present {
		next[group] = now.UTC()
	}
	return next
}

// outdates reports whether the catalog's copy should be replaced.
func (a audience) outdates(stored audience) bool {
	return !maps.EqualFunc(a, stored, func(seen, noted time.Time) bool { return seen.Sub(noted) < audienceRefresh })
}

// recall gives the scene its topics' audiences, and saves them.
func (r *run) recall(ctx context.Context, s *scene) error {
	key := lease.Key(r.pipeline.Name, "readers")
	sealed, err := r.redis.Get(ctx, key).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return lease.Explain(r.redis, err)
	}
	saved, _ := catalog.Unseal[map[string]audience](sealed) // unreadable is as good as lost
	// A group that cannot be seen now stays remembered, and the safeguards ask again for themselves.
	present, _ := r.tryGroups(ctx)
	// A group that is stopped for a move or a switch will come back.
	var stopped []string
	if slices.Contains(r.options.Apply, config.Permit(config.Idle)) {
		stopped = r.options.Stopped
	}
	pinned := map[string]bool{}
	for _, pin := range s.ledger.pins {
		pinned[pin.Topic] = pinned[pin.Topic] || !pin.Retired
	}
	s.audiences = map[string]audience{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(s.holdings())), maps.Keys(pinned)) {
		t, exists := s.topics[name]
		next := nextAudience([]audience{saved[name], s.ledger.audiences[name]}, present.groups(name), stopped, t.sighting.LastWrite, s.now)
		if len(next) > 0 && (exists || pinned[name]) {
			s.audiences[name] = next
		}
	}
	return lease.Explain(r.redis, r.redis.Set(ctx, key, catalog.Seal(s.audiences), 0).Err())
}
