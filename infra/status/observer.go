package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/jobs/dispatch"
	"binrelay/jobs/relay"
	"binrelay/shared/catalog"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/lag"
	"binrelay/shared/lease"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
)

// These timeouts are shorter than the relay's, since a report matters most when a server is down.
const (
	positionWait = 3 * time.Second
	serverWait   = 8 * time.Second
)

var errNeverRun = errors.New("the pipeline has no position yet")

// Observer reads the status of one pipeline from Redis, the queue and the source, on its own connections.
// It is safe for concurrent use.
type Observer struct {
	pipeline    config.Pipeline
	redis       redis.UniversalClient
	queue       queue.Queue
	registry    registry
	checkpoints checkpoint.Store
	// central measures a dispatcher's lag. It is made at its first use.
	central func() (dispatch.Gauge, error)
}

// NewObserver makes no request, so an error is one of configuration. The caller must Close it.
func NewObserver(pipeline config.Pipeline) (o *Observer, err error) {
	o = &Observer{pipeline: pipeline, central: sync.OnceValues(func() (dispatch.Gauge, error) { return dispatch.NewGauge(pipeline.Kafka) })}
	if o.redis, err = lease.Connect(pipeline.Redis); err != nil {
		return nil, err
	}
	if o.queue, err = queues.Open(pipeline); err != nil {
		return nil, errors.Join(err, o.redis.Close())
	}
	o.registry, o.checkpoints = registry{o.redis, pipeline.Name}, checkpoint.NewStore(o.redis, pipeline.Name)
	return o, nil
}

// Close ends the observer's connections.
func (o *Observer) Close() {
	if central, err := o.central(); err == nil {
		central.Close()
	}
	o.queue.Close()
	_ = o.redis.Close()
}

// Processes lists those that run the pipeline, whatever their state.
func (o *Observer) Processes(ctx context.Context) ([]Process, error) {
	ctx, cancel := context.WithTimeout(ctx, serverWait)
	defer cancel()
	stored, err := o.registry.read(ctx)
	return stored.processes, err
}

// gauge measures a source's backlog, and formats its positions for people.
type gauge interface {
	lag.Source
	Describe(json.RawMessage) (string, error)
}

// reading is one measurement of the lag. The position may be known although err is set.
type reading struct {
	position  *Position
	pausedAt  time.Time
	lag       lag.Lag
	retention *Retention
	err       error
}

// meters are what one measurement remembers for the next. The zero value is ready.
type meters struct {
	lag       lag.Meter
	retention retentionMeter
}

func (o *Observer) measure(ctx context.Context, m *meters) (r reading) {
	progress, inRedis, err := o.progress(ctx)
	if err != nil {
		return reading{err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, serverWait)
	defer cancel()
	var source gauge = relay.Gauge{MySQL: o.pipeline.MySQL}
	if dispatch.Owns(progress.Mark) {
		if source, err = o.central(); err != nil {
			return reading{err: err}
		}
	}
	r.lag, r.err = m.lag.Measure(ctx, source, progress.Position, func() (json.RawMessage, error) {
		if newer, err := o.fetch(ctx, inRedis); err == nil && !older(newer, progress) {
			progress = newer
		}
		return progress.Position, nil
	})
	if r.err != nil && ctx.Err() != nil {
		r.err = fmt.Errorf("the source did not answer within %s", serverWait)
	}
	r.pausedAt = progress.Mark.PausedAt
	if binlog, is := source.(relay.Gauge); is {
		r.retention = m.retention.measure(ctx, binlog, progress, r)
	}
	if text, err := source.Describe(progress.Position); err == nil {
		r.position = &Position{text, progress.Mark.Source, progress.Mark.Term, progress.Mark.Seq}
	}
	return r
}

// progress returns where a new leader would resume, from whichever of Redis and the queue answers.
// inRedis says that Redis answers, so that the caller can poll it for a newer position.
func (o *Observer) progress(ctx context.Context) (progress checkpoint.Progress, inRedis bool, err error) {
	// The mark is read first. A checkpoint that is read later, and is still older, is out of date.
	marked, queueErr := o.fetch(ctx, false)
	saved, redisErr := o.fetch(ctx, true)
	switch {
	case saved.Mark.ID != "" && !older(saved, marked):
		return saved, true, nil
	case marked.Mark.ID != "":
		return marked, redisErr == nil, nil
	case queueErr != nil:
		return progress, false, fmt.Errorf("the position cannot be read: %w", queueErr)
	}
	return progress, false, errNeverRun
}

func (o *Observer) fetch(ctx context.Context, fromRedis bool) (checkpoint.Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, positionWait)
	defer cancel()
	if fromRedis {
		return o.checkpoints.Progress(ctx)
	}
	stored, err := o.queue.State(o.pipeline.Name).LastMark(ctx, catalog.Settled)
	return checkpoint.Progress{Mark: stored.Mark, Position: stored.Position}, o.queue.Explain(err)
}

func older(a, b checkpoint.Progress) bool {
	return a.Mark.Term < b.Mark.Term || a.Mark.Seq < b.Mark.Seq
}
