package repair

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
	"binrelay/shared/queue"
)

// account records how a request in bulk ended for each finding, and returns those for which it succeeded.
func (r *Run) account(due []decide.Finding, failures queue.Failures) (done []decide.Finding) {
	for _, f := range due {
		r.failed(failures[f.Topic], f)
		if failures[f.Topic] == nil {
			done = append(done, f)
		}
	}
	r.did(done...)
	return done
}

// chronicle adds phases that changed only the queue to the history, if the pipeline has one.
func (r *Run) chronicle(ctx context.Context, s *decide.Survey, done []decide.Finding) {
	if len(done) == 0 || s.Mark.ID == "" {
		return
	}
	err := r.Amender.Amend(ctx, r.hold, func(context.Context) (change.Entries, error) {
		m := decide.Amendment{}
		m.Chronicle(s.Ledger, done, time.Now(), rand.Text)
		return change.Entries(m), nil
	})
	if err != nil {
		r.Log.Warn("cannot add repairs to the history", "error", err)
	}
}

func (r *Run) configure(ctx context.Context, g decide.Guard, due []decide.Finding) {
	settings := map[string]map[string]string{}
	for _, f := range due {
		settings[f.Topic] = f.Plan.Settings
	}
	r.chronicle(ctx, g.Survey, r.account(due, r.Queue.Configure(ctx, settings)))
}

func (r *Run) grow(ctx context.Context, g decide.Guard, due []decide.Finding) {
	partitions := map[string]int32{}
	for _, f := range due {
		partitions[f.Topic] = f.Plan.Partitions
	}
	r.chronicle(ctx, g.Survey, r.account(due, r.Queue.Grow(ctx, partitions)))
}

// provision creates topics. The relay pins a new table by itself, so only pins that had a topic are committed.
func (r *Run) provision(ctx context.Context, g decide.Guard, due []decide.Finding) {
	result, err := r.DDL.Provision(ctx, g.Survey.OrderFor(due...))
	if err != nil {
		r.failed(err, due...)
		return
	}
	lost := func(f decide.Finding) bool { return slices.Contains(result.Lost, f.Topic) }
	r.chronicle(ctx, g.Survey, r.account(slices.DeleteFunc(slices.Clone(due), lost), nil))
	if due = slices.DeleteFunc(due, func(f decide.Finding) bool { return !lost(f) }); len(due) == 0 {
		return
	}
	r.Log.Error("topics were deleted, and the messages that they held are lost; they are restored for later changes", "topics", result.Lost)
	done, err := r.amend(ctx, g.Survey, due, func(ctx context.Context, s *decide.Survey, m decide.Amendment) ([]decide.Finding, error) {
		result, err := r.DDL.Provision(ctx, s.OrderFor(due...))
		m.Pin(result.Pins)
		return due, err
	})
	r.failed(err, due...)
	r.did(done...)
}

// amendEach commits one edit for each finding that still stands during a hold, and returns those findings.
func (r *Run) amendEach(ctx context.Context, g decide.Guard, due []decide.Finding, edit func(decide.Amendment, decide.Guard, decide.Finding)) []decide.Finding {
	done, err := r.amend(ctx, g.Survey, due, func(ctx context.Context, s *decide.Survey, m decide.Amendment) ([]decide.Finding, error) {
		now, standing := r.recheck(ctx, s, due...)
		for _, f := range standing {
			edit(m, now, f)
		}
		return standing, nil
	})
	r.failed(err, due...)
	return done
}

func (r *Run) adoptAll(ctx context.Context, g decide.Guard, due []decide.Finding) {
	r.did(r.amendEach(ctx, g, due, decide.Amendment.Adopt)...)
}

func (r *Run) flag(ctx context.Context, g decide.Guard, due []decide.Finding) {
	r.did(r.amendEach(ctx, g, due, decide.Amendment.Flag)...)
}

// retire commits the topics as retired, and only then deletes them. The relay
// may take one back after leader.DeletionWindow, so no deletion is asked for later.
func (r *Run) retire(ctx context.Context, g decide.Guard, due []decide.Finding) {
	defer func() { r.deletions -= len(due) }() // also if the outcome stays unknown
	doomed := queue.Topics{}
	var decided time.Time
	retired := r.amendEach(ctx, g, due, func(m decide.Amendment, now decide.Guard, f decide.Finding) {
		m.Retire(now, f)
		doomed[f.Topic], decided = now.Survey.Topics[f.Topic].Topic, time.Now()
	})
	if len(retired) == 0 {
		return
	}
	failures := r.Queue.Delete(ctx, doomed, decided.Add(leader.DeletionWindow))
	r.account(retired, failures)
	refused := slices.DeleteFunc(retired, func(f decide.Finding) bool { return !fault.IsPermanent(failures[f.Topic]) })
	if len(refused) == 0 {
		return
	}
	err := r.Amender.Prune(ctx, r.hold, func(ctx context.Context) (change.Entries, error) {
		s, err := r.Observer.Resurvey(ctx, g.Survey, refused)
		if err != nil {
			return nil, err
		}
		m := decide.Amendment{}
		m.Reinstate(s, refused, decided)
		return change.Entries(m), nil
	})
	if err != nil {
		r.Log.Warn("topics that the brokers would not delete stay marked as retired until their next change", "error", err)
	}
}

// Tidy brings the catalog in line with the tables and topics that exist.
func (r *Run) Tidy(ctx context.Context, old *decide.Survey) {
	if changes, _ := old.Tidied(); len(changes) == 0 || old.Mark.ID == "" {
		return
	}
	err := r.Amender.Prune(ctx, r.hold, func(ctx context.Context) (_ change.Entries, err error) {
		s := *old
		// The relay may have pinned a new topic since the survey.
		if s.Ledger, err = r.Observer.Ledger(ctx, catalog.Whole); err != nil {
			return nil, err
		}
		changes, absent := s.Tidied()
		if len(absent) == 0 {
			return changes, nil
		}
		// By name, since a list of all topics silently lacks those that the user may not describe.
		found, err := r.Queue.Describe(ctx, absent...)
		if err == nil && len(found) > 0 {
			err = errChanged
		}
		return changes, err
	})
	if transient(err) {
		r.Log.Warn("the next audit will bring the catalog up to date", "cause", err)
	} else if err != nil {
		r.faults = append(r.faults, fmt.Errorf("bring the catalog up to date: %w", err))
	}
}
