// Package redisstate is the queue.State of a queue that cannot keep it: it reads the checkpoints in Redis.
package redisstate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/lease"
	"binrelay/shared/rules"
)

// States reaches the states of all pipelines in one Redis.
type States struct{ client redis.UniversalClient }

// Open makes no request. The caller must Close the result.
func Open(settings config.Redis) (*States, error) {
	client, err := lease.Connect(settings)
	return &States{client}, err
}

// Close ends the connections.
func (s *States) Close() { _ = s.client.Close() } // nothing was written

// State is one pipeline's. It is safe for concurrent use.
type State struct {
	states      *States
	pipeline    string
	checkpoints checkpoint.Store
	hasRun      func(context.Context) (bool, error)

	// mu guards view, which is of the catalog with the id catalogID.
	mu        sync.Mutex
	view      catalog.View
	catalogID string
}

// Of takes a function that asks the queue whether the pipeline has run, so that an emptied Redis does not pass for a new pipeline.
func (s *States) Of(pipeline string, hasRun func(context.Context) (bool, error)) *State {
	return &State{states: s, pipeline: pipeline, checkpoints: checkpoint.NewStore(s.client, pipeline), hasRun: hasRun}
}

// LastMark implements queue.State.
func (s *State) LastMark(ctx context.Context, _ catalog.Reach) (catalog.StoredMark, error) {
	progress, err := s.checkpoints.Progress(ctx)
	if err != nil || progress.Mark.ID != "" {
		return catalog.StoredMark{Mark: progress.Mark}, err
	}
	hasRun, err := s.hasRun(ctx)
	if err != nil || !hasRun {
		return catalog.StoredMark{}, err
	}
	// A first leader may have started in between.
	if progress, err = s.checkpoints.Progress(ctx); err == nil && progress.Mark.ID == "" {
		err = fmt.Errorf("pipeline %s has run, but Redis has no checkpoint of it; correct redis.url, or restore Redis from a backup", s.pipeline)
	}
	return catalog.StoredMark{Mark: progress.Mark}, err
}

// Entries implements queue.State.
func (s *State) Entries(ctx context.Context, reach catalog.Reach) (change.Entries, error) {
	saved, err := s.checkpoints.Load(ctx)
	if err == nil && saved.Mark.ID == "" {
		_, err = s.LastMark(ctx, reach)
	}
	return saved.Entries, err
}

// Follow implements queue.State.
func (s *State) Follow() catalog.Follower { return s }

// View implements catalog.Follower. It reads the catalog only if the mark says that it has changed.
func (s *State) View(ctx context.Context, mark catalog.StoredMark) (catalog.View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view.Pins != nil && s.catalogID == mark.CatalogID {
		return s.view, nil
	}
	entries, err := sections(ctx, s.checkpoints, catalog.ViewSections()...)
	if err != nil {
		return catalog.View{}, err
	}
	// A Redis that was emptied or rolled back since the mark was read has given an older catalog.
	if now, err := s.checkpoints.Progress(ctx); err != nil || now.Mark.Seq < mark.Seq {
		return catalog.View{}, errors.Join(errors.New("the checkpoint in Redis could not be confirmed after its catalog was read"), err)
	}
	view, err := s.view.Next(entries)
	if err == nil {
		s.view, s.catalogID = view, mark.CatalogID
	}
	return view, err
}

// Pins returns the current ones, which are none if Redis has no checkpoint.
func (s *State) Pins(ctx context.Context) (change.Pins, error) {
	progress, err := s.checkpoints.Progress(ctx)
	if err != nil {
		return nil, err
	}
	view, err := s.View(ctx, catalog.StoredMark{Mark: progress.Mark})
	return view.Pins, err
}

func sections(ctx context.Context, checkpoints checkpoint.Store, names ...string) (change.Entries, error) {
	entries := change.Entries{}
	for _, name := range names {
		section, err := checkpoints.Section(ctx, name)
		if err != nil {
			return nil, err
		}
		maps.Copy(entries, section)
	}
	return entries, nil
}

// Neighbours implements queue.State. It can read only the pipelines that use the same Redis.
func (s *State) Neighbours(ctx context.Context, topics []string, wanted ...string) (neighbours map[string]catalog.Neighbour, err error) {
	neighbours = map[string]catalog.Neighbour{}
	for _, topic := range topics {
		name := strings.TrimSuffix(strings.TrimPrefix(topic, rules.StatePrefix), ".marks")
		if topic != catalog.MarksTopic(name) || name == s.pipeline {
			continue
		}
		if neighbour, failure := s.states.neighbour(ctx, name, wanted); failure != nil {
			err = errors.Join(err, fmt.Errorf("could not tell whether pipeline %s uses it: %w", name, failure))
		} else {
			neighbours[name] = neighbour
		}
	}
	return neighbours, err
}

func (s *States) neighbour(ctx context.Context, pipeline string, wanted []string) (catalog.Neighbour, error) {
	checkpoints := checkpoint.NewStore(s.client, pipeline)
	progress, err := checkpoints.Progress(ctx)
	if err != nil {
		return catalog.Neighbour{}, err
	}
	if progress.Mark.ID == "" {
		return catalog.Neighbour{}, fault.Permanentf("this Redis has no checkpoint of it; let the pipelines of a cluster share a Redis, or delete its state topic if it runs no more")
	}
	entries, err := sections(ctx, checkpoints, append([]string{string(catalog.Pins)}, wanted...)...)
	if err != nil {
		return catalog.Neighbour{}, err
	}
	return catalog.NeighbourOf(entries, wanted)
}
