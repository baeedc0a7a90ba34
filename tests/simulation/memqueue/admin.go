package memqueue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/queue"
)

// maxBytes is what every topic takes at once.
const maxBytes = 8 << 20

func (c *connection) Describe(ctx context.Context, names ...string) (queue.Topics, error) {
	return askEach(ctx, c, "describe", names, func(t *topic) queue.Topic { return t.Topic })
}

func (c *connection) Create(ctx context.Context, specs []queue.Spec) ([]string, error) {
	return ask(ctx, c, "create", func(c *Cluster) (created []string, _ error) {
		for _, spec := range specs {
			if c.topics[spec.Name] == nil {
				c.create(spec)
				created = append(created, spec.Name)
			}
		}
		return created, nil
	})
}

func (c *connection) AwaitWritable(ctx context.Context, partitions map[string]int32) (queue.Topics, error) {
	topics, err := c.Describe(ctx, slices.Collect(maps.Keys(partitions))...)
	for name, count := range partitions {
		if err == nil && topics[name].Partitions < count {
			err = fmt.Errorf("topic %s does not have %d partitions", name, count)
		}
	}
	return topics, err
}

func (c *connection) Grow(ctx context.Context, partitions map[string]int32) queue.Failures {
	grown, err := askEach(ctx, c, "grow", slices.Collect(maps.Keys(partitions)), func(t *topic) bool {
		t.grow(partitions[t.Name])
		return true
	})
	failures := queue.Failures{}
	for name := range partitions {
		if !grown[name] {
			failures[name] = errors.Join(fmt.Errorf("could not grow topic %s", name), err)
		}
	}
	return failures
}

// deletionLag is how long after its deadline a deletion may still take effect. The leader allows for 5 s.
const deletionLag = 4 * time.Second

func (c *connection) Delete(ctx context.Context, topics queue.Topics, deadline time.Time) queue.Failures {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := c.tell(ctx, "delete", func(c *Cluster) error {
		if time.Since(deadline) > deletionLag {
			return context.DeadlineExceeded
		}
		for name, doomed := range topics {
			if t := c.topics[name]; t != nil && t.ID == doomed.ID {
				delete(c.topics, name)
				if c.OnDeleted != nil {
					c.OnDeleted(t.Topic)
				}
			}
		}
		return nil
	})
	failures := queue.Failures{}
	for name := range topics {
		if err != nil {
			failures[name] = err
		}
	}
	return failures
}

func (c *connection) Settings(ctx context.Context, names []string, _ ...string) (map[string]map[string]string, error) {
	return askEach(ctx, c, "read settings", names, func(t *topic) map[string]string { return maps.Clone(t.settings) })
}

func (c *connection) Reconfigure(ctx context.Context, spec queue.Spec) error {
	return c.tell(ctx, "reconfigure "+spec.Name, func(c *Cluster) error {
		t, err := c.find(spec.Name, 0)
		if err == nil {
			maps.Copy(t.settings, spec.Settings)
		}
		return err
	})
}

func (c *connection) Limits(ctx context.Context, names []string) (map[string]int, error) {
	limits, err := askEach(ctx, c, "read limits", names, func(*topic) int { return maxBytes })
	if err == nil && len(limits) < len(names) {
		err = errors.New("a topic is missing")
	}
	return limits, err
}

func (c *connection) Append(ctx context.Context, name string, value []byte) (int64, error) {
	record := change.Record{Topic: name, Time: time.Now(), Value: slices.Clone(value)}
	return ask(ctx, c, "append", func(c *Cluster) (int64, error) {
		t, err := c.find(name, 0)
		if err != nil {
			return 0, err
		}
		return t.store(record, new(committed)).Offset, nil
	})
}
