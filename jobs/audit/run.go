package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"binrelay/shared/config"
)

// run is one audit. It goes in passes: survey, take one step for each topic, and survey again.
type run struct {
	*Auditor
	options Options
	// deletions is how many more it may make.
	deletions int
	tried     map[step]bool
	// setbacks says why a step that was tried was not taken.
	setbacks map[step]string
	// begun holds each finding as it was before its first step, with the steps taken since.
	begun  map[subject]Finding
	faults []error
}

func newRun(a *Auditor, options Options) *run {
	return &run{
		Auditor: a, options: options, deletions: a.pipeline.Audit.MaxDeletions,
		tried: map[step]bool{}, setbacks: map[step]string{}, begun: map[subject]Finding{},
	}
}

func (r *run) complete(ctx context.Context) ([]Finding, error) {
	for {
		g, findings, err := r.examine(ctx)
		if err != nil {
			return nil, errors.Join(append(r.faults, err)...)
		}
		due := r.due(findings)
		if len(due) == 0 {
			return r.report(findings), errors.Join(append(r.faults, r.tidy(ctx, g.scene))...)
		}
		r.repair(ctx, g, due)
	}
}

func (r *run) examine(ctx context.Context) (guard, []Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	s, err := r.survey(ctx)
	if err == nil {
		err = r.recall(ctx, s)
	}
	if err != nil {
		return guard{}, nil, err
	}
	findings := slices.DeleteFunc(s.check(r.options.Adopt), func(f Finding) bool { return !r.options.covers(f.Kind) })
	g := r.guard(ctx, s, findings)
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == config.Idle && f.actionable() && !s.abandoned(g.held[f.Topic]) }) {
		g.behind = r.behind(ctx, s.mark)
	}
	return g, g.vet(findings), nil
}

func (r *run) guard(ctx context.Context, s *scene, findings []Finding) guard {
	return guard{scene: s, held: s.holdings(), evidence: r.inquire(ctx, s, findings), stopped: r.options.Stopped, deletions: r.deletions}
}

// due chooses the pass's steps: for each topic the most urgent that is allowed and untried.
func (r *run) due(findings []Finding) []Finding {
	var due []Finding
	busy := map[string]bool{}
	for _, kind := range config.FindingKinds() {
		for _, f := range findings {
			allowed := f.Action == Adopt || r.options.Apply.Allows(kind)
			if f.Kind != kind || !f.actionable() || !allowed || r.tried[f.step()] || busy[f.Topic] || busy[f.plan.target] {
				continue
			}
			due, r.tried[f.step()], busy[f.Topic] = append(due, f), true, true
			if f.plan.target != "" {
				busy[f.plan.target] = true
			}
		}
	}
	return due
}

// took records steps that were taken.
func (r *run) took(findings []Finding) {
	for _, f := range findings {
		r.log.Info("repair", "action", f.Action, "topic", f.Topic, "kind", f.Kind, "detail", f.Detail)
		first, begun := r.begun[f.subject()]
		if !begun {
			first = f
		}
		first.Done = append(first.Done, f.Action)
		r.begun[f.subject()] = first
	}
}

// failed records an error, if there is one, against the steps that it cost.
func (r *run) failed(err error, findings ...Finding) {
	if err == nil {
		return
	}
	for _, f := range findings {
		r.setbacks[f.step()] = fmt.Sprintf("could not %s: %v", f.Action, err)
	}
	if !passing(err) {
		r.faults = append(r.faults, fmt.Errorf("%s %s: %w", findings[0].Action, findings[0].Topic, err))
	}
}

func (r *run) report(remaining []Finding) []Finding {
	for i, f := range remaining {
		if setback := r.setbacks[f.step()]; setback != "" {
			f = f.withheld(Wait, setback)
		}
		f.Done = r.begun[f.subject()].Done
		delete(r.begun, f.subject())
		remaining[i] = f
	}
	for _, f := range r.begun {
		f.Repaired = true
		remaining = append(remaining, f)
	}
	slices.SortFunc(remaining, byTopic)
	return remaining
}
