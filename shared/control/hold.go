package control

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
	"binrelay/shared/wait"
)

// answerPoll is how often either side of a hold looks for the other's answer.
const answerPoll = 10 * time.Millisecond

// ErrLapsed says that a hold ended before its changes were confirmed.
var ErrLapsed = errors.New("the hold ended early, because audit.hold ran out or the leader changed")

// Stage is how far a hold's request has come.
type Stage string

// The stages in order. The sender and the leader take turns to set them.
const (
	Asked     Stage = "asked"
	Granted   Stage = "granted"
	Decided   Stage = "decided"
	Committed Stage = "committed"
)

// Hold asks the leader to pause between two batches, and then to commit what the sender has decided.
// A pipeline has at most one, in one Redis key. The zero value stands for none.
type Hold struct {
	ID    string        `json:"id"`
	Stage Stage         `json:"stage"`
	Limit time.Duration `json:"limit"`
	// Grant names one pause of one leader. Changes count only in the pause that they were decided in.
	Grant   string         `json:"grant,omitempty"`
	Changes change.Entries `json:"changes,omitempty"`
	// Moves asks the leader to give its position in At, and lets the sender give a
	// new one in To. A release that lacks these fields never grants such a request.
	Moves bool            `json:"moves,omitempty"`
	At    json.RawMessage `json:"at,omitempty"`
	To    *Position       `json:"to,omitempty"`
	// Prunes says that Changes may remove pins. A release that cannot do so never grants such a request.
	Prunes bool `json:"prunes,omitempty"`
	// Fenced is the decision of a sender that has committed by itself, or tried to. The leader begins a new
	// term. One of a release that lacks this field does so too, when its commit fails.
	Fenced bool `json:"fenced,omitempty"`

	// Pauses asks the leader to give its mark's PausedAt, and lets the sender replace it.
	// A release that lacks these fields never grants such a request.
	Pauses   bool      `json:"pauses,omitempty"`
	PausedAt time.Time `json:"paused_at,omitzero"`
}

// Position is a leader.Position in a request.
type Position struct {
	Source  string
	Encoded json.RawMessage
}

func (h Hold) sealed() []byte {
	if h.ID == "" {
		return nil
	}
	return catalog.Seal(h)
}

func unsealHold(sealed []byte, err error) (Hold, error) {
	if err != nil || len(sealed) == 0 {
		return Hold{}, err
	}
	return catalog.Unseal[Hold](sealed)
}

var swapHold = redis.NewScript(`
	if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
	if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
	return 1`)

// PostHold replaces any earlier hold, which ends that of a sender that died.
func (c Channel) PostHold(ctx context.Context, hold Hold) error {
	return lease.Explain(c.client, c.client.Set(ctx, c.holdKey, hold.sealed(), AnswerWait).Err())
}

// SwapHold replaces old by next, or returns ErrLapsed if Redis no longer has old.
func (c Channel) SwapHold(ctx context.Context, old, next Hold) error {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	life := old.Limit + AnswerWait
	swapped, err := swapHold.Run(ctx, c.client, []string{c.holdKey}, old.sealed(), next.sealed(), life.Milliseconds()).Bool()
	if err == nil && !swapped {
		return ErrLapsed
	}
	return lease.Explain(c.client, err)
}

// NextHold waits until Redis has something other than current. It ignores Redis's errors, which the lease reports.
func (c Channel) NextHold(ctx context.Context, current Hold) (Hold, error) {
	for known := current.sealed(); wait.For(ctx, answerPoll); {
		if sealed, err := c.readHold(ctx); err == nil && !bytes.Equal(sealed, known) {
			return unsealHold(sealed, nil)
		}
	}
	return Hold{}, context.Cause(ctx)
}

func (c Channel) readHold(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, redisWait)
	defer cancel()
	sealed, err := c.client.Get(ctx, c.holdKey).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return sealed, err
}
