package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/leader"
)

// errChanged says that a step's premises did not hold on a second look.
var errChanged = errors.New("its topics or groups changed meanwhile")

// passing reports whether an error only puts a step off until the next run.
func passing(err error) bool { return errors.Is(err, leader.ErrLapsed) || errors.Is(err, errChanged) }

// repair takes the steps, those of one action together. Moves are slow, and come last.
func (r *run) repair(ctx context.Context, g guard, due []Finding) {
	for _, way := range []struct {
		action Action
		take   func(context.Context, guard, []Finding)
	}{
		{Delete, r.retire}, {Flag, r.flag}, {Adopt, r.adopt}, {Provision, r.provision},
		{Configure, r.configure}, {Grow, r.grow}, {Switch, r.switchAll}, {Move, r.moveAll},
	} {
		if own := slices.DeleteFunc(slices.Clone(due), func(f Finding) bool { return f.Action != way.action }); len(own) > 0 {
			way.take(ctx, g, own)
		}
	}
}

// amend holds the pipeline, surveys the findings' topics again, and commits what
// decide makes of that, with its history. It returns the steps that were taken.
func (r *run) amend(ctx context.Context, old *scene, due []Finding, decide func(context.Context, *scene, *amendment) error) ([]Finding, error) {
	m := amendment{changes: change.Entries{}}
	err := r.amender.Amend(ctx, time.Duration(r.pipeline.Audit.Hold), func(ctx context.Context) (change.Entries, error) {
		s, err := r.resurvey(ctx, old, due)
		if err != nil {
			return nil, err
		}
		err = decide(ctx, s, &m)
		m.chronicle(s.ledger, time.Now())
		return m.changes, err
	})
	if err != nil {
		return nil, err
	}
	return m.taken, nil
}

// recheck returns those of the steps that the scene still calls for and the safeguards still allow.
func (r *run) recheck(ctx context.Context, s *scene, due []Finding) (guard, []Finding) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	steps := map[step]bool{}
	for _, f := range due {
		steps[f.step()] = true
	}
	findings := slices.DeleteFunc(s.check(r.options.Adopt), func(f Finding) bool { return !steps[f.step()] })
	g := r.guard(ctx, s, findings)
	var standing []Finding
	for i, f := range g.vet(findings) {
		if r.setbacks[findings[i].step()] = f.obstacle; f.actionable() {
			standing = append(standing, f)
		}
	}
	return g, standing
}

// settle accounts for steps that changed only Kafka, and adds them to the history if the pipeline has one.
func (r *run) settle(ctx context.Context, s *scene, due []Finding, failures kafka.Failures) {
	var taken []Finding
	for _, f := range due {
		if err := failures[f.Topic]; err != nil {
			r.failed(err, f)
		} else {
			taken = append(taken, f)
		}
	}
	if r.took(taken); len(taken) == 0 || s.mark.ID == "" {
		return
	}
	err := r.amender.Amend(ctx, time.Duration(r.pipeline.Audit.Hold), func(context.Context) (change.Entries, error) {
		m := amendment{change.Entries{}, taken}
		m.chronicle(s.ledger, time.Now())
		return m.changes, nil
	})
	if err != nil {
		r.log.Warn("cannot add repairs to the history", "error", err)
	}
}

func (r *run) configure(ctx context.Context, g guard, due []Finding) {
	settings := map[string]map[string]string{}
	for _, f := range due {
		settings[f.Topic] = f.plan.settings
	}
	r.settle(ctx, g.scene, due, kafka.Configure(ctx, r.client, settings))
}

func (r *run) grow(ctx context.Context, g guard, due []Finding) {
	partitions := map[string]int32{}
	for _, f := range due {
		partitions[f.Topic] = f.plan.partitions
	}
	r.settle(ctx, g.scene, due, kafka.Grow(ctx, r.client, partitions))
}

// provision creates topics. The relay pins a new table by itself, so only pins that had a topic are committed.
func (r *run) provision(ctx context.Context, g guard, due []Finding) {
	result, err := r.ddl.Provision(ctx, g.orderFor(due))
	if err != nil {
		r.failed(err, due...)
		return
	}
	lost := func(f Finding) bool { return slices.Contains(result.Lost, f.Topic) }
	r.settle(ctx, g.scene, slices.DeleteFunc(slices.Clone(due), lost), nil)
	if due = slices.DeleteFunc(due, func(f Finding) bool { return !lost(f) }); len(due) == 0 {
		return
	}
	r.log.Error("topics were deleted, and the messages that they held are lost; they are restored for later changes", "topics", result.Lost)
	taken, err := r.amend(ctx, g.scene, due, func(ctx context.Context, s *scene, m *amendment) error {
		result, err := r.ddl.Provision(ctx, s.orderFor(due))
		for name, pin := range result.Pins {
			m.pin(name, pin)
		}
		m.taken = due
		return err
	})
	r.failed(err, due...)
	r.took(taken)
}

// orderFor asks for the topics of the findings' tables. Those that are to leave their topic go without their pins.
func (s *scene) orderFor(findings []Finding) change.Order {
	topics := s.pipeline.Topics
	order := change.Order{Pins: maps.Clone(s.ledger.pins), ByRules: topics.Previous.Hash != "", Style: string(topics.Style)}
	for _, f := range findings {
		for _, table := range f.plan.tables {
			// Without a definition, which may be out of date, the handler leaves a pinned key alone.
			if f.Kind == config.Missing {
				table.Definition = nil
			} else {
				delete(order.Pins, table.Name)
			}
			order.Tables = append(order.Tables, table)
		}
	}
	return order
}
