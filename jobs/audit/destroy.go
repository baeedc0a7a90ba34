package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/jobs/audit/internal/decide"
	"binrelay/jobs/audit/internal/observe"
	"binrelay/shared/catalog"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/lease"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
)

// Fate is what destroying a pipeline does to one of its topics.
type Fate = decide.Fate

// DestroyOptions say what goes besides the pipeline's state.
type DestroyOptions struct {
	// Topics adds the table and signal topics that nobody else uses.
	Topics bool
	// Stopped are the consumer groups whose offsets do not count as use.
	Stopped []string
}

// Remains is what is left of a pipeline.
type Remains struct {
	Pipeline    string   `json:"pipeline"`
	RedisKeys   []string `json:"redis_keys"`
	StateTopics []string `json:"state_topics"`
	// Topics is set under DestroyOptions.Topics.
	Topics []Fate `json:"topics,omitempty"`

	described queue.Topics
	// marks is the sum of the state topics' end offsets, which rises with every commit.
	marks int64
}

// Doomed names the table and signal topics that are to be deleted.
func (r Remains) Doomed() (topics []string) {
	for _, fate := range r.Topics {
		if fate.Kept == "" {
			topics = append(topics, fate.Topic)
		}
	}
	return topics
}

// None says that there is nothing to remove.
func (r Remains) None() bool { return len(r.RedisKeys)+len(r.StateTopics)+len(r.Doomed()) == 0 }

// Destroyer removes one pipeline. It needs no source.
type Destroyer struct {
	name         string
	leaseTime    time.Duration
	stateInRedis bool
	options      DestroyOptions
	redis        redis.UniversalClient
	queue        queue.Queue
	observer     observe.Observer
}

// NewDestroyer makes no request, so an error is one of configuration. The caller must Close it.
func NewDestroyer(pipeline config.Pipeline, options DestroyOptions) (*Destroyer, error) {
	client, err := lease.Connect(pipeline.Redis)
	if err != nil {
		return nil, err
	}
	q, err := queues.Open(pipeline)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	observer := observe.Observer{Settings: decide.SettingsOf(pipeline), Queue: q, Redis: client}
	return &Destroyer{pipeline.Name, time.Duration(pipeline.Redis.Lease), pipeline.StateInRedis(), options, client, q, observer}, nil
}

// Close ends the destroyer's connections.
func (d *Destroyer) Close() {
	d.queue.Close()
	_ = d.redis.Close()
}

// Look changes nothing. Without DestroyOptions.Topics it reads no catalog, so a damaged one is no obstacle.
func (d *Destroyer) Look(ctx context.Context) (r Remains, err error) {
	r = Remains{Pipeline: d.name}
	if r.RedisKeys, err = lease.Keys(ctx, d.redis, d.name); err != nil {
		return r, err
	}
	if err := d.checkQueue(ctx); err != nil {
		return r, err
	}
	if err := d.findState(ctx, &r); err != nil || !d.options.Topics {
		return r, d.queue.Explain(err)
	}
	s, evidence, err := d.observer.Estate(ctx, r.described)
	if err != nil {
		return r, fmt.Errorf("%w; without --topics the state alone can be removed", d.queue.Explain(err))
	}
	r.Topics = decide.NewGuard(s, evidence, d.options.Stopped, 0).Fates()
	return r, nil
}

// checkQueue refuses a namesake that sends to another kind of queue. On RocketMQ, Redis has its only state.
func (d *Destroyer) checkQueue(ctx context.Context) error {
	progress, err := checkpoint.NewStore(d.redis, d.name).Progress(ctx)
	if err != nil && !errors.Is(err, checkpoint.ErrDamaged) {
		return err
	}
	if progress.Mark.ID != "" && (progress.Mark.Numbering != "") != d.stateInRedis {
		return fmt.Errorf("the pipeline %s in this Redis sends to another kind of queue; use that pipeline's own configuration", d.name)
	}
	return nil
}

func (d *Destroyer) findState(ctx context.Context, r *Remains) (err error) {
	ctx, cancel := context.WithTimeout(ctx, observe.Timeout)
	defer cancel()
	if r.described, err = d.queue.Describe(ctx); err != nil {
		return err
	}
	// By name too, since a list of all topics silently lacks those that the user may not describe.
	named, err := d.queue.Describe(ctx, catalog.MarksTopic(d.name), catalog.EntriesTopic(d.name))
	if err != nil {
		return err
	}
	maps.Copy(r.described, named)
	r.StateTopics = slices.DeleteFunc(r.described.Names(), func(topic string) bool {
		// A further dot belongs to a longer pipeline's name.
		content, begins := strings.CutPrefix(topic, rules.StateTopic(d.name, ""))
		return !begins || strings.Contains(content, ".")
	})
	if slices.ContainsFunc(r.StateTopics, func(topic string) bool { return r.described[topic].NoID }) {
		return fault.Permanentf("this Kafka has no topic ids, by which binrelay deletes; delete %s with its own tools, and run the command again", strings.Join(r.StateTopics, ", "))
	}
	if !named.Has(catalog.MarksTopic(d.name)) {
		return nil
	}
	partitions, err := d.queue.Partitions(ctx, catalog.Whole, catalog.MarksTopic(d.name))
	for _, partition := range partitions[catalog.MarksTopic(d.name)] {
		r.marks += partition.End
	}
	return err
}

// Destroy removes what Look has shown, and keeps relays and repairs out meanwhile. The catalog and Redis, which
// tell what else there is, go last, so after an error or a crash another Look and Destroy finish the work.
func (d *Destroyer) Destroy(ctx context.Context, shown Remains) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var leases []string
	for _, name := range []string{d.name, d.name + "/audit"} {
		// The lease of a process that was killed runs out in this time.
		held, tenure, err := lease.Acquire(ctx, d.redis, name, d.leaseTime, d.leaseTime)
		if errors.Is(err, lease.ErrHeld) {
			return errors.New("a relay or a repair of the pipeline is running; stop it first. Nothing was changed")
		} else if err != nil {
			return err
		}
		defer held.Release()
		defer context.AfterFunc(tenure, func() { stop(context.Cause(tenure)) })()
		leases = append(leases, held.Key)
	}

	now, err := d.Look(ctx)
	switch {
	case err != nil:
		return err
	case now.marks > shown.marks:
		return errors.New("the pipeline has meanwhile committed, so a relay may be running; stop it, and check redis.url. Nothing was changed")
	case !slices.Equal(now.Doomed(), shown.Doomed()):
		return errors.New("the use of the topics has meanwhile changed; run the command again. Nothing was changed")
	}
	for _, topics := range [][]string{now.Doomed(), now.StateTopics} {
		if err := d.deleteTopics(ctx, now.described, topics); err != nil {
			return err
		}
	}
	return d.deleteKeys(ctx, slices.DeleteFunc(now.RedisKeys, func(key string) bool { return slices.Contains(leases, key) }))
}

func (d *Destroyer) deleteTopics(ctx context.Context, described queue.Topics, names []string) error {
	const topicsAtOnce = 100
	for some := range slices.Chunk(names, topicsAtOnce) {
		doomed := queue.Topics{}
		for _, name := range some {
			doomed[name] = described[name]
		}
		failures := d.queue.Delete(ctx, doomed, time.Now().Add(observe.Timeout))
		for _, name := range some {
			if failures[name] != nil {
				return fmt.Errorf("%w; run the command again to finish", d.queue.Explain(failures[name]))
			}
		}
	}
	return nil
}

// deleteKeys sends a request for each key, since a cluster has them in several slots.
func (d *Destroyer) deleteKeys(ctx context.Context, keys []string) error {
	ctx, cancel := context.WithTimeout(ctx, observe.Timeout)
	defer cancel()
	for _, key := range keys {
		if err := d.redis.Del(ctx, key).Err(); err != nil {
			return lease.Explain(d.redis, err)
		}
	}
	return nil
}
