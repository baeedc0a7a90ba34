// Package lease chooses a pipeline's leader through Redis. The lease keeps
// leaders from getting in each other's way; Kafka's fencing keeps them correct.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/wait"
)

var (
	// ErrHeld says that another process has the lease.
	ErrHeld = errors.New("another process holds the lease")
	// ErrLost says that this process no longer has it.
	ErrLost = errors.New("the lease was lost")
)

// claim takes a free lease or extends our own, so it is safe to repeat after a
// lost reply, and a leader outlives a Redis that restarts empty.
var claim = redis.NewScript(`
	local owner = redis.call('GET', KEYS[1])
	if owner and owner ~= ARGV[1] then return 0 end
	redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
	return 1`)

var release = redis.NewScript(`
	if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
	return 1`)

// Lease is one tenure. It renews itself until it is lost or released.
type Lease struct {
	// Key holds Token for as long as the tenure lasts.
	Key, Token string

	client redis.UniversalClient
	ttl    time.Duration
	// expiry is by our own monotonic clock, and earlier than by Redis's.
	expiry atomic.Pointer[time.Time]
	// presence is the subscription of a watched lease.
	presence *redis.PubSub
	end      context.CancelCauseFunc
	keepers  sync.WaitGroup
}

func newLease(client redis.UniversalClient, pipeline string, ttl time.Duration) *Lease {
	return &Lease{Key: Key(pipeline, "lease"), Token: rand.Text(), client: client, ttl: ttl}
}

// Acquire takes the lease, or returns ErrHeld once it has waited for patience.
// The returned context ends with the tenure, and not with ctx. The caller must Release.
func Acquire(ctx context.Context, client redis.UniversalClient, pipeline string, ttl, patience time.Duration) (*Lease, context.Context, error) {
	l := newLease(client, pipeline, ttl)
	return l.acquire(ctx, patience, l.claimFree)
}

func (l *Lease) acquire(ctx context.Context, patience time.Duration, try func(context.Context) error) (*Lease, context.Context, error) {
	for giveUp := time.Now().Add(patience); ; {
		err := try(ctx)
		if err == nil {
			break
		}
		if !errors.Is(err, ErrHeld) || time.Now().After(giveUp) {
			return nil, nil, err
		}
		if !wait.For(ctx, min(l.ttl/10, 100*time.Millisecond)) {
			return nil, nil, ctx.Err()
		}
	}
	tenure, end := context.WithCancelCause(context.WithoutCancel(ctx))
	l.end = end
	l.keepers.Go(func() { l.renew(tenure) })
	if presence := l.presence; presence != nil {
		l.keepers.Go(func() { stayPresent(tenure, presence) })
	}
	return l, tenure, nil
}

// Check returns ErrLost if the lease has run out. Unlike the tenure's context
// it is right at once in a process that wakes from a pause.
func (l *Lease) Check() error {
	if time.Now().After(*l.expiry.Load()) {
		return ErrLost
	}
	return nil
}

// Release ends the tenure, and lets a standby take over at once.
func (l *Lease) Release() {
	l.end(ErrLost)
	l.unsubscribe()
	l.keepers.Wait()
	l.remove(context.Background(), l.Token)
}

func (l *Lease) remove(ctx context.Context, token string) {
	ctx, cancel := context.WithTimeout(ctx, l.ttl/3)
	defer cancel()
	_ = release.Run(ctx, l.client, []string{l.Key}, token).Err() // if not, it expires
}

func (l *Lease) claimFree(ctx context.Context) error { return l.claim(ctx, time.Now().Add(l.ttl)) }

func (l *Lease) claim(ctx context.Context, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	expiry := time.Now().Add(l.ttl - l.ttl/20) // the clocks' rates may differ
	won, err := claim.Run(ctx, l.client, []string{l.Key}, l.Token, l.ttl.Milliseconds()).Bool()
	if err != nil {
		return Explain(l.client, err)
	}
	if !won {
		return ErrHeld
	}
	l.expiry.Store(&expiry)
	return nil
}

func (l *Lease) renew(tenure context.Context) {
	var err error
	for pause := l.ttl / 4; ; {
		if !wait.For(tenure, min(pause, time.Until(*l.expiry.Load()))) {
			return
		}
		if l.Check() != nil {
			break
		}
		err = l.claim(tenure, time.Now().Add(min(l.ttl/4, time.Until(*l.expiry.Load()))))
		if errors.Is(err, ErrHeld) {
			break
		}
		pause = l.ttl / 4
		if err != nil {
			pause = l.ttl / 20
		}
	}
	l.expiry.Store(new(time.Time))
	if err != nil {
		l.end(fmt.Errorf("%w: %w", ErrLost, err))
	}
	l.end(ErrLost)
}
