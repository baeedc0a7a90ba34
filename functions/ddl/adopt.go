package ddl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
)

const (
	// searchedOffsets is the longest partition that is read whole, to prove that it holds no sequence number.
	searchedOffsets = 2000
	// searchTime is how long one call begins to read further partitions. The clock answers for the rest.
	searchTime = 10 * time.Second
)

// adopted returns the plan's topics that are new to the pipeline, but were there before.
func (p *plan) adopted(existing queue.Topics, created []string) queue.Topics {
	topics := queue.Topics{}
	for name, need := range p.topics {
		if need.pinned.Topic == "" && existing.Has(name) {
			topics[name] = existing[name]
		}
	}
	for _, name := range created {
		delete(topics, name)
	}
	return topics
}

// adopt continues what other pipelines have begun on the topics: their partition counts, and their sequence numbers.
func (h *Handler) adopt(ctx context.Context, p *plan, topics queue.Topics) error {
	if len(topics) == 0 {
		return nil
	}
	until := time.Now().Add(searchTime)
	floors, err := inspect(ctx, h.queue, topics, func(ctx context.Context, partitions []queue.Partition) (uint64, error) {
		// A topic that looks as the lost pin left it gets the same placement again, so repeats can keep their numbers.
		if topic := partitions[0].Topic; p.order.Replays && topic.Partitions == p.topics[topic.Name].rule.Partitions {
			return floorOf(ctx, partitions, until, h.name)
		}
		return floorOf(ctx, partitions, until, "")
	})
	if err != nil {
		return err
	}
	for name, floor := range floors {
		need := p.topics[name]
		need.floor = floor
		p.topics[name] = need
	}
	return h.shareCounts(ctx, p, topics)
}

// shareCounts takes over the counts that other pipelines have pinned, so that a key has one partition whoever writes it.
func (h *Handler) shareCounts(ctx context.Context, p *plan, topics queue.Topics) error {
	if len(topics) == 0 {
		return nil
	}
	neighbours, doubt := h.state.Neighbours(ctx, p.cluster)
	if doubt != nil && !fault.IsPermanent(doubt) {
		return fmt.Errorf("adopt topic %s: %w", topics.Names()[0], doubt)
	}
	counts := map[string]int32{}
	for _, pipeline := range slices.Sorted(maps.Keys(neighbours)) {
		for _, pin := range neighbours[pipeline].Pins {
			if counts[pin.Topic] == 0 && pin.Partitions <= topics[pin.Topic].Partitions {
				counts[pin.Topic] = pin.Partitions
			}
		}
	}
	for _, name := range topics.Names() {
		need := p.topics[name]
		need.shared = counts[name]
		p.topics[name] = need
		if doubt != nil && need.shared == 0 && need.floor > 0 && topics[name].Partitions > 1 {
			p.warnings = append(p.warnings, fmt.Sprintf("topic %s has messages, and its keys move if another pipeline uses fewer of its partitions; %v", name, doubt))
		}
	}
	return nil
}

// floorOf returns a number that no binrelay.seq on the topic has reached, or 0 if the topic never had one.
// The messages of the ignored pipeline, if one is named, do not count.
//
// The last messages alone prove nothing: pipelines that share the topic number
// apart, and retention may have deleted what a consumer still remembers. The
// clock in microseconds is above them all, since no pipeline keeps up a million
// changes a second, and it needs no right to read. It stays below 2^53.
func floorOf(ctx context.Context, partitions []queue.Partition, until time.Time, ignored string) (uint64, error) {
	var highest uint64
	see := func(record *change.Record) {
		if seq, numbered := record.Seq(); numbered && seq < 1<<62 && (ignored == "" || record.Pipeline() != ignored) {
			highest = max(highest, seq)
		}
	}
	doubtful := false
	for _, log := range partitions {
		if time.Now().After(until) {
			doubtful = doubtful || log.End > 0
			continue
		}
		last, err := log.Last(ctx)
		switch {
		case last == nil:
		case !last.IsForeign():
			see(last)
		case log.End-log.Start > searchedOffsets:
			doubtful = true
		default:
			err = log.Read(ctx, log.Start, log.End, see)
		}
		if errors.Is(err, queue.ErrDenied) || errors.Is(err, queue.ErrTrimmed) || log.Start > 0 {
			doubtful = true
		} else if err != nil {
			return 0, err
		}
	}
	if highest == 0 && !doubtful {
		return 0, nil
	}
	return max(highest, uint64(time.Now().UnixMicro())), nil
}

// checkBrokers lets no new topic be pinned while one of the pipeline's brokers is away. The topic may have
// queues there under a pin that a rolled-back Redis has lost, and a pin without them would move its keys.
func (p *plan) checkBrokers(existing queue.Topics) error {
	if !p.addsTopic() {
		return nil
	}
	for _, pin := range p.order.Pins {
		if away := existing[pin.Topic].Away; away != "" && pin.Gone == nil {
			return fmt.Errorf("broker %s is away; start it, since a new table's topic may have queues there", away)
		}
	}
	return nil
}
