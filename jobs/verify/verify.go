// Package verify replays tables' topics and compares them with MySQL, while writes go on. It turns each row in
// MySQL and each change in the topic into an entry, sorts the entries by key, and judges one key at a time.
package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/alteration"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/format"
	"binrelay/shared/lease"
	"binrelay/shared/lineage"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/repair"
	"binrelay/shared/rules"
	"binrelay/shared/wait"
)

// Inspector knows the pipeline's MySQL.
type Inspector interface {
	// Tables lists the captured tables, with the columns that are sent.
	Tables(ctx context.Context, mark change.Mark, entries change.Entries) ([]change.Table, error)
	// End returns a test for whether a position has reached the present end of the binlog.
	End(ctx context.Context, mark change.Mark) (func(json.RawMessage) bool, error)
	Source(ctx context.Context, mark change.Mark) (database.Source, error)
}

// Options are the choices of one run.
type Options struct {
	// Tables are names or patterns. With none, all captured tables are compared.
	Tables []string
	// Wait is how long the relay may take to pass the point at which a table was read.
	Wait time.Duration
	// Limit is the most findings that a report lists. The report still counts them all.
	Limit int
	// Memory is the most bytes of keys and digests that are kept in memory. The rest goes to disk.
	Memory int
	// Bridge helps to find the pipeline's former names, whose messages count as its own.
	Bridge lineage.Bridge
	// Topics, if there are any patterns, leaves out the tables that have a topic which none matches.
	Topics rules.Patterns
	// Rate is the most rows and messages that are read in a second. 0 is no limit.
	Rate int
	// Repair has the leader send what the topics lack.
	Repair bool
	// Copy, if set, is compared with MySQL in place of the topics.
	Copy Copy
}

// The usual values of Wait and Memory.
const (
	DefaultWait   = time.Minute
	DefaultMemory = 16 << 20
)

// ErrNoTable says that a name or a pattern matches no captured table.
var ErrNoTable = errors.New("no captured table")

// Verifier compares one pipeline's tables. It writes to no server, but for the requests of a repair.
type Verifier struct {
	pipeline  config.Pipeline
	options   Options
	inspector Inspector
	read      alteration.Reader
	// journal has the DDL of a format that sends none.
	journal  catalog.Journal
	messages *format.Reader
	queue    queue.Queue
	state    queue.State
	redis    redis.UniversalClient
	// kin says, by name, what the other pipelines that wrote to the topics are.
	kin map[string]lineage.Kin
	// breaks are those from before any scan. voided are the breaks after which some sequence numbers were never committed.
	breaks   map[change.TableName]catalog.Break
	voided   []catalog.Break
	leader   repair.Client
	throttle repair.Throttle
}

// New makes no request, so an error is one of configuration.
func New(pipeline config.Pipeline, options Options, inspector Inspector, read alteration.Reader) (*Verifier, error) {
	v := &Verifier{pipeline: pipeline, options: options, inspector: inspector, read: read, messages: format.NewReader(pipeline.Messages)}
	if options.Repair && !pipeline.ExactlyOnce() && !pipeline.StateInRedis() {
		return nil, errors.New("a repair needs kafka.delivery: exactly-once, or a leader that has lost its lease could send an old row after a newer change")
	}
	var err error
	if v.queue, err = queues.Open(pipeline); err != nil {
		return nil, err
	}
	if v.redis, err = lease.Connect(pipeline.Redis); err != nil {
		v.queue.Close()
		return nil, err
	}
	v.state, v.kin = v.queue.State(pipeline.Name), map[string]lineage.Kin{}
	v.leader, v.throttle.Rate = repair.NewClient(v.redis, pipeline.Name), options.Rate
	return v, nil
}

// Close ends the connections.
func (v *Verifier) Close() {
	v.queue.Close()
	_ = v.redis.Close() // every request was answered or given up
}

// Run hands over each table's report as soon as its topic is done.
func (v *Verifier) Run(ctx context.Context, done func(Report)) error {
	return v.queue.Explain(v.run(ctx, done))
}

func (v *Verifier) run(ctx context.Context, done func(Report)) error {
	mark, err := v.catchUp(ctx)
	if err != nil {
		return err
	}
	if v.options.Repair && mark.Paused() {
		return change.ErrPaused
	}
	if v.options.Copy != nil {
		return v.compareCopy(ctx, mark, done)
	}
	checks, err := v.plan(ctx, mark, v.options.Tables, done)
	if err != nil {
		return err
	}
	for _, topic := range slices.Sorted(maps.Keys(checks)) {
		reports, err := checks[topic].run(ctx)
		if err != nil {
			return err
		}
		delete(checks, topic) // frees the check's memory
		for _, report := range reports {
			done(report)
		}
	}
	return nil
}

// catchUp gives the relay a moment to pass recent DDL, and returns its mark.
func (v *Verifier) catchUp(ctx context.Context) (change.Mark, error) {
	const moment = 2 * time.Second
	stored, err := v.state.LastMark(ctx, catalog.Settled)
	if err != nil {
		return change.Mark{}, err
	}
	if stored.ID == "" {
		return change.Mark{}, fmt.Errorf("pipeline %s has not sent anything yet; start it with `binrelay run`", v.pipeline.Name)
	}
	reached, err := v.inspector.End(ctx, stored.Mark)
	if err != nil {
		return change.Mark{}, err
	}
	briefly, cancel := context.WithTimeout(ctx, moment)
	defer cancel()
	_ = v.awaitRelay(briefly, reached) // a lagging relay matters only if rows disagree, and settle then waits again
	stored, err = v.state.LastMark(ctx, catalog.Whole)
	return stored.Mark, err
}

var errBehind = errors.New("the relay has not passed the point at which they were read")

// hasPassed returns nil if the relay has reached a position. It asks Redis if the mark is behind,
// since the relay seldom writes a mark while only tables that are not captured change.
func (v *Verifier) hasPassed(ctx context.Context, reached func(json.RawMessage) bool) error {
	mark, err := v.state.LastMark(ctx, catalog.Settled)
	if err != nil || reached(mark.Position) {
		return err
	}
	progress, err := checkpoint.NewStore(v.redis, v.pipeline.Name).Progress(ctx)
	switch {
	case err != nil || reached(progress.Position):
		return err
	case mark.Paused():
		return change.ErrPaused
	default:
		return errBehind
	}
}

func (v *Verifier) awaitRelay(ctx context.Context, reached func(json.RawMessage) bool) error {
	for deadline := time.Now().Add(v.options.Wait); ; {
		err := v.hasPassed(ctx, reached)
		if err == nil || errors.Is(err, change.ErrPaused) || time.Now().After(deadline) || !wait.For(ctx, 100*time.Millisecond) {
			return err
		}
	}
}
