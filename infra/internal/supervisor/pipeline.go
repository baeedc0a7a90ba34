package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"binrelay/infra/status"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// pipeline is a candidate with what lasts as long as the process. A reload ends
// its term as a stop would, and begins the next with new parts under the same lease.
type pipeline struct {
	name      string
	from      Source
	stayUp    bool
	log       *slog.Logger
	monitor   *leader.Monitor
	witness   *status.Witness
	candidate *leader.Candidate
	proposals chan proposal

	parts *parts
	// earlier has the settings to fall back on while the parts are on trial, oldest first.
	earlier []config.Pipeline
}

// proposal is the outcome of reading the configuration again.
type proposal struct {
	settings config.Pipeline
	err      error
}

// newPipeline makes no request, so an error is one of configuration.
func newPipeline(settings config.Pipeline, serving config.HTTP, from Source, version string, log *slog.Logger) (p *pipeline, err error) {
	p = &pipeline{name: settings.Name, from: from, stayUp: serving.StayUp, log: log, monitor: leader.NewMonitor(settings.Name), proposals: make(chan proposal, 1)}
	if p.parts, err = assemble(settings, from, p.monitor, log); err != nil {
		return nil, err
	}
	if p.candidate, err = leader.NewCandidate(settings, p.parts.source, p.parts.route, p.parts.ddl, p.monitor, log); err != nil {
		p.parts.close()
		return nil, err
	}
	if p.witness, err = status.NewWitness(settings, serving.Listen, version, p.monitor, log); err != nil {
		p.candidate.Close()
		p.parts.close()
		return nil, err
	}
	return p, nil
}

func (p *pipeline) close() {
	p.candidate.Close()
	p.parts.close()
	p.witness.Close()
}

// propose replaces a proposal that has not been looked at. Only one goroutine may call it.
func (p *pipeline) propose(next proposal) {
	select {
	case <-p.proposals:
	default:
	}
	p.proposals <- next
}

// run returns nil when ctx ends, or the permanent fault that stopped the pipeline.
func (p *pipeline) run(ctx context.Context) error {
	for ctx.Err() == nil {
		next, err := p.serve(ctx)
		if errors.As(err, new(leader.RefusedError)) {
			p.fallBack(err)
		} else if err != nil {
			return err
		}
		if next != nil && ctx.Err() == nil {
			p.adopt(*next)
		}
	}
	return nil
}

// serve relays, and audits on schedule, until the candidate ends or there are next settings.
func (p *pipeline) serve(ctx context.Context) (next *config.Pipeline, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	var beside sync.WaitGroup
	if auditor := p.parts.auditor; auditor != nil {
		beside.Go(func() { auditor.Schedule(ctx, p.monitor) })
	}
	beside.Go(func() {
		next = p.awaitChange(ctx)
		stop(leader.ErrReload)
	})
	err = p.candidate.Run(ctx)
	if p.stayUp && err != nil && !errors.As(err, new(leader.RefusedError)) {
		p.log.Error("stopped; the pipeline starts again after binrelay checkpoint skip or set, or at SIGHUP", "error", err)
		p.candidate.AwaitMove(ctx)
		err = nil
	}
	stop(nil)
	beside.Wait()
	return next, err
}

// awaitChange checks proposals while changes flow, and returns the first that changes something and passes vet.
// A pipeline that has stopped is to start again even if nothing changes, so for that it returns nil.
func (p *pipeline) awaitChange(ctx context.Context) *config.Pipeline {
	for current := p.parts.settings; ; {
		var proposed proposal
		select {
		case proposed = <-p.proposals:
		case <-ctx.Done():
			return nil
		}
		if proposed.err != nil {
			p.refuse(proposed.err)
			continue
		}
		next := current.Reloaded(proposed.settings)
		warnOfRestart(p.log, next.Differences(proposed.settings))
		if len(current.Differences(next)) == 0 {
			p.witness.InForce(current, nil)
			p.log.Info("reloaded; tables and rules are as they were")
			if p.monitor.Health().State == leader.Stopped {
				return nil
			}
		} else if err := vet(ctx, next, p.from); err != nil {
			p.refuse(err)
		} else {
			return &next
		}
	}
}

func (p *pipeline) adopt(next config.Pipeline) {
	current := p.parts.settings
	if !p.candidate.OnTrial() {
		p.earlier = nil
	}
	if err := p.replace(next); err != nil {
		p.refuse(err)
		return
	}
	p.earlier = append(p.earlier, current)
	p.candidate.Try(p.parts.forCandidate())
	p.witness.InForce(next, nil)
	p.log.Info("reloaded", "settings", current.Differences(next))
}

func (p *pipeline) fallBack(cause error) {
	last := len(p.earlier) - 1
	if err := p.replace(p.earlier[last]); err != nil {
		p.log.Error("cannot return to the old tables and rules", "error", err)
		p.earlier = nil // so the fault, when it comes again, stops the pipeline
	} else {
		p.earlier = p.earlier[:last]
		p.refuse(cause)
	}
	if len(p.earlier) > 0 {
		p.candidate.Try(p.parts.forCandidate())
	} else {
		p.candidate.Use(p.parts.forCandidate())
	}
}

func (p *pipeline) replace(settings config.Pipeline) error {
	next, err := assemble(settings, p.from, p.monitor, p.log)
	if err == nil {
		p.parts.close()
		p.parts = next
	}
	return err
}

func (p *pipeline) refuse(cause error) {
	p.witness.InForce(p.parts.settings, cause)
	p.log.Error("the reload is refused; the old tables and rules stay in force", "error", cause)
}
