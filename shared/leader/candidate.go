// Package leader takes a source's changes to the handlers exactly once, however
// many processes compete to do so: it takes the lease, chains the batches by
// their marks, and keeps the checkpoint.
package leader

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/lease"
	"binrelay/shared/wait"
)

const (
	firstBackoff, lastBackoff = 100 * time.Millisecond, 3 * time.Second
	// standbyRound is how often a standby checks that it could still take over.
	standbyRound = 5 * time.Second
)

// Candidate is one process's part in a pipeline: its leader, or a standby.
type Candidate struct {
	*office
	source Source
	ddl    Provisioner

	// held is the lease, which outlasts a Run only across a reload. tenure ends with it.
	held   *lease.Lease
	tenure context.Context
	// onTrial is set by Try, and cleared once a term has begun to read.
	onTrial atomic.Bool
	// warmed says that the source has seen a catalog while it stood by.
	warmed bool
	// stoodBy says that another process has led, and emptiedAt since when Redis has been found without its checkpoint.
	stoodBy   bool
	emptiedAt time.Time
}

// NewCandidate makes no request, so an error is one of configuration. The caller must Close it.
func NewCandidate(pipeline config.Pipeline, source Source, route Router, ddl Provisioner, monitor *Monitor, log *slog.Logger) (*Candidate, error) {
	client, err := lease.Connect(pipeline.Redis)
	if err != nil {
		return nil, err
	}
	return CandidateOn(client, Parts{pipeline, source, route, ddl}, monitor, log), nil
}

// CandidateOn is NewCandidate with a given client of Redis, which the candidate closes.
func CandidateOn(client redis.UniversalClient, parts Parts, monitor *Monitor, log *slog.Logger) *Candidate {
	return &Candidate{office: newOffice(client, parts.Pipeline, parts.Route, monitor, log), source: parts.Source, ddl: parts.DDL}
}

// Close gives up a lease that was kept for a reload, and ends the connections to Redis.
func (c *Candidate) Close() {
	c.resign()
	c.close()
}

// Run returns nil when ctx ends, or the permanent fault that stopped the
// pipeline. Every other fault has one cure: give up the lease, discard what was
// read ahead, and begin again from the mark.
func (c *Candidate) Run(ctx context.Context) error {
	if c.monitor.Health().State == Stopped {
		c.monitor.set(Starting, nil)
	}
	for backoff := firstBackoff; ; {
		began := time.Now()
		err := c.attempt(ctx)
		if errors.Is(context.Cause(ctx), ErrReload) {
			return nil
		} else if fault.IsPermanent(err) && ctx.Err() == nil && c.OnTrial() {
			return RefusedError{err}
		}
		c.resign()
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // whatever was under way, being told to stop is no failure
		case fault.IsPermanent(err):
			c.monitor.set(Stopped, err)
			return err
		case err == nil || errors.Is(err, errNewTerm) || errors.Is(err, errSnapshotFailed):
			continue
		case time.Since(began) > 2*lastBackoff:
			backoff = firstBackoff
		}
		if c.monitor.set(Retrying, err) {
			c.log.Warn("retrying", "error", err)
		}
		wait.For(ctx, backoff)
		backoff = min(2*backoff, lastBackoff)
	}
}

// attempt stands by for one round, and leads if it gets the lease or has kept it.
func (c *Candidate) attempt(ctx context.Context) error {
	started, err := c.qualify(ctx)
	if c.held != nil && c.held.Check() != nil {
		c.resign() // so as not to fence the rightful leader
	}
	if err == nil && c.held == nil {
		err = c.campaign(ctx, started)
	}
	if errors.Is(err, lease.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	err = c.awaitRestoring(c.lead(ctx, c.tenure, c.held))
	if c.tenure.Err() != nil && !fault.IsPermanent(err) {
		return context.Cause(c.tenure)
	}
	return err
}

func (c *Candidate) campaign(ctx context.Context, started bool) (err error) {
	ttl := time.Duration(c.pipeline.Redis.Lease)
	// Without fencing, only the wait lets a dead leader's last sends arrive first.
	acquire := lease.Acquire
	if c.pipeline.ExactlyOnce() {
		acquire = lease.AcquireWatched
	}
	c.held, c.tenure, err = acquire(ctx, c.redis, c.pipeline.Name, ttl, 0)
	if !errors.Is(err, lease.ErrHeld) {
		return err
	}
	c.stoodBy = true
	patience := firstBackoff // until the leader's first mark there is nothing to take over
	if started {
		patience = standbyRound
		c.warm(ctx)
		if c.monitor.set(Standby, nil) {
			c.log.Info("standing by")
		}
	}
	c.held, c.tenure, err = acquire(ctx, c.redis, c.pipeline.Name, ttl, patience)
	return err
}

// warm lets a standby do beforehand the part of a takeover that grows with the number of tables.
// It does so once for each source, as soon as the leader has saved a checkpoint.
func (c *Candidate) warm(ctx context.Context) {
	source, warms := c.source.(Warmer)
	if !warms || c.warmed {
		return
	}
	// The takeover would meet any error again, and report it.
	if saved, err := c.checkpoints.Load(ctx); err == nil && saved.Mark.ID != "" {
		source.Warm(saved.Entries)
		c.warmed = true
	}
}

func (c *Candidate) resign() {
	if c.held != nil {
		c.held.Release()
		c.held = nil
	}
}

// qualify checks, without disturbing the leader, that this process could take
// its place: that it reaches the same source and can read the stored formats.
func (c *Candidate) qualify(ctx context.Context) (started bool, err error) {
	progress, err := c.checkpoints.Progress(ctx)
	if err != nil && !errors.Is(err, checkpoint.ErrDamaged) {
		return false, err
	}
	if c.lastSaver != nil && progress.Mark.Term > c.lastSaver.Latest().Mark.Term {
		c.lastSaver = nil
	}
	mark, err := c.route.Peek(ctx)
	if err != nil {
		return false, err
	}
	c.seen = mark
	// A queue that does not keep the state lets its marks expire during a long pause.
	if mark.Paused() || mark.ID == "" && progress.Mark.Paused() {
		return true, nil
	}
	return mark.ID != "", c.source.Qualify(ctx, mark)
}

// ErrReload is the cause of a context's end that makes Run finish its batch and
// return with the lease still held. The caller must then Run again, or Close.
var ErrReload = errors.New("the rules are being reloaded")

// RefusedError is a permanent fault that parts on trial met before they had read
// anything. The pipeline is not stopped: the caller must Use others and Run again, or Close.
type RefusedError struct{ error }

func (e RefusedError) Unwrap() error { return e.error }

// Parts are what a candidate works with. The pipeline's name and Redis must stay the same.
type Parts struct {
	Pipeline config.Pipeline
	Source   Source
	Route    Router
	DDL      Provisioner
}

// Use replaces the parts, between two calls of Run.
func (c *Candidate) Use(parts Parts) {
	c.pipeline, c.source, c.route, c.ddl = parts.Pipeline, parts.Source, parts.Route, parts.DDL
	c.warmed = false
	c.onTrial.Store(false)
}

// Try is Use for parts that may be refused, until a term has begun to read with them.
func (c *Candidate) Try(parts Parts) {
	c.Use(parts)
	c.onTrial.Store(true)
}

// OnTrial reports, between two calls of Run, whether the parts may still be refused.
func (c *Candidate) OnTrial() bool { return c.onTrial.Load() }
