// Package observe gathers what the auditor decides on, from the source, the queue and Redis. It changes no topic and no catalog.
package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/lease"
	"binrelay/shared/queue"
)

// Timeout is how long one look at the pipeline may take.
const Timeout = 2 * time.Minute

// Source is what the auditor needs of the pipeline's database. The mark is zero before the first start.
type Source interface {
	// Tables lists the captured tables that exist, with the definitions that the catalog has for them.
	Tables(context.Context, change.Mark, change.Entries) ([]change.Table, error)
	// End returns a test for whether a position has reached the source's present end.
	End(context.Context, change.Mark) (func(position json.RawMessage) bool, error)
}

// Observer looks at one pipeline.
type Observer struct {
	Settings decide.Settings
	Source   Source
	Queue    queue.Queue
	Redis    redis.UniversalClient
}

// Ledger reads the pipeline's catalog.
func (o Observer) Ledger(ctx context.Context, reach catalog.Reach) (decide.Ledger, error) {
	entries, err := o.Queue.State(o.Settings.Pipeline).Entries(ctx, reach)
	if err != nil {
		return decide.Ledger{}, err
	}
	return decide.DecodeLedger(entries)
}

// Survey takes a number of requests that does not grow with the pipeline's topics. It leaves out the neighbours.
func (o Observer) Survey(ctx context.Context, scope decide.Scope) (*decide.Survey, error) {
	mark, err := o.Queue.State(o.Settings.Pipeline).LastMark(ctx, catalog.Settled)
	if err != nil {
		return nil, err
	}
	s := &decide.Survey{Settings: o.Settings, Scope: scope, Mark: mark.Mark, Topics: map[string]decide.Topic{}}
	if s.Ledger, err = o.Ledger(ctx, catalog.Settled); err != nil {
		return nil, err
	}
	if s.Tables, err = o.Source.Tables(ctx, s.Mark, s.Ledger.Entries); err != nil {
		return nil, err
	}
	for i := range s.Tables {
		s.Tables[i].Definition = s.Tables[i].Definition.Sent()
	}
	s.Tables = change.WithBranches(s.Tables, s.Ledger.Pins)
	slices.SortFunc(s.Tables, func(a, b change.Table) int { return a.Name.Compare(b.Name) })
	// Last, so that whatever the catalog or MySQL has shown has had time to get its topic.
	described, err := o.Queue.Describe(ctx)
	if err != nil {
		return nil, err
	}
	s.Settings.Topics = s.Settings.Topics.Styled(s.Ledger.Pins, s.Tables, described.Has)
	err = update(ctx, o, "sightings", func(earlier map[string]decide.Sighting) (map[string]decide.Sighting, error) {
		for name, topic := range described {
			s.Topics[name] = decide.Topic{Topic: topic, Sighting: earlier[name]}
		}
		err := o.measure(ctx, s, s.OwnNames())
		return s.Sightings(), err
	})
	if err != nil {
		return nil, err
	}
	return s, update(ctx, o, "readers", func(saved map[string]decide.Audience) (map[string]decide.Audience, error) {
		// A group that cannot be seen now stays remembered, and Inquire asks again for the safeguards.
		present, _ := o.Queue.Readership(ctx)
		s.Audiences = s.NextAudiences(saved, present)
		return s.Audiences, nil
	})
}

// update replaces what the last audit left in Redis under a name. A value that cannot be decoded counts as lost.
func update[T any](ctx context.Context, o Observer, name string, next func(saved T) (T, error)) error {
	key := lease.Key(o.Settings.Pipeline, name)
	sealed, err := o.Redis.Get(ctx, key).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return lease.Explain(o.Redis, err)
	}
	value, _ := catalog.Unseal[T](sealed)
	if value, err = next(value); err != nil {
		return err
	}
	return lease.Explain(o.Redis, o.Redis.Set(ctx, key, catalog.Seal(value), 0).Err())
}

// Resurvey looks again, during a hold, at the catalog and at the topics of some findings.
func (o Observer) Resurvey(ctx context.Context, old *decide.Survey, findings []decide.Finding) (_ *decide.Survey, err error) {
	s := *old
	s.Topics = maps.Clone(old.Topics)
	if s.Ledger, err = o.Ledger(ctx, catalog.Whole); err != nil {
		return nil, err
	}
	var names []string
	for _, f := range findings {
		names = append(names, f.Topic, cmp.Or(f.Plan.Target, f.Topic))
	}
	names = distinct(names)
	described, err := o.Queue.Describe(ctx, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		delete(s.Topics, name)
		if described.Has(name) {
			s.Topics[name] = decide.Topic{Topic: described[name], Sighting: old.Topics[name].Sighting}
		}
	}
	// Another pipeline may have taken a topic up since the survey.
	if len(decide.WithAction(findings, decide.Delete, decide.Switch, decide.Move)) > 0 {
		all, err := o.Queue.Describe(ctx)
		if err != nil {
			return nil, err
		}
		s.Neighbours = o.neighbours(ctx, all.Names())
		if err := o.readConsents(ctx, &s); err != nil {
			return nil, err
		}
	}
	return &s, o.measure(ctx, &s, names)
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// measure reads the settings and offsets of those named topics that exist, and sets the survey's time.
// A topic stays unmeasured if a partition does not answer, or if it was replaced after it was described.
func (o Observer) measure(ctx context.Context, s *decide.Survey, names []string) error {
	s.Now = time.Now()
	names = slices.DeleteFunc(distinct(names), func(name string) bool { return s.Topics[name].Partitions == 0 })
	if len(names) == 0 {
		return nil
	}
	keys := slices.AppendSeq(slices.Clone(decide.RetentionSettings), maps.Keys(o.Settings.Topics.Settings))
	for _, rule := range o.Settings.Topics.Rules {
		keys = slices.AppendSeq(keys, maps.Keys(rule.Settings))
	}
	settings, err := o.Queue.Settings(ctx, names, distinct(keys)...)
	if err != nil {
		return fmt.Errorf("measure topics: %w", err)
	}
	partitions, err := o.Queue.Partitions(ctx, catalog.Whole, names...)
	if err != nil && !errors.Is(err, queue.ErrPartial) {
		return fmt.Errorf("measure topics: %w", err)
	}
	newest := o.Queue.Newest(ctx, names...) // after the ends, so that it covers every write that they count
	s.Now = time.Now()
	for _, name := range names {
		t := s.Topics[name]
		t.Settings, t.Logs = settings[name], t.LogsFrom(partitions[name], newest[name])
		t.Sighting = t.Sight(s.Now)
		s.Topics[name] = t
	}
	return o.countRecent(ctx, s, slices.DeleteFunc(names, func(name string) bool { return !s.Topics[name].MayBeHot(s.Now) }))
}

func (o Observer) countRecent(ctx context.Context, s *decide.Survey, names []string) error {
	if len(names) == 0 {
		return nil
	}
	firsts, err := o.Queue.OffsetsAt(ctx, s.Now.Add(-decide.HotWindow), names...)
	if err != nil && !errors.Is(err, queue.ErrPartial) {
		return fmt.Errorf("count recent messages: %w", err)
	}
	for _, name := range names {
		for p, log := range s.Topics[name].Logs {
			if first, has := firsts[name][log.Number]; has {
				s.Topics[name].Logs[p].Recent = max(0, log.End-first)
			}
		}
	}
	return nil
}
