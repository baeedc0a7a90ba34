// Package kafkaqueue is Kafka as a queue.Queue. It keeps a pipeline's mark and catalog
// in two compacted topics, and writes them in one transaction with the batch's messages.
package kafkaqueue

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"context"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
	"binrelay/shared/queue"
)

// connection implements queue.Queue. Its client never produces.
type connection struct {
	cluster  config.Kafka
	settings queue.Settings
	client   *kgo.Client
}

// Open makes no request.
func Open(cluster config.Kafka, settings queue.Settings) (queue.Queue, error) {
	client, err := kafka.NewClient(cluster)
	if err != nil {
		return nil, err
	}
	return &connection{cluster, settings, client}, nil
}

func (c *connection) State(pipeline string) queue.State { return catalog.NewStore(c.client, pipeline) }

func (c *connection) Pinned(change.Pins) queue.Queue { return c }

func (c *connection) NewSink() queue.Sink {
	return &sink{connection: c, store: catalog.NewStore(c.client, c.settings.Pipeline)}
}

func (c *connection) Explain(err error) error { return classify(kafka.Explain(c.cluster, err)) }

func (c *connection) Ping(ctx context.Context) error { return c.client.Ping(ctx) }

func (c *connection) Close() { c.client.Close() }
