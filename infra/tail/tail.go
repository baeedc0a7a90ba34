// Package tail reads one table's changes back from its topic. It joins no
// consumer group and stores nothing.
package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"binrelay/infra/explain"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/wait"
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
	// Since, unless zero, begins with what was written to the topic since then.
	Since time.Time
	// Last begins with that many earlier changes.
	Last int
	// Count, unless zero, ends after that many.
	Count int
	// Follow waits for new changes.
	Follow bool
	// Ready is called once the start is fixed, and Retrying at each new transient fault.
	Ready    func()
	Retrying func(error)
}

// Tail is a table's topic.
type Tail struct {
	Table change.TableName
	Topic string

	queue queue.Queue
	feed  *feed.Feed
	// shared says that other tables are pinned to the topic.
	shared bool
}

// Open finds the table's topic by its pin. The caller must Close the tail.
func Open(ctx context.Context, pipeline config.Pipeline, typed string) (*Tail, error) {
	_, pins, err := queues.ReadCatalog(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	names := explain.Pinned(pins)
	i := slices.IndexFunc(names, func(name change.TableName) bool {
		return name.Label() == typed || name.Branch != "" && pins[name].Topic == typed
	})
	if i < 0 {
		return nil, fmt.Errorf("pipeline %s has %w for %q%s", pipeline.Name, ErrNoTopic, typed, whyNot(pins, typed))
	}
	if routing := pins[names[i].Whole()].Routing; routing != nil && routing.Outbox != nil {
		return nil, fmt.Errorf("%w has the changes of table %q, which is an outbox; read its events with any consumer", ErrNoTopic, names[i])
	} else if routing != nil && names[i].Branch == "" {
		return nil, fmt.Errorf("%w has all of table %q, which is routed by the column %q; name one of its topics instead: %s",
			ErrNoTopic, names[i], routing.Column, cmp.Or(strings.Join(pins.TopicsOf(names[i]), ", "), "it has none yet"))
	}
	t := &Tail{Table: names[i].Whole(), Topic: pins[names[i]].Topic, feed: feed.New(pipeline.Name, pipeline.Messages)}
	t.feed.Timeout, t.feed.ReadsForeign = requestLimit, true
	t.shared = slices.ContainsFunc(names, func(other change.TableName) bool { return other.Whole() != t.Table && pins[other].Topic == t.Topic })
	t.queue, err = queues.Open(pipeline)
	return t, err
}

func whyNot(pins change.Pins, typed string) string {
	for name := range pins {
		if name.Label() == typed {
			return ": it was retired, and comes back with the table's next change"
		}
	}
	if len(pins) == 0 {
		return ", nor for any table; start it with binrelay run"
	}
	return " (binrelay explain says whether it is captured)" + explain.Suggest(typed, explain.Pinned(pins))
}

// Close ends the connections.
func (t *Tail) Close() { t.queue.Close() }

var errCounted = errors.New("the count is reached")

// Read visits committed changes. What is in the topic at one moment comes in the order of binrelay.seq.
func (t *Tail) Read(ctx context.Context, options Options, visit func(Change) error) error {
	var count int
	var visitErr error
	counting := func(changes []Change) error {
		for i := 0; i < len(changes) && visitErr == nil; i++ {
			visitErr = visit(changes[i])
			count++
			if visitErr == nil && count == options.Count {
				visitErr = errCounted
			}
		}
		return visitErr
	}
	at, err := t.begin(ctx, options)
	if err != nil {
		return t.queue.Explain(err)
	}
	options.Ready()
	for told := ""; ; {
		err := t.queue.Explain(at.advance(ctx, counting))
		switch {
		case errors.Is(visitErr, errCounted):
			return nil
		case visitErr != nil, !options.Follow, ctx.Err() != nil, fault.IsPermanent(err):
			return err
		case err != nil && err.Error() != told:
			told = err.Error()
			options.Retrying(err)
		}
		if !wait.For(ctx, pollPause) {
			return ctx.Err()
		}
	}
}
