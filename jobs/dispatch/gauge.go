package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/lag"
)

// Owns reports whether a mark is a dispatcher's.
func Owns(mark change.Mark) bool { return strings.HasPrefix(mark.Source, "kafka:") }

// Gauge implements lag.Source for a central topic.
type Gauge struct {
	Client *kgo.Client
}

// NewGauge makes no request. The caller must Close the gauge.
func NewGauge(cluster config.Kafka) (Gauge, error) {
	client, err := kafka.NewClient(cluster)
	return Gauge{client}, err
}

// Close ends the gauge's connections, and any request that is under way.
func (g Gauge) Close() { g.Client.Close() }

// Describe formats a position for people.
func (Gauge) Describe(encoded json.RawMessage) (string, error) {
	stored, err := decodePosition(encoded)
	return fmt.Sprintf("topic %s at offsets %v", stored.Topic, stored.Offsets), err
}

// None is no messages.
func (Gauge) None() lag.Backlog { return lag.Backlog{Messages: new(uint64)} }

// End returns a test for whether a position has reached the offsets at which the topic ends now.
func (g Gauge) End(ctx context.Context, encoded json.RawMessage) (func(json.RawMessage) bool, error) {
	_, topic, err := g.find(ctx, encoded)
	return func(encoded json.RawMessage) bool {
		stored, err := decodePosition(encoded)
		return err == nil && stored.identity == topic.identity && topic.after(stored) == 0
	}, err
}

// Backlog counts the offsets after the position, which include transactions' markers.
func (g Gauge) Backlog(ctx context.Context, encoded json.RawMessage) (lag.Backlog, error) {
	stored, topic, err := g.find(ctx, encoded)
	return lag.Backlog{Messages: new(topic.after(stored))}, err
}

// Age goes by the records' timestamps and our clock, since Kafka does not tell its own.
func (g Gauge) Age(ctx context.Context, encoded json.RawMessage) (age time.Duration, err error) {
	stored, topic, err := g.find(ctx, encoded)
	if err != nil {
		return 0, err
	}
	described, err := kafka.Describe(ctx, g.Client, topic.Topic)
	if err != nil {
		return 0, err
	}
	for partition, span := range topic.spans {
		log := kafka.Log{Client: g.Client, Topic: described[topic.Topic], Partition: int32(partition)}
		first, err := log.First(ctx, max(span.start, stored.next(partition)), span.stableEnd)
		if err != nil {
			return 0, err
		}
		if first != nil && first.Timestamp.Unix() > 0 {
			age = max(age, time.Since(first.Timestamp))
		}
	}
	return age, nil
}

func (g Gauge) find(ctx context.Context, encoded json.RawMessage) (position, central, error) {
	stored, err := decodePosition(encoded)
	if err != nil {
		return stored, central{}, err
	}
	topic, err := describe(ctx, g.Client, stored.Topic)
	if err == nil && (!topic.exists() || topic.identity != stored.identity) {
		err = fmt.Errorf("the topic %s that the position belongs to was deleted, or is in another cluster", stored.Topic)
	}
	return stored, topic, err
}

func (c central) after(stored position) (offsets uint64) {
	for partition, span := range c.spans {
		offsets += uint64(max(0, span.stableEnd-stored.next(partition)))
	}
	return offsets
}

// next is 0 for a partition that is newer than the position.
func (p position) next(partition int) int64 {
	if partition < len(p.Offsets) {
		return p.Offsets[partition]
	}
	return 0
}
