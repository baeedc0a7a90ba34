package route

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
)

// prepareCluster checks and creates what a producer needs, and returns the catalog
// topic's id. It adds to limits what the state topics and the dead-letter topic take at once.
func (h *Handler) prepareCluster(ctx context.Context, limits map[string]int32) (string, error) {
	if h.pipeline.Kafka.Delivery == config.ExactlyOnce {
		if err := h.checkTransactionLog(ctx); err != nil {
			return "", err
		}
	}
	if name := h.pipeline.Messages.DeadLetterTopic; name != "" {
		if err := h.prepareDeadLetters(ctx, name, limits); err != nil {
			return "", fmt.Errorf("messages.dead_letter_topic: %w", err)
		}
	}
	id, err := h.store.Prepare(ctx)
	if err != nil {
		return "", err
	}
	return id, h.readLimits(ctx, h.store.Topics(), limits)
}

// readLimits finds how much each topic takes at once. One that was made by hand may take far less than ours.
func (h *Handler) readLimits(ctx context.Context, topics []string, limits map[string]int32) error {
	settings, err := kafka.Settings(ctx, h.reader, topics, "max.message.bytes", "segment.bytes")
	for topic, values := range settings {
		limit := maxRecordBatchBytes
		for _, name := range []string{"max.message.bytes", "segment.bytes"} {
			if value, err := strconv.Atoi(values[name]); err == nil {
				limit = min(limit, value)
			}
		}
		limits[topic] = int32(limit)
	}
	return err
}

// isWell tells a slow write from an outage: every partition that the batch could reach has all its replicas, and answers at once.
func (h *Handler) isWell(ctx context.Context, batch *change.Batch) bool {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	names := h.store.Topics()
	for _, table := range batch.Tables {
		names = append(names, table.Placement.Topic)
	}
	names = append(names, h.pipeline.Messages.DeadLetterTopic)
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	extents, err := kafka.Extents(ctx, h.reader, names...)
	return err == nil && !slices.ContainsFunc(extents, func(extent kafka.Extent) bool {
		partition := extent.Topic.Partitions[extent.Partition]
		return len(partition.ISR) < len(partition.Replicas)
	})
}

// checkTransactionLog finds a cluster that can never create its transaction
// log. Such a cluster does not say so: it answers "try again" for ever.
func (h *Handler) checkTransactionLog(ctx context.Context) error {
	const setting = "transaction.state.log.replication.factor"
	// A client without the rights to look may still be allowed transactions.
	if log, err := kafka.Describe(ctx, h.reader, "__transaction_state"); err != nil || len(log) > 0 {
		return ctx.Err()
	}
	admin := kadm.NewClient(h.reader)
	brokers, err := admin.ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return ctx.Err()
	}
	described, _ := admin.DescribeBrokerConfigs(ctx, brokers[0].NodeID)
	for _, broker := range described {
		for _, entry := range broker.Configs {
			if replicas, _ := strconv.Atoi(entry.MaybeValue()); entry.Key == setting && replicas > len(brokers) {
				return fault.Permanentf("Kafka cannot create its transaction log: %s is %d, but the cluster has only %d of those brokers; "+
					"lower it (and transaction.state.log.min.isr) on the brokers, add brokers, or set kafka.delivery: at-least-once",
					setting, replicas, len(brokers))
			}
		}
	}
	return nil
}

// prepareDeadLetters creates the dead-letter topic if it is missing, and adds it to limits.
func (h *Handler) prepareDeadLetters(ctx context.Context, name string, limits map[string]int32) error {
	existing, err := kafka.Describe(ctx, h.reader, name)
	if err == nil && len(existing) == 0 {
		spec := kafka.Spec{Name: name, Partitions: 1, Replication: h.pipeline.Topics.Replication, Settings: map[string]string{
			"max.message.bytes": strconv.Itoa(int(h.pipeline.Messages.MaxBytes) + kafka.BatchOverhead),
		}}
		if _, err = kafka.Create(ctx, h.reader, []kafka.Spec{spec}); err == nil {
			_, err = kafka.AwaitWritable(ctx, h.reader, map[string]int32{name: 1})
		}
	}
	if err != nil {
		return err
	}
	return h.readLimits(ctx, []string{name}, limits)
}
