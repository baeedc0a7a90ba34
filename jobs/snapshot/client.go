package snapshot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/fault"
	"binrelay/shared/lease"
	"binrelay/shared/wait"
)

const (
	progressPoll = 200 * time.Millisecond
	// restartWait covers a relay that is restarted while its snapshot is watched.
	restartWait = 30 * time.Second
)

var (
	errNoRelay  = errors.New("no relay runs this pipeline; start one with binrelay run")
	errNoAnswer = errors.New("the holder of the lease does not answer; see its log, and check that it is a relay of this release")
)

// Client talks through Redis to whichever relay leads.
type Client struct {
	lease       time.Duration
	redis       redis.UniversalClient
	checkpoints checkpoint.Store
	requests    control.Channel
}

// NewClient makes no request, so an error is one of configuration. The caller must Close it.
func NewClient(pipeline config.Pipeline) (*Client, error) {
	if !allowsSnapshots(pipeline) {
		return nil, errNeedsExactlyOnce
	}
	client, err := lease.Connect(pipeline.Redis)
	if err != nil {
		return nil, err
	}
	return &Client{time.Duration(pipeline.Redis.Lease), client, checkpoint.NewStore(client, pipeline.Name), control.New(client, pipeline.Name)}, nil
}

// Close ends the connections to Redis.
func (c *Client) Close() { _ = c.redis.Close() }

// List returns every table's latest snapshot.
func (c *Client) List(ctx context.Context) ([]Status, error) {
	entries, err := c.checkpoints.Section(ctx, string(catalog.Snapshots))
	if err != nil {
		return nil, err
	}
	return List(entries)
}

// Catalog returns the copy of the catalog that Redis has, which may be empty.
func (c *Client) Catalog(ctx context.Context) (change.Entries, error) {
	saved, err := c.checkpoints.Load(ctx)
	return saved.Entries, err
}

// Start returns once the snapshots are in the catalog. A table's unfinished snapshot
// goes on where it is. A limit, in rows a second, replaces snapshot.rate.
func (c *Client) Start(ctx context.Context, tables []change.TableName, limit *int) ([]Status, error) {
	return c.Ask(ctx, control.Snapshot{Tables: tables, Limit: limit})
}

// Cancel returns once no more rows will be sent. Each table must have had a snapshot.
func (c *Client) Cancel(ctx context.Context, tables []change.TableName) ([]Status, error) {
	return c.Ask(ctx, control.Snapshot{Tables: tables, Cancel: true})
}

// Ask is Start or Cancel for any request, to which it gives an id. It changes nothing if the pipeline
// is paused, or if a table has an unfinished snapshot of another kind.
func (c *Client) Ask(ctx context.Context, r control.Snapshot) ([]Status, error) {
	r.ID = rand.Text()
	began := time.Now()
	var posted time.Time
	// A standby needs a moment to take a lease that has run out.
	return c.poll(ctx, r.Tables, c.lease, func(found []Status, led bool) (bool, error) {
		// The id in one entry is enough, since a request is committed as a whole.
		if len(found) == len(r.Tables) && slices.ContainsFunc(found, func(s Status) bool { return s.request == r.ID }) {
			return true, nil
		}
		if err := c.checkServable(ctx, r, found); err != nil {
			return false, err
		}
		if time.Since(began) > control.AnswerWait {
			return false, fault.Permanentf("%w", errNoAnswer)
		}
		if !led || time.Since(posted) < control.SnapshotLife {
			return false, nil
		}
		posted = time.Now()
		return false, c.requests.PostSnapshot(ctx, r)
	})
}

func (c *Client) checkServable(ctx context.Context, r control.Snapshot, found []Status) error {
	for _, s := range found {
		if !s.State.Ended() && conflicts(r, s.filter, s.replaces) {
			return fault.Permanentf("table %q has an unfinished snapshot with another --where or without --replace; wait for it, or end it with --cancel", s.TableName)
		}
	}
	progress, err := c.checkpoints.Progress(ctx)
	if err == nil && progress.Mark.Paused() {
		return fault.Permanentf("%w", change.ErrPaused)
	}
	return err
}

// Watch shows the snapshots' progress, several times a second, until all have ended.
func (c *Client) Watch(ctx context.Context, tables []change.TableName, show func([]Status)) ([]Status, error) {
	return c.watch(ctx, tables, nil, show)
}

// Follow is Watch for the snapshots that Ask has returned. A Redis that was rolled back
// shows a table's earlier snapshot for a while, and Follow does not take that for the one that was asked for.
func (c *Client) Follow(ctx context.Context, asked []Status, show func([]Status)) ([]Status, error) {
	var tables []change.TableName
	since := map[change.TableName]time.Time{}
	for _, s := range asked {
		tables, since[s.TableName] = append(tables, s.TableName), s.Asked
	}
	return c.watch(ctx, tables, since, show)
}

func (c *Client) watch(ctx context.Context, tables []change.TableName, since map[change.TableName]time.Time, show func([]Status)) ([]Status, error) {
	last, err := c.poll(ctx, tables, restartWait, func(found []Status, _ bool) (bool, error) {
		found = slices.DeleteFunc(slices.Clone(found), func(s Status) bool { return s.Asked.Before(since[s.TableName]) })
		show(found)
		return len(found) == len(tables) && !slices.ContainsFunc(found, func(s Status) bool { return !s.State.Ended() }), nil
	})
	if errors.Is(err, errNoRelay) {
		err = fmt.Errorf("%w, and it will go on with the snapshot", err)
	}
	return last, err
}

// poll reads the tables' snapshots until enough returns true. It gives up when,
// for longer than patience, no relay has led or Redis has failed.
func (c *Client) poll(ctx context.Context, tables []change.TableName, patience time.Duration,
	enough func(found []Status, led bool) (bool, error),
) ([]Status, error) {
	wanted := map[change.TableName]bool{}
	for _, name := range tables {
		wanted[name] = true
	}
	for lastGood := time.Now(); ctx.Err() == nil; wait.For(ctx, progressPoll) {
		found, led, err := c.look(ctx)
		found = slices.DeleteFunc(found, func(s Status) bool { return !wanted[s.TableName] })
		if err == nil {
			var done bool
			if done, err = enough(found, led); done {
				return found, nil
			}
		}
		if err == nil && !led {
			err = errNoRelay
		}
		if err == nil {
			lastGood = time.Now()
		} else if fault.IsPermanent(err) || time.Since(lastGood) > patience {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func (c *Client) look(ctx context.Context) (all []Status, led bool, err error) {
	if all, err = c.List(ctx); err != nil {
		return nil, false, err
	}
	led, err = c.requests.HasLeader(ctx)
	return all, led, err
}
