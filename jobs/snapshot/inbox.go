package snapshot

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
	// The leader looks for requests this often.
	requestPoll = 250 * time.Millisecond
	// A request that nobody takes is gone after this, and is not served long after its sender has given up.
	requestLife = 2 * time.Second
	redisWait   = 2 * time.Second
)

// request asks the leader for snapshots, or to cancel them. Its id in their catalog entries is the answer.
type request struct {
	ID     string             `json:"id"`
	Tables []change.TableName `json:"tables"`
	Cancel bool               `json:"cancel,omitempty"`
	// Limit, if set, replaces the throttle.
	Limit *int `json:"limit,omitempty"`
}

// inbox is the Redis list that carries requests. It may lose them, so a sender repeats until it is answered.
type inbox struct {
	client redis.UniversalClient
	key    string
}

func newInbox(client redis.UniversalClient, pipeline string) inbox {
	return inbox{client, lease.Key(pipeline, "snapshot-requests")}
}

var push = redis.NewScript(`
	redis.call('RPUSH', KEYS[1], ARGV[1])
	return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)

func (b inbox) post(ctx context.Context, r request) error {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	return lease.Explain(b.client, push.Run(ctx, b.client, []string{b.key}, catalog.Seal(r), requestLife.Milliseconds()).Err())
}

// watch serves requests until ctx ends. A Redis that fails is the lease's to report.
func (b inbox) watch(ctx context.Context, serve func(request)) {
	for ctx.Err() == nil {
		if r, err := b.pop(ctx); err == nil {
			serve(r)
		} else {
			wait.For(ctx, requestPoll)
		}
	}
}

func (b inbox) pop(ctx context.Context) (request, error) {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	sealed, err := b.client.LPop(ctx, b.key).Bytes()
	if err != nil {
		return request{}, err
	}
	return catalog.Unseal[request](sealed)
}
