package host

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"binrelay/infra/protocol"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
)

const (
	partTimeout = 20 * time.Second
	// partLife is far longer than a call. A part is of no use after its call.
	partLife = time.Hour
)

// partStore keeps parts in a topic that is made when the first one comes.
type partStore struct {
	queue.Queue
	topic queue.Spec
}

func newPartStore(settings config.Pipeline) (*partStore, error) {
	q, err := queues.OpenForHandler(settings)
	life := strconv.FormatInt(partLife.Milliseconds(), 10)
	return &partStore{q, queue.Spec{
		Name: rules.StateTopic(settings.Name, "parts"), Partitions: 1, Replication: settings.Topics.Replication,
		Settings:  map[string]string{"cleanup.policy": "delete"},
		Preferred: map[string]string{"retention.ms": life},
	}.WithRoom(protocol.MaxPartBytes, false)}, err
}

func (s *partStore) put(ctx context.Context, chunk []byte) (part protocol.Part, err error) {
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	if err = queue.Ensure(ctx, s, s.topic); err == nil {
		part.Offset, err = s.Append(ctx, s.topic.Name, chunk)
	}
	return part, s.Explain(err)
}

func (s *partStore) get(ctx context.Context, part protocol.Part) (chunk []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	topics, err := s.Partitions(ctx, catalog.Whole, s.topic.Name)
	if partitions := topics[s.topic.Name]; len(partitions) > 0 {
		err = partitions[0].Read(ctx, part.Offset, part.Offset+1, func(record *change.Record) { chunk = record.Value })
	}
	if err == nil && chunk == nil {
		err = fmt.Errorf("topic %s has no part at offset %d; send the parts again", s.topic.Name, part.Offset)
	}
	return chunk, s.Explain(err)
}
