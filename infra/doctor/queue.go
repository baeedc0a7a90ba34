package doctor

import (
	"context"
	"errors"
	"strings"
	"time"

	"binrelay/functions/ddl"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/queue/queues"
	"binrelay/shared/rules"
)

// queueCheck gives a check of the queue its full name, such as kafka.topics.
func queueCheck(pipeline config.Pipeline, check string) string {
	return strings.ToLower(pipeline.QueueName()) + "." + check
}

// cluster makes the checks that are the same on every queue.
type cluster struct {
	*report
	pipeline config.Pipeline
	queue    queue.Queue
	existing queue.Topics
	// written has the tables' topics.
	written map[string]queue.Spec
	layout  layout
}

// describer returns the captured tables as they are sent under a catalog. It waits for MySQL.
type describer func(change.Entries) []change.Table

// checkQueue calls describe as late as it can. It returns nil, without that call, if the queue does not answer.
func (r *report) checkQueue(ctx context.Context, pipeline config.Pipeline, timeout time.Duration, describe describer) *layout {
	q, err := queues.Open(pipeline)
	if err != nil {
		r.Fail(queueCheck(pipeline, "connection"), err)
		return nil
	}
	defer q.Close()
	c := &cluster{report: r, pipeline: pipeline, queue: q, written: map[string]queue.Spec{}}
	answers := q.Check(ctx, &r.Report, timeout, func(clusterID string, existing queue.Topics) queue.Needs {
		c.layout.clusterID, c.existing = clusterID, existing
		c.checkTopics(ctx, describe)
		return queue.Needs{Written: c.written, Creates: pipeline.Topics.Create == rules.CreateByAdmin, Read: pipeline.Dispatch.Topic}
	})
	if !answers {
		return nil
	}
	c.readLayout(ctx)
	return &c.layout
}

// checkTopics fills in the topics that the pipeline writes, and the layout's pins.
func (c *cluster) checkTopics(ctx context.Context, describe describer) {
	check := queueCheck(c.pipeline, "topics")
	entries, err := c.queue.State(c.pipeline.Name).Entries(ctx, catalog.Settled)
	var pins change.Pins
	if err == nil {
		pins, err = catalog.Pins.All(entries)
	}
	tables := change.WithoutRetired(change.WithBranches(describe(entries), pins), pins)
	for i, table := range tables {
		// The ddl handler would report only the first table whose key stops the relay.
		if err := c.pipeline.Topics.Check(pins, table); err != nil {
			c.Fail(check, err)
			tables[i].Definition = nil
		}
	}
	c.layout.pins = change.Pins{}
	var provision change.Provision
	if err == nil {
		provision, err = ddl.Preview(ctx, c.pipeline, change.Order{Tables: tables, Pins: pins})
	}
	for i, table := range tables {
		rule := c.pipeline.Topics.For(table.Name)
		if err == nil && provision.Placements[i].Topic == "" || err != nil && table.Name.Branch == "" && rule.Routes() {
			continue // only its branches have topics
		}
		spec := ddl.SpecOf(rule.TopicNames(table.Name).Plain, rule, c.pipeline.Messages)
		if err == nil {
			spec.Name, c.layout.pins[table.Name] = provision.Placements[i].Topic, provision.Placements[i].Pin
		}
		c.written[spec.Name] = spec
		if c.pipeline.Messages.Tombstones && table.Definition != nil && len(table.Definition.Sent().PrimaryKey) == 0 {
			c.layout.unerasable = append(c.layout.unerasable, table.Name)
		}
	}
	for name, pin := range pins {
		if !pin.Retired && len(tables) == 0 && c.existing.Has(pin.Topic) {
			c.written[pin.Topic], c.layout.pins[name] = queue.Spec{Name: pin.Topic}, pin
		}
	}
	if err = c.queue.Explain(err); errors.Is(err, queue.ErrDenied) {
		c.Skip(check, "the user lacks rights")
	} else {
		c.Fail(check, err)
	}
	c.About(check, checkup.Problem, provision.Lost, "somebody has deleted %s, with the messages",
		"start the relay, which restores the topic, and run binrelay snapshot for its tables")
	c.Pass(check, "a start would create %d table topics", len(provision.Created))
}
