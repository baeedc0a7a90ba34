package ddl

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"binrelay/shared/kafka"
)

const inspectionsAtOnce = 8

// inspect returns, by topic, what read makes of its partitions. They end before the first open transaction.
func inspect[T any](ctx context.Context, client *kgo.Client, topics kadm.TopicDetails, read func(context.Context, []kafka.Extent) (T, error)) (map[string]T, error) {
	names := topics.Names()
	if len(names) == 0 {
		return nil, nil
	}
	admin := kadm.NewClient(client)
	starts, startErr := admin.ListStartOffsets(ctx, names...)
	ends, endErr := admin.ListCommittedOffsets(ctx, names...)
	if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("find out which topics hold messages: %w", err)
	}
	results := make([]T, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inspectionsAtOnce)
	for i, name := range names {
		var partitions []kafka.Extent
		for p := range topics[name].Partitions {
			log := kafka.Log{Client: client, Topic: topics[name], Partition: p}
			partitions = append(partitions, kafka.Extent{Log: log, Start: starts[name][p].Offset, End: ends[name][p].Offset})
		}
		group.Go(func() (err error) {
			results[i], err = read(ctx, partitions)
			return err
		})
	}
	err := group.Wait()
	byTopic := map[string]T{}
	for i, name := range names {
		byTopic[name] = results[i]
	}
	return byTopic, err
}
