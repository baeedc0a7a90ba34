// Package repair carries out the phases that package decide has chosen. One that
// changes the catalog is decided again during a hold, on a new look at its topics.
package repair

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/jobs/audit/internal/observe"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/leader"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

// errChanged says that a second look no longer called for a phase.
var errChanged = errors.New("its topics or groups changed meanwhile")

// transient reports whether an error only puts a phase off until the next run.
func transient(err error) bool {
	return slices.ContainsFunc([]error{leader.ErrLapsed, queue.ErrOvertaken, errChanged, errTurn, errTooSlow}, func(kind error) bool { return errors.Is(err, kind) })
}

// Tools are what repairs work with.
type Tools struct {
	Observer observe.Observer
	Queue    queue.Queue
	DDL      leader.Provisioner
	Amender  *leader.Amender
	Log      *slog.Logger
	// LeaseTime is how long the turn of a run that repairs outlasts its process.
	LeaseTime time.Duration
}

// Run is the repairs of one audit.
type Run struct {
	Tools
	adopt   rules.Patterns
	stopped []string
	hold    time.Duration
	// deletions is how many more topics it may delete.
	deletions int
	// setbacks says why a phase that was tried was not carried out.
	setbacks map[decide.Phase]string
	// begun has each finding as it was before its first phase, with the phases done since.
	begun  map[decide.Subject]decide.Finding
	faults []error
}

// NewRun takes the topics to adopt, and the groups that the operator confirms to be stopped.
func NewRun(tools Tools, adopt rules.Patterns, stopped []string) *Run {
	settings := tools.Observer.Settings.Audit
	return &Run{
		Tools: tools, adopt: adopt, stopped: stopped, hold: time.Duration(settings.Hold), deletions: settings.MaxDeletions,
		setbacks: map[decide.Phase]string{}, begun: map[decide.Subject]decide.Finding{},
	}
}

// Guard gathers the evidence for the findings, and returns the guard that can vet them.
func (r *Run) Guard(ctx context.Context, s *decide.Survey, findings []decide.Finding) decide.Guard {
	return decide.NewGuard(s, r.Observer.Inquire(ctx, s, findings), r.stopped, r.deletions)
}

// Repair carries out the next phase of each finding, those of one action together. Moves are slow, and come last.
func (r *Run) Repair(ctx context.Context, g decide.Guard, due []decide.Finding) {
	defer r.awaitCatalog(ctx)
	for _, way := range []struct {
		action decide.Action
		do     func(context.Context, decide.Guard, []decide.Finding)
	}{
		{decide.Delete, r.retire}, {decide.Flag, r.flag}, {decide.Adopt, r.adoptAll}, {decide.Provision, r.provision},
		{decide.Configure, r.configure}, {decide.Grow, r.grow}, {decide.Switch, r.switchAll}, {decide.Move, r.moveAll},
	} {
		if own := decide.WithAction(due, way.action); len(own) > 0 {
			way.do(ctx, g, own)
		}
	}
}

// awaitCatalog lets the next survey see what a repair has committed. Kafka acknowledges a commit
// before it can be read, and a survey does not wait. A fault here is left for that survey to report.
func (r *Run) awaitCatalog(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, observe.Timeout)
	defer cancel()
	_, _ = r.Observer.Ledger(ctx, catalog.Whole)
}

// edit runs during a hold. It fills in the amendment, and returns the findings whose phase is done once that is committed.
type edit func(context.Context, *decide.Survey, decide.Amendment) ([]decide.Finding, error)

// amend holds the pipeline, surveys the findings' topics again, and commits the edit with its history.
func (r *Run) amend(ctx context.Context, old *decide.Survey, due []decide.Finding, edit edit) (done []decide.Finding, err error) {
	err = r.Amender.Amend(ctx, r.hold, func(ctx context.Context) (change.Entries, error) {
		s, err := r.Observer.Resurvey(ctx, old, due)
		if err != nil {
			return nil, err
		}
		m := decide.Amendment{}
		done, err = edit(ctx, s, m)
		m.Chronicle(s.Ledger, done, time.Now(), rand.Text)
		return change.Entries(m), err
	})
	if err != nil {
		return nil, err
	}
	return done, nil
}

// recheck returns those of the findings whose phase the survey still calls for and the safeguards still allow.
func (r *Run) recheck(ctx context.Context, s *decide.Survey, due ...decide.Finding) (g decide.Guard, standing []decide.Finding) {
	ctx, cancel := context.WithTimeout(ctx, observe.Timeout)
	defer cancel()
	phases := map[decide.Phase]bool{}
	for _, f := range due {
		phases[f.Phase()] = true
	}
	findings := slices.DeleteFunc(s.Check(r.adopt), func(f decide.Finding) bool { return !phases[f.Phase()] })
	g = r.Guard(ctx, s, findings)
	for i, f := range g.Vet(findings) {
		r.setbacks[findings[i].Phase()] = f.Obstacle
		if f.Actionable() {
			standing = append(standing, f)
		}
	}
	return g, standing
}

// did records phases that were carried out.
func (r *Run) did(findings ...decide.Finding) {
	for _, f := range findings {
		r.Log.Info("repair", "action", f.Action, "topic", f.Topic, "kind", f.Kind, "detail", f.Detail)
		first, begun := r.begun[f.Phase().Subject]
		if !begun {
			first = f
		}
		first.Done = append(first.Done, f.Action)
		r.begun[f.Phase().Subject] = first
	}
}

// failed records an error, if there is one, against the phases that it stopped.
func (r *Run) failed(err error, findings ...decide.Finding) {
	if err == nil {
		return
	}
	for _, f := range findings {
		r.setbacks[f.Phase()] = fmt.Sprintf("could not %s: %v", f.Action, err)
	}
	if !transient(err) {
		r.faults = append(r.faults, fmt.Errorf("%s %s: %w", findings[0].Action, findings[0].Topic, err))
	}
}

// Err joins the errors of the phases that failed, except for transient ones.
func (r *Run) Err() error { return errors.Join(r.faults...) }

// Report ends the run. To the findings that remain it adds what was done about them, and those that were repaired.
func (r *Run) Report(remaining []decide.Finding) []decide.Finding {
	for i, f := range remaining {
		phase := f.Phase()
		if setback := r.setbacks[phase]; setback != "" {
			f = f.Withheld(decide.Wait, setback)
		}
		f.Done = r.begun[phase.Subject].Done
		delete(r.begun, phase.Subject)
		remaining[i] = f
	}
	for _, f := range r.begun {
		f.Repaired = true
		remaining = append(remaining, f)
	}
	slices.SortFunc(remaining, decide.ByTopic)
	return remaining
}
