package observe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/shared/catalog"
	"binrelay/shared/queue"
)

// Estate finds out who else uses the pipeline's topics. It needs no source, and writes nothing to Redis.
// What it cannot find out is an error, since no later run can make up for a wrong deletion.
func (o Observer) Estate(ctx context.Context, described queue.Topics) (s *decide.Survey, e decide.Evidence, err error) {
	looking, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	mark, err := o.Queue.State(o.Settings.Pipeline).LastMark(looking, catalog.Settled)
	if err != nil {
		return nil, e, err
	}
	s = &decide.Survey{Settings: o.Settings, Mark: mark.Mark, Topics: map[string]decide.Topic{}}
	if s.Ledger, err = o.Ledger(looking, catalog.Settled); err != nil {
		return nil, e, err
	}
	for name, topic := range described {
		s.Topics[name] = decide.Topic{Topic: topic}
	}
	names := s.Estate()
	if len(names) == 0 {
		return s, e, nil
	}
	if s.Neighbours = o.neighbours(looking, described.Names()); s.Neighbours.Doubt != "" {
		return nil, e, errors.New(s.Neighbours.Doubt)
	}
	if e.Readers, err = o.allGroups(looking); err != nil {
		return nil, e, fmt.Errorf("could not tell which groups read the topics: %w", err)
	}
	partitions, err := o.Queue.Partitions(looking, catalog.Whole, names...)
	if err != nil {
		return nil, e, err
	}
	for _, name := range names {
		t := s.Topics[name]
		if t.Logs = t.LogsFrom(partitions[name], nil); t.Logs == nil {
			return nil, e, fmt.Errorf("could not read the offsets of topic %s", name)
		}
		s.Topics[name] = t
	}
	e.Foreign, err = findAllForeign(ctx, s, names)
	return s, e, err
}

// findAllForeign gives each topic its own time limit, so that any number of them can be read.
func findAllForeign(ctx context.Context, s *decide.Survey, names []string) (map[string]time.Time, error) {
	const readsAtOnce = 8
	times := make([]time.Time, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, name := range names {
		group.Go(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, Timeout)
			defer cancel()
			if times[i], err = findForeign(ctx, s.Topics[name]); err != nil {
				return fmt.Errorf("could not tell who writes to topic %s: %w", name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	foreign := map[string]time.Time{}
	for i, name := range names {
		foreign[name] = times[i]
	}
	return foreign, err
}
