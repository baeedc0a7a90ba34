package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"binrelay/jobs/audit"
	"binrelay/jobs/snapshot"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
)

// Topic is a topic that tables are pinned to.
type Topic struct {
	Name   string   `json:"name"`
	Tables []string `json:"tables"`
	// Offsets counts, for each partition, its messages and their transaction
	// markers. It is nil if the topic is missing or a partition does not answer.
	Offsets []int64 `json:"offsets"`
}

// Total adds up the partitions.
func (t Topic) Total() (total int64) {
	for _, count := range t.Offsets {
		total += count
	}
	return total
}

// Report measures the lag and asks the servers, all at once. It changes nothing,
// and if a server is down it still reports what the others know.
func (o *Observer) Report(ctx context.Context, withTopics bool) Report {
	return o.report(ctx, o.pipeline.Audit, withTopics, func() reading { return o.measure(ctx, new(meters)) })
}

func (o *Observer) report(ctx context.Context, settings config.Audit, withTopics bool, measure func() reading) Report {
	ctx, cancel := context.WithTimeout(ctx, serverWait)
	defer cancel()
	r := Report{Pipeline: o.pipeline.Name, State: NotVisible}
	var redisErr, queueErr error
	var asking sync.WaitGroup
	asking.Go(func() { redisErr = o.askRedis(ctx, &r) })
	asking.Go(func() { queueErr = o.queue.Explain(o.askQueue(ctx, &r, settings, withTopics)) })
	measured := measure()
	asking.Wait()
	r.Position, r.Lag, r.Retention = measured.position, &measured.lag, measured.retention
	r.setPause(measured.pausedAt)
	if measured.err != nil {
		r.Lag, r.LagError = nil, measured.err.Error()
	}
	if r.State == Stopped && errors.Is(measured.err, errNeverRun) {
		r.State = NeverRun
	}
	for _, err := range []error{redisErr, queueErr} {
		if err != nil {
			r.Problems = append(r.Problems, err.Error())
		}
	}
	return r
}

func (o *Observer) askRedis(ctx context.Context, r *Report) error {
	stored, err := o.registry.read(ctx)
	if err != nil {
		return err
	}
	r.setProcesses(stored)
	outcome, err := audit.LastOutcome(ctx, o.redis, o.pipeline.Name)
	if err == nil {
		r.Audit = &outcome
	}
	return err
}

func (o *Observer) askQueue(ctx context.Context, r *Report, settings config.Audit, withTopics bool) error {
	entries, err := o.queue.State(o.pipeline.Name).Entries(ctx, catalog.Settled)
	if err != nil {
		return fmt.Errorf("read the catalog: %w", err)
	}
	if r.Snapshots, err = snapshot.List(entries); err != nil {
		return err
	}
	existing, err := o.queue.Describe(ctx)
	if err != nil {
		return err
	}
	if r.Repairs, err = audit.ListPending(entries, existing, settings); err != nil || !withTopics {
		return err
	}
	r.Topics, err = o.listTopics(ctx, entries, existing)
	return err
}

// listTopics returns the pinned topics, fullest first. The number of requests does not grow with the topics.
func (o *Observer) listTopics(ctx context.Context, entries change.Entries, existing queue.Topics) ([]Topic, error) {
	pins, err := catalog.Pins.All(entries)
	if err != nil {
		return nil, err
	}
	tables := map[string][]string{}
	for _, name := range slices.SortedFunc(maps.Keys(pins), change.TableName.Compare) {
		if pin := pins[name]; !pin.Retired && pin.Routing == nil {
			tables[pin.Topic] = append(tables[pin.Topic], name.Label())
		}
	}
	// After an error, the topics that did not answer are missing from the result.
	partitions, _ := o.queue.Partitions(ctx, catalog.Whole, slices.DeleteFunc(existing.Names(), func(name string) bool { return tables[name] == nil })...)
	var topics []Topic
	for name, own := range tables {
		topic := Topic{Name: name, Tables: own}
		for _, partition := range partitions[name] {
			topic.Offsets = append(topic.Offsets, partition.End-partition.Start)
		}
		topics = append(topics, topic)
	}
	slices.SortFunc(topics, func(a, b Topic) int { return cmp.Or(cmp.Compare(b.Total(), a.Total()), cmp.Compare(a.Name, b.Name)) })
	return topics, nil
}
