package kafkaqueue

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
)

// prepareCluster checks and creates what a producer needs. It returns the catalog topic's id, and what the
// state topics and the dead-letter topic take at once: one that was made by hand may take far less than ours.
func (s *sink) prepareCluster(ctx context.Context) (catalogID string, limits map[string]int, err error) {
	if s.cluster.Delivery == config.ExactlyOnce {
		if err := s.checkTransactionLog(ctx); err != nil {
			return "", nil, err
		}
	}
	deadLetters, err := s.prepareDeadLetters(ctx, s.settings.DeadLetterTopic)
	if err != nil {
		return "", nil, fmt.Errorf("messages.dead_letter_topic: %w", err)
	}
	if catalogID, err = s.store.Prepare(ctx); err != nil {
		return "", nil, err
	}
	if limits, err = s.Limits(ctx, s.store.Topics()); err == nil {
		maps.Copy(limits, deadLetters)
	}
	return catalogID, limits, err
}

// prepareDeadLetters creates the dead-letter topic if it is named and missing, and returns its limit.
func (s *sink) prepareDeadLetters(ctx context.Context, name string) (map[string]int, error) {
	if name == "" {
		return nil, nil
	}
	spec := queue.Spec{Name: name, Partitions: 1, Replication: s.settings.Replication, Settings: map[string]string{
		"max.message.bytes": strconv.Itoa(s.settings.MaxBytes + change.RecordOverhead),
	}}
	if err := queue.Ensure(ctx, s, spec); err != nil {
		return nil, err
	}
	return s.Limits(ctx, []string{name})
}
