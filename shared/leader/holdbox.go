package leader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/lease"
)

const (
	// A leader looks for a request this often, and either side for the other's answer.
	requestPoll, answerPoll = 200 * time.Millisecond, 10 * time.Millisecond
	// answerWait covers a leader that is busy with a slow commit.
	answerWait = time.Minute
	redisWait  = 2 * time.Second
)

// stage is how far a hold has come. The two sides take turns to advance it.
type stage string

const (
	asked     stage = "asked"
	granted   stage = "granted"
	decided   stage = "decided"
	committed stage = "committed"
)

// holdRequest is the conversation between an Amender and the leader. It is zero when there is none.
type holdRequest struct {
	ID    string        `json:"id"`
	Stage stage         `json:"stage"`
	Limit time.Duration `json:"limit"`
	// Grant names one pause of one leader. Changes count only in the pause that they were decided in.
	Grant   string         `json:"grant,omitempty"`
	Changes change.Entries `json:"changes,omitempty"`
	// Moves asks the leader to tell At, its position, and lets the decision hold
	// To, another. A release that knows none of them never grants such a request.
	Moves bool            `json:"moves,omitempty"`
	At    json.RawMessage `json:"at,omitempty"`
	To    *Position       `json:"to,omitempty"`
	// Prunes says that Changes may remove pins. It keeps a release that cannot from granting the request.
	Prunes bool `json:"prunes,omitempty"`
}

func (r holdRequest) sealed() []byte {
	if r.ID == "" {
		return nil
	}
	return catalog.Seal(r)
}

// holdBox is the Redis key that carries the conversation. Redis may lose or
// rewind it: then the hold lapses, and nothing is committed.
type holdBox struct {
	client redis.UniversalClient
	key    string
}

func newHoldBox(client redis.UniversalClient, pipeline string) holdBox {
	return holdBox{client, lease.Key(pipeline, "hold")}
}

var swapRequest = redis.NewScript(`
	if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
	if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
	return 1`)

// post replaces any earlier request, which ends the hold of an Amender that died.
func (b holdBox) post(ctx context.Context, request holdRequest) error {
	return lease.Explain(b.client, b.client.Set(ctx, b.key, request.sealed(), answerWait).Err())
}

// swap returns ErrLapsed unless the box held old.
func (b holdBox) swap(ctx context.Context, old, next holdRequest) error {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	life := old.Limit + answerWait
	swapped, err := swapRequest.Run(ctx, b.client, []string{b.key}, old.sealed(), next.sealed(), life.Milliseconds()).Bool()
	if err == nil && !swapped {
		return ErrLapsed
	}
	return lease.Explain(b.client, err)
}

func (b holdBox) read(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	return b.client.Get(ctx, b.key).Bytes()
}

// next waits until the box holds something other than current.
func (b holdBox) next(ctx context.Context, current holdRequest, poll time.Duration) (holdRequest, error) {
	for known := current.sealed(); ; {
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return holdRequest{}, context.Cause(ctx)
		}
		switch sealed, err := b.read(ctx); {
		case err != nil && !errors.Is(err, redis.Nil), bytes.Equal(sealed, known):
			// A Redis that fails is the lease's to report.
		case len(sealed) == 0:
			return holdRequest{}, nil
		default:
			return catalog.Unseal[holdRequest](sealed)
		}
	}
}

// watch delivers the requests that await a leader, so that Redis stays off the
// path of its commits. Nobody waits for it to end, since Redis may be silent.
func (b holdBox) watch(ctx context.Context, found chan<- holdRequest) {
	for ctx.Err() == nil {
		if request, err := b.next(ctx, holdRequest{}, requestPoll); err == nil && request.Stage != committed {
			select {
			case found <- request:
			case <-ctx.Done():
			}
		}
	}
}
