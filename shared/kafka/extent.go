package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Extent is a partition with the offsets that it held when it was looked at.
type Extent struct {
	Log
	// Start is above 0 once records have been deleted.
	Start, End int64
}

// Extents looks at all partitions of those of the named topics that exist, in a fixed number of requests.
// End includes open transactions.
func Extents(ctx context.Context, client *kgo.Client, names ...string) ([]Extent, error) {
	if len(names) == 0 {
		return nil, nil
	}
	topics, err := Describe(ctx, client, names...)
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	extents, _, err := ExtentsOf(ctx, client, topics, false)
	if err != nil {
		return nil, err
	}
	return extents, nil
}

// ExtentsOf is Extents for described topics. With settled, End is before the first open transaction. With an error
// it returns the topics that answered in full, and partial says that the brokers answered for some partitions.
func ExtentsOf(ctx context.Context, client *kgo.Client, topics kadm.TopicDetails, settled bool) (extents []Extent, partial bool, err error) {
	admin := kadm.NewClient(client)
	listEnds := admin.ListEndOffsets
	if settled {
		listEnds = admin.ListCommittedOffsets
	}
	starts, startErr := admin.ListStartOffsets(ctx, topics.Names()...)
	ends, endErr := listEnds(ctx, topics.Names()...)
	if err = errors.Join(topics.Error(), startErr, endErr, starts.Error(), ends.Error()); err != nil {
		err = fmt.Errorf("find the ends of topics: %w", err)
	}
	for _, topic := range topics.Sorted() {
		first := len(extents)
		for p := range int32(len(topic.Partitions)) {
			start, hasStart := starts.Lookup(topic.Topic, p)
			end, hasEnd := ends.Lookup(topic.Topic, p)
			if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
				extents, err = extents[:first], cmp.Or(err, fmt.Errorf("partition %d of topic %s is not visible yet", p, topic.Topic))
				break
			}
			extents = append(extents, Extent{Log{client, topic, p}, start.Offset, end.Offset})
		}
	}
	return extents, err != nil && startErr == nil && endErr == nil, err
}
