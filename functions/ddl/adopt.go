package ddl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/kafka"
)

const (
	// searchedOffsets is the longest partition that is read whole, to prove that it holds no sequence number.
	searchedOffsets = 2000
	// searchTime is how long one call begins to read further partitions. The clock answers for the rest.
	searchTime = 10 * time.Second
)

// adopted returns the plan's topics that are new to the pipeline, but were there before.
func (p *plan) adopted(existing kadm.TopicDetails, created []string) kadm.TopicDetails {
	topics := kadm.TopicDetails{}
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
func (h *Handler) adopt(ctx context.Context, p *plan, topics kadm.TopicDetails) error {
	if len(topics) == 0 {
		return nil
	}
	until := time.Now().Add(searchTime)
	floors, err := inspect(ctx, h.client, topics, func(ctx context.Context, partitions []kafka.Extent) (uint64, error) {
		return floorOf(ctx, partitions, until)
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
func (h *Handler) shareCounts(ctx context.Context, p *plan, topics kadm.TopicDetails) error {
	if len(topics) == 0 {
		return nil
	}
	neighbours, doubt := h.store.Neighbours(ctx, p.cluster)
	if doubt != nil && !fault.IsPermanent(doubt) {
		return fmt.Errorf("adopt topic %s: %w", topics.Names()[0], doubt)
	}
	counts := map[string]int32{}
	for _, pipeline := range slices.Sorted(maps.Keys(neighbours)) {
		for _, pin := range neighbours[pipeline].Pins {
			if counts[pin.Topic] == 0 && int(pin.Partitions) <= len(topics[pin.Topic].Partitions) {
				counts[pin.Topic] = pin.Partitions
			}
		}
	}
	for _, name := range topics.Names() {
		need := p.topics[name]
		need.shared = counts[name]
		p.topics[name] = need
		if doubt != nil && need.shared == 0 && need.floor > 0 && len(topics[name].Partitions) > 1 {
			p.warnings = append(p.warnings, fmt.Sprintf("topic %s has messages, and its keys move if another pipeline uses fewer of its partitions; %v", name, doubt))
		}
	}
	return nil
}

// floorOf returns a number that no binrelay.seq on the topic has reached, or 0 if the topic never had one.
//
// The last messages alone prove nothing: pipelines that share the topic number
// apart, and retention may have deleted what a consumer still remembers. The
// clock in microseconds is above them all, since no pipeline keeps up a million
// changes a second, and it needs no right to read. It stays below 2^53.
func floorOf(ctx context.Context, partitions []kafka.Extent, until time.Time) (uint64, error) {
	var highest uint64
	see := func(record *kgo.Record) {
		for _, header := range record.Headers {
			if header.Key == format.SeqHeader {
				if seq, err := strconv.ParseUint(string(header.Value), 10, 62); err == nil {
					highest = max(highest, seq)
				}
			}
		}
	}
	doubtful := false
	for _, log := range partitions {
		if time.Now().After(until) {
			doubtful = doubtful || log.End > 0
			continue
		}
		last, err := log.Last(ctx, log.Start, log.End)
		switch {
		case last == nil:
		case !isForeign(last):
			see(last)
		case log.End-log.Start > searchedOffsets:
			doubtful = true
		default:
			err = log.Read(ctx, log.Start, log.End, see)
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.OffsetOutOfRange) || log.Start > 0 {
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
