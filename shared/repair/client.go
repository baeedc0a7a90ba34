package repair

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/control"
	"binrelay/shared/wait"
)

const answerPoll = 50 * time.Millisecond

var (
	errNoRelay  = errors.New("no relay runs this pipeline; start one with binrelay run")
	errNoAnswer = errors.New("the holder of the lease does not answer; see its log, and check that it is a relay of this release")
)

// Client asks whichever relay leads for repairs, through Redis.
type Client struct {
	checkpoints checkpoint.Store
	requests    control.Channel
}

// NewClient makes no request.
func NewClient(client redis.UniversalClient, pipeline string) Client {
	return Client{checkpoint.NewStore(client, pipeline), control.New(client, pipeline)}
}

// Ask returns the leader's answer once that is committed. For a Mend, that is once its watch has ended.
func (c Client) Ask(ctx context.Context, request control.Repair) (catalog.Repair, error) {
	request.ID = rand.Text()
	x := exchange{Client: c, request: request, lastGood: time.Now()}
	for {
		answer, err := x.poll(ctx)
		switch {
		case answer != nil:
			return *answer, nil
		case errors.Is(err, change.ErrPaused), time.Since(x.lastGood) > control.AnswerWait:
			return catalog.Repair{}, cmp.Or(err, errNoAnswer)
		case !wait.For(ctx, answerPoll):
			return catalog.Repair{}, ctx.Err()
		}
	}
}

// exchange is one request that waits for its answer.
type exchange struct {
	Client
	request control.Repair
	// lastGood is when a leader was last seen at work on the request, or else when it was made.
	posted, lastGood time.Time
	// term is that of the leader that has accepted the request, or 0.
	term uint64
}

func (x *exchange) poll(ctx context.Context) (*catalog.Repair, error) {
	stored, progress, err := x.look(ctx)
	if err != nil {
		return nil, err
	}
	accepted, mend := stored.Request == x.request.ID, x.request.Mend
	switch {
	case accepted && (mend == nil || stored.Watch == ""):
		return &stored, nil
	case mend != nil && stored.Watch != mend.Watch:
		return &catalog.Repair{Failure: cmp.Or(stored.Failure, "another repair of the table has begun"), Transient: true}, nil
	case progress.Mark.Paused():
		return nil, change.ErrPaused
	}
	if led, err := x.requests.HasLeader(ctx); !led {
		return nil, cmp.Or(err, errNoRelay)
	}
	if accepted {
		// A successor of an older release would never end the watch.
		x.term = cmp.Or(x.term, progress.Mark.Term)
		if x.term == progress.Mark.Term {
			x.lastGood = time.Now()
		}
		return nil, nil
	}
	if time.Since(x.posted) < control.SnapshotLife {
		return nil, nil
	}
	x.posted = time.Now()
	return nil, x.requests.PostRepair(ctx, x.request)
}

func (x *exchange) look(ctx context.Context) (stored catalog.Repair, progress checkpoint.Progress, err error) {
	entries, err := x.checkpoints.Section(ctx, string(catalog.Repairs))
	if err != nil {
		return stored, progress, err
	}
	found, err := catalog.Repairs.One(entries, x.request.Table)
	if err != nil {
		return stored, progress, err
	}
	if found != nil {
		stored = *found
	}
	progress, err = x.checkpoints.Progress(ctx)
	return stored, progress, err
}
