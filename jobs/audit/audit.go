// Package audit looks after a pipeline's topics. It surveys them, finds what
// differs from the rules in functions of that survey alone, and, when told to,
// takes the steps that the safeguards allow.
package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/leader"
	"binrelay/shared/lease"
	"binrelay/shared/rules"
)

// turnWait is how long a run that repairs waits for another to end.
const turnWait = time.Minute

// Source is what the auditor needs of the pipeline's database. The mark is zero before the first start.
type Source interface {
	// Tables lists the captured tables that exist, with the definitions that the catalog has for them.
	Tables(context.Context, change.Mark, change.Entries) ([]change.Table, error)
	// End returns a test for whether a position has reached the place where the source ends now.
	End(context.Context, change.Mark) (func(position json.RawMessage) bool, error)
}

// Auditor audits one pipeline.
type Auditor struct {
	pipeline config.Pipeline
	source   Source
	ddl      leader.Provisioner
	amender  *leader.Amender
	client   *kgo.Client
	admin    *kadm.Client
	store    catalog.Store
	redis    redis.UniversalClient
	log      *slog.Logger
}

// New makes no request, so an error is one of configuration. The caller must Close the auditor.
func New(pipeline config.Pipeline, source Source, route leader.Router, ddl leader.Provisioner, log *slog.Logger) (*Auditor, error) {
	a := &Auditor{pipeline: pipeline, source: source, ddl: ddl, log: log}
	var err error
	if a.redis, err = lease.Connect(pipeline.Redis); err != nil {
		return nil, err
	}
	if a.client, err = kafka.NewClient(pipeline.Kafka); err != nil {
		return nil, errors.Join(err, a.redis.Close())
	}
	if a.amender, err = leader.NewAmender(pipeline, route, log); err != nil {
		a.client.Close()
		return nil, errors.Join(err, a.redis.Close())
	}
	a.admin, a.store = kadm.NewClient(a.client), catalog.NewStore(a.client, pipeline.Name)
	return a, nil
}

// Close ends the auditor's connections.
func (a *Auditor) Close() {
	a.amender.Close()
	a.client.Close()
	_ = a.redis.Close()
}

// Options say what one run does. The zero value reports everything and changes nothing.
type Options struct {
	// Kinds, if there are any, are the only ones that are reported and repaired.
	Kinds []config.FindingKind
	Apply config.Apply
	// Adopt matches the topics to take into the catalog.
	Adopt rules.Patterns
	// Stopped are the consumer groups that the operator confirms to be stopped. If Apply
	// names idle itself, they are also forgotten on the topics where they have no offsets left.
	Stopped []string
}

func (o Options) repairs() bool {
	return len(o.Adopt) > 0 || slices.ContainsFunc(config.FindingKinds(), o.Apply.Allows)
}

func (o Options) covers(kind config.FindingKind) bool {
	return len(o.Kinds) == 0 || slices.Contains(o.Kinds, kind)
}

// Run audits once, and returns the findings that remain and those that it
// repaired. A repair that fails does not stop the others: then there are
// findings and an error. Runs that repair take turns across all processes.
func (a *Auditor) Run(ctx context.Context, options Options) ([]Finding, error) {
	if options.repairs() {
		// No pipeline's name has a slash.
		turn, tenure, err := lease.Acquire(ctx, a.redis, a.pipeline.Name+"/audit", time.Duration(a.pipeline.Redis.Lease), turnWait)
		if errors.Is(err, lease.ErrHeld) {
			return nil, fmt.Errorf("another audit has been repairing for over %s; try again when it has ended", turnWait)
		} else if err != nil {
			return nil, err
		}
		defer turn.Release()
		var stop context.CancelCauseFunc
		ctx, stop = context.WithCancelCause(ctx)
		defer stop(nil)
		defer context.AfterFunc(tenure, func() { stop(context.Cause(tenure)) })()
	}
	findings, err := newRun(a, options).complete(ctx)
	if ctx.Err() != nil {
		return findings, context.Cause(ctx)
	}
	if err == nil || len(findings) > 0 {
		a.remember(ctx, options.Kinds, findings)
	}
	return findings, kafka.Explain(a.pipeline.Kafka, err)
}
