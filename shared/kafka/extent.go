package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Extent is a partition with the offsets that it held when it was looked at.
type Extent struct {
	Log
	// Start is above 0 once records have been deleted. End includes open transactions.
	Start, End int64
}

// Extents looks at all partitions of those of the named topics that exist, in a fixed number of requests.
func Extents(ctx context.Context, client *kgo.Client, names ...string) ([]Extent, error) {
	if len(names) == 0 {
		return nil, nil
	}
	topics, err := Describe(ctx, client, names...)
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	admin := kadm.NewClient(client)
	starts, startErr := admin.ListStartOffsets(ctx, topics.Names()...)
	ends, endErr := admin.ListEndOffsets(ctx, topics.Names()...)
	if err := errors.Join(topics.Error(), startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("find the ends of topics: %w", err)
	}
	var extents []Extent
	for _, topic := range topics.Sorted() {
		for p := range int32(len(topic.Partitions)) {
			start, hasStart := starts.Lookup(topic.Topic, p)
			end, hasEnd := ends.Lookup(topic.Topic, p)
			if !hasStart || !hasEnd {
				return nil, fmt.Errorf("partition %d of topic %s is not visible yet", p, topic.Topic)
			}
			extents = append(extents, Extent{Log{client, topic, p}, start.Offset, end.Offset})
		}
	}
	return extents, nil
}
