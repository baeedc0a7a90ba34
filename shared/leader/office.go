package leader

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/lease"
)

// office is what a process needs to commit under the lease. A Candidate and an Amender each have one.
type office struct {
	pipeline    config.Pipeline
	route       Router
	redis       redis.UniversalClient
	checkpoints checkpoint.Store
	requests    control.Channel
	log         *slog.Logger
	monitor     *Monitor
	pace        *pacer
	// seen is the last mark that this process has read or committed.
	seen change.Mark
	// lastSaver has the last checkpoint that this process stored, where the state lives in Redis and no other has led since.
	lastSaver *checkpoint.Saver
	// callers are the goroutines that call Redis during a term. go-redis cannot cancel a call,
	// so they are awaited in close, and a silent Redis delays neither the next term nor a stop.
	callers sync.WaitGroup
}

func newOffice(client redis.UniversalClient, pipeline config.Pipeline, route Router, monitor *Monitor, log *slog.Logger) *office {
	return &office{
		pipeline: pipeline, route: route, log: log, monitor: monitor, pace: newPacer(pipeline.Functions.BatchBytes(), log),
		redis: client, checkpoints: checkpoint.NewStore(client, pipeline.Name), requests: control.New(client, pipeline.Name),
	}
}

func (o *office) close() {
	_ = o.redis.Close() // which ends the calls that are under way
	o.callers.Wait()
}

// newTerm starts a saver, which the caller must stop. A term that commits no tables needs no ddl.
func (o *office) newTerm(writing context.Context, held *lease.Lease, from inheritance, ddl Provisioner) (*term, error) {
	placer, err := newPlacer(ddl, o.pipeline.Audit, o.log, o.monitor, from.Entries)
	if err != nil {
		return nil, err
	}
	saver := o.checkpoints.StartSaver(writing, held, from.Checkpoint, from.inRedis, o.log)
	o.callers.Go(saver.Wait)
	t := &term{office: o, held: held, placer: placer, saver: saver, began: time.Now(), follows: from.follows, mark: from.Mark}
	t.mark.Term++
	placer.replays, placer.room = t.replays, int(o.pipeline.Messages.MaxBytes)
	return t, nil
}
