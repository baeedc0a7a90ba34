// Package tail reads one table's changes back from its topic. It joins no
// consumer group and stores nothing.
package tail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/infra/explain"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/kafka"
)

const (
	pollPause = 200 * time.Millisecond
	// requestLimit bounds each request, so that a broker that has died is given up.
	requestLimit = 20 * time.Second
)

// ErrNoTopic says that the pipeline has no topic for what was typed.
var ErrNoTopic = errors.New("no topic")

// Options choose the changes. The zero value is none.
type Options struct {
	// Since, unless zero, begins with what was written to Kafka since then.
	Since time.Time
	// Last begins with that many earlier changes.
	Last int
	// Count, unless zero, ends after that many.
	Count int
	// Follow waits for new changes.
	Follow bool
	// Ready is called once the start is fixed, and Retrying at each new passing fault.
	Ready    func()
	Retrying func(error)
}

// Tail is a table's topic.
type Tail struct {
	Table change.TableName
	Topic string

	pipeline string
	cluster  config.Kafka
	client   *kgo.Client
	reader   *format.Reader
	// shared says that other tables are pinned to the topic.
	shared bool
}

// Open finds the table's topic by its pin. The caller must Close the tail.
func Open(ctx context.Context, pipeline config.Pipeline, typed string) (*Tail, error) {
	pins, err := catalog.ReadPins(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	names := explain.Pinned(pins)
	i := slices.IndexFunc(names, func(name change.TableName) bool { return name.String() == typed })
	if i < 0 {
		return nil, fmt.Errorf("pipeline %s has %w for %q%s", pipeline.Name, ErrNoTopic, typed, whyNot(pins, typed))
	}
	t := &Tail{Table: names[i], Topic: pins[names[i]].Topic, pipeline: pipeline.Name, cluster: pipeline.Kafka, reader: format.NewReader(pipeline.Messages)}
	t.shared = slices.ContainsFunc(names, func(other change.TableName) bool { return other != t.Table && pins[other].Topic == t.Topic })
	t.client, err = kafka.NewClient(pipeline.Kafka)
	return t, err
}

func whyNot(pins change.Pins, typed string) string {
	for name := range pins {
		if name.String() == typed {
			return ": it was retired, and comes back with the table's next change"
		}
	}
	if len(pins) == 0 {
		return ", nor for any table; start it with binrelay run"
	}
	return " (binrelay explain says whether it is captured)" + explain.Suggest(typed, explain.Pinned(pins))
}

// Close ends the connections.
func (t *Tail) Close() { t.client.Close() }

var errCounted = errors.New("the count is reached")

// Read visits committed changes. What is in the topic at one moment comes in the order of binrelay.seq.
func (t *Tail) Read(ctx context.Context, options Options, visit func(Change) error) error {
	var count int
	var visitErr error
	counting := func(c Change) error {
		if visitErr = visit(c); visitErr == nil {
			if count++; count == options.Count {
				visitErr = errCounted
			}
		}
		return visitErr
	}
	at, err := t.begin(ctx, options)
	if err != nil {
		return kafka.Explain(t.cluster, err)
	}
	options.Ready()
	for told := ""; ; {
		err := kafka.Explain(t.cluster, at.advance(ctx, counting))
		switch {
		case errors.Is(visitErr, errCounted):
			return nil
		case visitErr != nil, !options.Follow, ctx.Err() != nil, fault.IsPermanent(err):
			return err
		case err != nil && err.Error() != told:
			told = err.Error()
			options.Retrying(err)
		}
		select {
		case <-time.After(pollPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
