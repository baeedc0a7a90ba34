package ddl

import (
	"context"
	"errors"
	"fmt"

	"binrelay/shared/catalog"
	"binrelay/shared/queue"

	"golang.org/x/sync/errgroup"
)

const inspectionsAtOnce = 8

// inspect returns, by topic, what read makes of its partitions. They end before the first open transaction.
func inspect[T any](ctx context.Context, logs queue.Logs, topics queue.Topics, read func(context.Context, []queue.Partition) (T, error)) (map[string]T, error) {
	names := topics.Names()
	partitions, err := logs.Partitions(ctx, catalog.Settled, names...)
	if err == nil && len(partitions) < len(names) {
		err = errors.New("a topic is not visible on every broker")
	}
	if err != nil {
		return nil, fmt.Errorf("find out which topics hold messages: %w", err)
	}
	results := make([]T, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inspectionsAtOnce)
	for i, name := range names {
		group.Go(func() (err error) {
			results[i], err = read(ctx, partitions[name])
			return err
		})
	}
	err = group.Wait()
	byTopic := map[string]T{}
	for i, name := range names {
		byTopic[name] = results[i]
	}
	return byTopic, err
}
