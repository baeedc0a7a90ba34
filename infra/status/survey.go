package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/jobs/audit"
	"binrelay/jobs/snapshot"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/lag"
)

// Topic is a topic that tables are pinned to.
type Topic struct {
	Name   string   `json:"name"`
	Tables []string `json:"tables"`
	// Offsets counts what each partition holds: messages, and the markers of
	// their transactions. It is nil if the topic is missing or a partition does not answer.
	Offsets []int64 `json:"offsets"`
}

// Total adds up the partitions.
func (t Topic) Total() (total int64) {
	for _, count := range t.Offsets {
		total += count
	}
	return total
}

// Report measures the lag and asks the servers, all at once. It changes nothing,
// and gives what it can whichever server is down.
func (o *Observer) Report(ctx context.Context, withTopics bool) Report {
	return o.report(ctx, o.pipeline.Audit, withTopics, func() reading { return o.measure(ctx, new(lag.Meter)) })
}

func (o *Observer) report(ctx context.Context, settings config.Audit, withTopics bool, measure func() reading) Report {
	ctx, cancel := context.WithTimeout(ctx, serverWait)
	defer cancel()
	r := Report{Pipeline: o.pipeline.Name, State: NotVisible}
	var redisErr, kafkaErr error
	var asking sync.WaitGroup
	asking.Go(func() { redisErr = o.askRedis(ctx, &r) })
	asking.Go(func() { kafkaErr = kafka.Explain(o.pipeline.Kafka, o.askKafka(ctx, &r, settings, withTopics)) })
	measured := measure()
	asking.Wait()
	r.Position, r.Lag = measured.position, &measured.lag
	if measured.err != nil {
		r.Lag, r.LagError = nil, measured.err.Error()
	}
	if r.State == Stopped && errors.Is(measured.err, errNeverRun) {
		r.State = NeverRun
	}
	for _, err := range []error{redisErr, kafkaErr} {
		if err != nil {
			r.Problems = append(r.Problems, err.Error())
		}
	}
	return r
}

func (o *Observer) askRedis(ctx context.Context, r *Report) error {
	roll, err := o.roster.read(ctx)
	if err != nil {
		return err
	}
	r.seat(roll)
	outcome, err := audit.LastOutcome(ctx, o.redis, o.pipeline.Name)
	if err == nil {
		r.Audit = &outcome
	}
	return err
}

func (o *Observer) askKafka(ctx context.Context, r *Report, settings config.Audit, withTopics bool) error {
	entries, err := o.store.Entries(ctx, catalog.Settled)
	if err != nil {
		return fmt.Errorf("read the catalog: %w", err)
	}
	if r.Snapshots, err = snapshot.List(entries); err != nil {
		return err
	}
	existing, err := kafka.Describe(ctx, o.kafka)
	if err != nil {
		return err
	}
	if r.Repairs, err = audit.PendingRepairs(entries, existing, settings); err != nil || !withTopics {
		return err
	}
	r.Topics, err = o.spread(ctx, entries, existing)
	return err
}

// spread lists the topics, fullest first, in a number of requests that does not grow with them.
func (o *Observer) spread(ctx context.Context, entries change.Entries, existing kadm.TopicDetails) ([]Topic, error) {
	pins, err := catalog.Pins.All(entries)
	if err != nil {
		return nil, err
	}
	tables := map[string][]string{}
	for _, name := range slices.SortedFunc(maps.Keys(pins), change.TableName.Compare) {
		if pin := pins[name]; !pin.Retired {
			tables[pin.Topic] = append(tables[pin.Topic], name.String())
		}
	}
	var starts, ends kadm.ListedOffsets
	if names := slices.DeleteFunc(existing.Names(), func(name string) bool { return tables[name] == nil }); len(names) > 0 {
		// An error may be one broker's alone. Its partitions are then missing from the lists.
		admin := kadm.NewClient(o.kafka)
		starts, _ = admin.ListStartOffsets(ctx, names...)
		ends, _ = admin.ListEndOffsets(ctx, names...)
	}
	var topics []Topic
	for name, own := range tables {
		topics = append(topics, Topic{name, own, offsets(existing[name], starts, ends)})
	}
	slices.SortFunc(topics, func(a, b Topic) int { return cmp.Or(cmp.Compare(b.Total(), a.Total()), cmp.Compare(a.Name, b.Name)) })
	return topics, nil
}

func offsets(topic kadm.TopicDetail, starts, ends kadm.ListedOffsets) (counts []int64) {
	for partition := range int32(len(topic.Partitions)) {
		start, hasStart := starts.Lookup(topic.Topic, partition)
		end, hasEnd := ends.Lookup(topic.Topic, partition)
		if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
			return nil
		}
		counts = append(counts, end.Offset-start.Offset)
	}
	return counts
}
