package ddl

import (
	"context"
	"errors"
	"maps"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

// legacy names the topics on which the previous program's placement holds.
type legacy map[string]bool

// findLegacy looks at the topics to which the previous program would have sent the order's unpinned tables.
func (h *Handler) findLegacy(ctx context.Context, topics rules.Topics, order change.Order, existing queue.Topics) (legacy, error) {
	if order.ByRules || topics.Previous.Hash == "" {
		return nil, nil
	}
	found := legacy{}
	for _, pin := range order.Pins {
		found[pin.Topic] = found[pin.Topic] || pin.Inherited
	}
	unknown := queue.Topics{}
	for _, table := range order.Tables {
		if _, pinned := order.Pins[table.Name]; pinned {
			continue
		}
		for _, rule := range topics.Former(table.Name) {
			if _, known := found[rule.Topic]; !known && existing.Has(rule.Topic) {
				unknown[rule.Topic] = existing[rule.Topic]
			}
		}
	}
	probed, err := inspect(ctx, h.queue, unknown, holdsForeign)
	maps.Copy(found, probed)
	return found, err
}

// holdsForeign reads messages, since offsets alone may be those of a batch of ours that was aborted.
// It reads both ends, since another pipeline that shares the topic may have taken over before this one.
func holdsForeign(ctx context.Context, partitions []queue.Partition) (bool, error) {
	for _, log := range partitions {
		record, err := log.Last(ctx)
		if err == nil && record != nil && !record.IsForeign() {
			record, err = log.First(ctx)
		}
		switch {
		// An account that took over Canal's may only write.
		case errors.Is(err, queue.ErrDenied), record != nil && record.IsForeign():
			return true, nil
		case err != nil:
			return false, err
		}
	}
	return false, nil
}

// ruleFor returns the rule by which the previous program filled the table's topic, if it did.
func (l legacy) ruleFor(topics rules.Topics, table change.Table) (rules.Rule, bool) {
	for _, rule := range topics.Former(table.Name) {
		// A new table has no history that could draw it away from its own topic.
		if l[rule.Topic] && (!table.Fresh || rule.Topic == topics.For(table.Name).TopicNames(table.Name).Plain) {
			return rule, true
		}
	}
	return rules.Rule{}, false
}

// checkInherited refuses a count that the topic cannot have served. On one partition every count places alike.
func checkInherited(rule rules.Rule, topic queue.Topic) error {
	if size := topic.Partitions; size > 1 && size < rule.Partitions && !rule.Wraps() {
		return fault.Permanentf("topic %s has messages in %d partitions, but the configuration says that they were spread over %d, so keys could move; "+
			"correct canal.mq.partitionsNum or topics.previous.partitions, or add the partitions", topic.Name, size, rule.Partitions)
	}
	return nil
}
