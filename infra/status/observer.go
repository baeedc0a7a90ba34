package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/jobs/dispatch"
	"binrelay/jobs/relay"
	"binrelay/shared/catalog"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/lag"
	"binrelay/shared/lease"
)

// An onlooker waits less than the relay does: a report is most wanted when a server is down.
const (
	positionWait = 3 * time.Second
	serverWait   = 8 * time.Second
)

var errNeverRun = errors.New("the pipeline has no position yet")

// Observer looks at one pipeline's servers, on connections of its own. It is safe for concurrent use.
type Observer struct {
	pipeline    config.Pipeline
	redis       redis.UniversalClient
	kafka       *kgo.Client
	roster      roster
	checkpoints checkpoint.Store
	store       catalog.Store
}

// NewObserver makes no request, so an error is one of configuration. The caller must Close it.
func NewObserver(pipeline config.Pipeline) (o *Observer, err error) {
	o = &Observer{pipeline: pipeline}
	if o.redis, err = lease.Connect(pipeline.Redis); err != nil {
		return nil, err
	}
	if o.kafka, err = kafka.NewClient(pipeline.Kafka); err != nil {
		return nil, errors.Join(err, o.redis.Close())
	}
	o.roster, o.checkpoints, o.store = roster{o.redis, pipeline.Name}, checkpoint.NewStore(o.redis, pipeline.Name), catalog.NewStore(o.kafka, pipeline.Name)
	return o, nil
}

// Close ends the observer's connections.
func (o *Observer) Close() {
	o.kafka.Close()
	_ = o.redis.Close()
}

// gauge is a source as an onlooker sees it.
type gauge interface {
	lag.Source
	Describe(json.RawMessage) (string, error)
}

// reading is one measurement. It may have a position beside an error.
type reading struct {
	position *Position
	lag      lag.Lag
	err      error
}

func (o *Observer) measure(ctx context.Context, meter *lag.Meter) (r reading) {
	progress, inRedis, err := o.progress(ctx)
	if err != nil {
		return reading{err: err}
	}
	var source gauge = relay.Gauge{MySQL: o.pipeline.MySQL}
	if dispatch.Owns(progress.Mark) {
		source = dispatch.Gauge{Client: o.kafka}
	}
	ctx, cancel := context.WithTimeout(ctx, serverWait)
	defer cancel()
	r.lag, r.err = meter.Measure(ctx, source, progress.Position, func() (json.RawMessage, error) {
		if newer, err := o.fetch(ctx, inRedis); err == nil && !older(newer, progress) {
			progress = newer
		}
		return progress.Position, nil
	})
	if r.err != nil && ctx.Err() != nil {
		r.err = fmt.Errorf("the source did not answer within %s", serverWait)
	}
	if text, err := source.Describe(progress.Position); err == nil {
		r.position = &Position{text, progress.Mark.Source, progress.Mark.Term, progress.Mark.Seq}
	}
	return r
}

// progress returns where a new leader would resume, from whichever of Redis and Kafka answers.
func (o *Observer) progress(ctx context.Context) (progress checkpoint.Progress, inRedis bool, err error) {
	// Kafka first: a checkpoint that is older than a mark read before it has fallen behind.
	marked, kafkaErr := o.fetch(ctx, false)
	saved, redisErr := o.fetch(ctx, true)
	switch {
	case saved.Mark.ID != "" && !older(saved, marked):
		return saved, true, nil
	case marked.Mark.ID != "":
		return marked, redisErr == nil, nil
	case kafkaErr != nil:
		return progress, false, fmt.Errorf("the position cannot be read: %w", kafkaErr)
	}
	return progress, false, errNeverRun
}

func (o *Observer) fetch(ctx context.Context, fromRedis bool) (checkpoint.Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, positionWait)
	defer cancel()
	if fromRedis {
		return o.checkpoints.Progress(ctx)
	}
	stored, err := o.store.LastMark(ctx, catalog.Settled)
	return checkpoint.Progress{Mark: stored.Mark, Position: stored.Position}, kafka.Explain(o.pipeline.Kafka, err)
}

func older(a, b checkpoint.Progress) bool {
	return a.Mark.Term < b.Mark.Term || a.Mark.Seq < b.Mark.Seq
}
