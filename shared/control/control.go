// Package control carries requests to a pipeline's leader through Redis: to hold
// between two batches, to move the checkpoint, to pause, and to take snapshots.
//
// Redis may lose or rewind a request, so nothing counts until the leader has committed it.
// The keys and the JSON are shared with older releases, which may run at the same time.
package control

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/lease"
	"binrelay/shared/wait"
)

const (
	// AnswerWait is how long a sender waits for a leader that is starting, or busy with a slow commit.
	AnswerWait = time.Minute
	// SnapshotLife is how long a snapshot request waits in Redis, so that it is not served long after its sender gave up.
	SnapshotLife = 2 * time.Second

	requestPoll = 200 * time.Millisecond
	redisWait   = 2 * time.Second
)

// Request is what a leader is asked to do. Exactly one field is set.
type Request struct {
	Hold     *Hold
	Snapshot *Snapshot
	Repair   *Repair
}

// Snapshot asks for snapshots, or to cancel them. The leader answers by storing the ID in their catalog entries.
type Snapshot struct {
	ID     string             `json:"id"`
	Tables []change.TableName `json:"tables"`
	Cancel bool               `json:"cancel,omitempty"`
	// Limit, if set, replaces the throttle.
	Limit *int `json:"limit,omitempty"`
	// Where and Replace are those of catalog.Snapshot.
	Where   string `json:"where,omitempty"`
	Replace bool   `json:"replace,omitempty"`
}

// seal keeps an older leader from serving the request without its condition.
func (s Snapshot) seal() []byte {
	if s.Where != "" {
		return catalog.SealRecord(s)
	}
	return catalog.Seal(s)
}

// Channel is either end of one pipeline's requests. It is safe for concurrent use.
type Channel struct {
	client                                      redis.UniversalClient
	leaseKey, holdKey, snapshotsKey, repairsKey string
}

// New makes no request.
func New(client redis.UniversalClient, pipeline string) Channel {
	return Channel{client, lease.Key(pipeline, "lease"), lease.Key(pipeline, "hold"), lease.Key(pipeline, "snapshot-requests"), lease.Key(pipeline, "repair-requests")}
}

// HasLeader reports whether any process has the lease.
func (c Channel) HasLeader(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	found, err := c.client.Exists(ctx, c.leaseKey).Result()
	return found > 0, lease.Explain(c.client, err)
}

var push = redis.NewScript(`
	redis.call('RPUSH', KEYS[1], ARGV[1])
	return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)

// PostSnapshot does not wait for the answer. Repeat it every SnapshotLife until there is one.
func (c Channel) PostSnapshot(ctx context.Context, request Snapshot) error {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	return lease.Explain(c.client, push.Run(ctx, c.client, []string{c.snapshotsKey}, request.seal(), SnapshotLife.Milliseconds()).Err())
}

// Watch delivers requests until ctx ends, so that the leader's commits never wait for Redis. It ignores Redis's
// errors, which the lease reports. go-redis cannot cancel a call, so close the client to end Watch at once.
func (c Channel) Watch(ctx context.Context, requests chan<- Request) {
	deliver := func(request Request) {
		select {
		case requests <- request:
		case <-ctx.Done():
		}
	}
	for wait.For(ctx, requestPoll) {
		if !c.mayHaveRequests(ctx) {
			continue
		}
		drain(ctx, c.client, c.snapshotsKey, func(snapshot Snapshot) { deliver(Request{Snapshot: &snapshot}) })
		drain(ctx, c.client, c.repairsKey, func(repair Repair) { deliver(Request{Repair: &repair}) })
		if hold, err := unsealHold(c.readHold(ctx)); err == nil && hold.ID != "" && hold.Stage != Committed {
			deliver(Request{Hold: &hold})
		}
	}
}

// mayHaveRequests lets an idle leader make one call in each round, whatever the kinds of request.
func (c Channel) mayHaveRequests(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	found, err := c.client.Exists(ctx, c.snapshotsKey, c.repairsKey, c.holdKey).Result()
	return err != nil || found > 0
}

// drain takes the requests from a list, until it is empty or anything fails.
func drain[T any](ctx context.Context, client redis.UniversalClient, key string, take func(T)) {
	for {
		briefly, cancel := context.WithTimeout(ctx, redisWait)
		sealed, err := client.LPop(briefly, key).Bytes()
		cancel()
		request, unreadable := catalog.Unseal[T](sealed)
		if err != nil || unreadable != nil {
			return
		}
		take(request)
	}
}
