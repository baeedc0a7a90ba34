// Package audit looks after a pipeline's topics. Its packages observe surveys them, decide
// finds what differs from the rules and which repairs are safe, and repair carries those out.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/jobs/audit/internal/observe"
	"binrelay/jobs/audit/internal/repair"
	"binrelay/shared/config"
	"binrelay/shared/leader"
	"binrelay/shared/lease"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
)

// turnWait is how long a run that repairs waits for another to end.
const turnWait = time.Minute

// Auditor audits one pipeline.
type Auditor struct {
	settings decide.Settings
	redis    redis.UniversalClient
	tools    repair.Tools
	// exporting is awaited only by Close, since nothing else ends a call to a silent Redis.
	exporting sync.WaitGroup
	// comparer may be nil.
	comparer Comparer
}

// New makes no request, so an error is one of configuration. The caller must Close the auditor.
func New(pipeline config.Pipeline, source Source, route leader.Router, ddl leader.Provisioner, log *slog.Logger) (*Auditor, error) {
	client, err := lease.Connect(pipeline.Redis)
	if err != nil {
		return nil, err
	}
	q, err := queues.Open(pipeline)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return On(q, client, pipeline, source, route, ddl, log), nil
}

// On is New with a given queue and client of Redis, which the auditor closes.
func On(q queue.Queue, client redis.UniversalClient, pipeline config.Pipeline, source Source, route leader.Router, ddl leader.Provisioner, log *slog.Logger) *Auditor {
	amender := leader.AmenderOn(client, pipeline, route, log)
	observer := observe.Observer{Settings: decide.SettingsOf(pipeline), Source: source, Queue: q, Redis: client}
	tools := repair.Tools{Observer: observer, Queue: q, DDL: ddl, Amender: amender, Log: log, LeaseTime: time.Duration(pipeline.Redis.Lease)}
	return &Auditor{settings: observer.Settings, redis: client, tools: tools}
}

// Close ends the auditor's connections.
func (a *Auditor) Close() {
	a.tools.Amender.Close() // and with it the client of Redis
	a.tools.Queue.Close()
	a.exporting.Wait()
}

// Options say what one run does. The zero value reports everything and changes nothing.
type Options struct {
	// Kinds, if there are any, are the only ones that are reported and repaired.
	Kinds []config.FindingKind
	// Topics, if there are any patterns, limits the run to the topics that match.
	Topics rules.Patterns
	Apply  config.Apply
	// Adopt matches the topics to take into the catalog.
	Adopt rules.Patterns
	// Stopped are the consumer groups that the operator confirms to be stopped. If Apply
	// names idle or dropped itself, they are also forgotten on the topics where they have no offsets left.
	Stopped []string
}

func (o Options) repairs() bool {
	return len(o.Adopt) > 0 || slices.ContainsFunc(config.FindingKinds(), o.Apply.Allows)
}

func (o Options) covers(kind config.FindingKind) bool {
	return len(o.Kinds) == 0 && kind != config.Differs || slices.Contains(o.Kinds, kind)
}

// retires reports whether the run may retire topics as findings of the kind.
func (o Options) retires(kind config.FindingKind) bool { return o.Apply.Allows(kind) && o.covers(kind) }

func (o Options) scope() decide.Scope {
	scope := decide.Scope{Topics: o.Topics, Dropped: o.Apply.Allows(config.Dropped)}
	// A group that is stopped only for a move or a switch will come back, and must stay remembered.
	if scope.Dropped || slices.Contains(o.Apply, config.Permit(config.Idle)) {
		scope.Forget = o.Stopped
	}
	return scope
}

// Run audits once, and returns the findings that remain and those that it
// repaired. A repair that fails does not stop the others: then there are
// findings and an error. Runs that repair take turns across all processes.
func (a *Auditor) Run(ctx context.Context, options Options) ([]Finding, error) {
	findings, err := a.run(ctx, options)
	if ctx.Err() == nil {
		a.countRun(ctx, findings, err != nil)
	}
	return findings, err
}

func (a *Auditor) runOnTopics(ctx context.Context, options Options) ([]Finding, error) {
	if options.repairs() {
		// No pipeline's name has a slash, so this is no pipeline's lease.
		turn, tenure, err := lease.Acquire(ctx, a.redis, a.settings.Pipeline+"/audit", a.tools.LeaseTime, turnWait)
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
	findings, err := a.runPasses(ctx, options)
	if ctx.Err() != nil {
		return findings, context.Cause(ctx)
	}
	if err == nil || len(findings) > 0 {
		a.remember(ctx, options, findings, err == nil)
	}
	return findings, a.tools.Queue.Explain(err)
}

// CreditPartners takes the findings of several pipelines, and marks as repaired
// those on a shared topic that the audit of a later pipeline has grown for all.
func CreditPartners(findings []Finding) { decide.CreditPartners(findings) }

// runPasses examines the pipeline, carries out one phase for each topic, and repeats that until no phase is due.
func (a *Auditor) runPasses(ctx context.Context, options Options) ([]Finding, error) {
	run, tried := repair.NewRun(a.tools, options.Adopt, options.Stopped), map[decide.Phase]bool{}
	for {
		g, findings, err := a.examine(ctx, run, options, len(tried) > 0)
		if err != nil {
			return nil, errors.Join(run.Err(), err)
		}
		if len(tried) == 0 && len(options.Topics) > 0 && len(findings) == 0 && !slices.ContainsFunc(g.Survey.OwnNames(), options.Topics.Match) {
			a.tools.Log.Warn("--topic matches none of the pipeline's topics; a pattern must match the whole name, with its prefix")
		}
		if due := decide.Due(findings, options.Apply, tried); len(due) > 0 {
			run.Repair(ctx, g, due)
			continue
		}
		if options.retires(config.Idle) || options.retires(config.Dropped) {
			run.Tidy(ctx, g.Survey)
		}
		return run.Report(findings), run.Err()
	}
}

// examine returns the findings as the safeguards leave them.
func (a *Auditor) examine(ctx context.Context, run *repair.Run, options Options, repaired bool) (decide.Guard, []Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, observe.Timeout)
	defer cancel()
	s, err := a.tools.Observer.Survey(ctx, options.scope())
	if err != nil {
		return decide.Guard{}, nil, err
	}
	// After a switch, a pipeline that has just joined a topic may still have the old count.
	if repaired || s.NeedsNeighbours(options.Adopt) {
		a.tools.Observer.AddNeighbours(ctx, s)
	}
	mayGrow := func(topic string) bool {
		return options.Apply.Allows(config.Undersized) && options.covers(config.Undersized) && s.Scope.Covers(topic)
	}
	if err := a.tools.Observer.ExchangeConsent(ctx, s, mayGrow); err != nil {
		return decide.Guard{}, nil, err
	}
	findings := slices.DeleteFunc(s.Check(options.Adopt), func(f Finding) bool { return !options.covers(f.Kind) })
	g := run.Guard(ctx, s, findings)
	if slices.ContainsFunc(findings, g.RestsOnSilence) {
		g.Evidence.Behind = a.tools.Observer.Behind(ctx, s.Mark)
	}
	return g, g.Vet(findings), nil
}
