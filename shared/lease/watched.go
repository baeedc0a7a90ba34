package lease

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/wait"
)

// The holder of a watched lease subscribes to the channel with the name of the lease's key. The kernel
// keeps that connection open however busy the process is, and closes it at once when the process dies.

const (
	// watchedSuffix ends the token of a holder that has seen Redis count its subscription.
	watchedSuffix = ":watched"
	// absence is how long a subscription must be missing before its holder counts as dead.
	absence = 200 * time.Millisecond
	// resubscribePause is much shorter, so that a living holder can replace a closed connection in time.
	resubscribePause = 25 * time.Millisecond
)

// inspect answers with the holder's token and the number of subscribers, or "nil" if Redis refuses to count them.
var inspect = redis.NewScript(`
	local counted = redis.pcall('PUBSUB', 'NUMSUB', KEYS[1])
	return {redis.call('GET', KEYS[1]) or '', tostring(type(counted) == 'table' and counted[2] or nil)}`)

// AcquireWatched is Acquire for a holder whose successor can fence it. Such a lease ends soon after its holder's
// process has died, but rarely also under a living holder, whose Check then passes until its next renewal.
// Where Redis allows no subscription, the lease is an ordinary one.
func AcquireWatched(ctx context.Context, client redis.UniversalClient, pipeline string, ttl, patience time.Duration) (*Lease, context.Context, error) {
	l := newLease(client, pipeline, ttl)
	return l.acquire(ctx, patience, l.claimWatched)
}

// CanWatch reports whether Redis lets a lease of the pipeline be a watched one. It stores nothing.
func CanWatch(ctx context.Context, client redis.UniversalClient, pipeline string, ttl time.Duration) bool {
	l := &Lease{Key: Key(pipeline, "doctor"), client: client, ttl: ttl}
	defer l.unsubscribe()
	l.subscribe(ctx)
	return l.presence != nil
}

// sighting is what Redis says of a lease.
type sighting struct {
	token string
	// counted says that Redis has told whether anyone subscribes.
	counted, attended bool
}

func (s sighting) abandoned() bool {
	return s.counted && !s.attended && strings.HasSuffix(s.token, watchedSuffix)
}

// look returns an empty sighting after an error. If Redis is really down, the claim that follows reports that.
func (l *Lease) look(ctx context.Context) sighting {
	ctx, cancel := context.WithTimeout(ctx, l.ttl/4)
	defer cancel()
	answer, err := inspect.Run(ctx, l.client, []string{l.Key}).StringSlice()
	if err != nil || len(answer) != 2 {
		return sighting{}
	}
	counted := answer[1] != "nil"
	return sighting{token: answer[0], counted: counted, attended: counted && answer[1] != "0"}
}

func (l *Lease) claimWatched(ctx context.Context) error {
	seen := l.look(ctx)
	switch {
	case seen.abandoned() && wait.For(ctx, absence) && l.look(ctx) == seen:
		l.remove(ctx, seen.token)
	case seen.token != "":
		return ErrHeld
	}
	l.Token = strings.TrimSuffix(l.Token, watchedSuffix)
	if seen.counted {
		l.subscribe(ctx)
	}
	err := l.claimFree(ctx)
	if err != nil {
		l.unsubscribe()
	}
	return err
}

// subscribe makes the lease a watched one, if others will be able to see the subscription.
func (l *Lease) subscribe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, l.ttl/4)
	defer cancel()
	l.presence = l.client.Subscribe(ctx, l.Key)
	if _, err := l.presence.Receive(ctx); err != nil || !l.look(ctx).attended {
		l.unsubscribe()
		return
	}
	l.Token += watchedSuffix
}

func (l *Lease) unsubscribe() {
	if l.presence != nil {
		_ = l.presence.Close()
		l.presence = nil
	}
}

// stayPresent waits on the connection, which the client replaces after an error.
func stayPresent(tenure context.Context, presence *redis.PubSub) {
	for wait.For(tenure, resubscribePause) {
		_, _ = presence.Receive(tenure)
	}
}
