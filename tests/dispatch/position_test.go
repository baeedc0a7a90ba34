package dispatch_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/kafka"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestOnlyCommittedMessagesAreRead(t *testing.T) {
	c := newCentral(t, 1)
	c.connect(kgo.TransactionalID(c.topic))
	for n, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		assert.NoError(t, c.producer.BeginTransaction())
		c.send(order(n))
		assert.NoError(t, c.producer.EndTransaction(t.Context(), outcome))
	}
	dispatcher := c.Start("dispatch")
	c.expect(dispatcher, arrived(1))
	dispatcher.Stop()

	// Two messages and their markers have been read, so their expiry loses nothing.
	c.expire(4)
	c.connect()
	c.send(order(2))
	c.expect(c.Start("dispatch"), arrived(1), arrived(2))
}

func TestLatestCountsOnceAndNewPartitionsAreRead(t *testing.T) {
	c := newCentral(t, 1)
	c.Configure("dispatch: {start: latest}")
	grow := func(partitions int32) {
		grown, err := c.admin.UpdatePartitions(t.Context(), int(partitions), c.topic)
		assert.NoError(t, errors.Join(err, grown.Error()))
		_, err = kafka.AwaitWritable(t.Context(), c.producer, map[string]int32{c.topic: partitions})
		assert.NoError(t, err)
		c.connect()
		c.produce(&kgo.Record{Partition: partitions - 1, Value: []byte(order(int(partitions)))})
	}
	c.send(order(0))
	c.Start("dispatch").Kill()
	grow(2)
	dispatcher := c.Start("dispatch")
	c.expect(dispatcher, arrived(2))
	grow(3)
	c.expect(dispatcher, arrived(2), arrived(3))
}

func TestExpiredMessagesStopIt(t *testing.T) {
	c := newCentral(t, 1)
	c.Start("dispatch").Stop()
	c.send(order(0), order(1), order(2))
	c.expire(2)
	c.refuses(1, "partition 0", "from offset 0", "begins at 2", "dispatch.accept_lost_messages")

	c.Configure("dispatch: {accept_lost_messages: true}")
	c.expect(c.Start("dispatch"), arrived(2))
}

func TestAReplacedTopicStopsIt(t *testing.T) {
	c := newCentral(t, 1)
	c.send(order(0))
	dispatcher := c.Start("dispatch")
	c.expect(dispatcher, arrived(0))
	c.Kafka.DeleteTopics(t, c.topic)
	rig.WaitFor(t, "the deletion", func() bool { return len(c.Kafka.Topics(t, c.topic)) == 0 })
	c.Kafka.CreateTopic(c.T, c.topic, 1, nil)
	c.connect()
	c.send(order(1), order(2))
	if status := dispatcher.Wait(); status != 1 || !strings.Contains(dispatcher.Log(), "deleted and created again") {
		t.Fatalf("exit status %d", status)
	}

	c.Configure("dispatch: {accept_lost_messages: true}")
	c.expect(c.Start("dispatch"), arrived(0), arrived(1), arrived(2))
}

func TestAnotherSourceIsRefused(t *testing.T) {
	c := newCentral(t, 1)
	other := rig.Unique("other")
	c.Configure("dispatch: {topic: " + other + "}")
	c.refuses(1, other+" does not exist")

	c.Kafka.CreateTopic(c.T, other, 1, nil)
	c.Start("dispatch")
	c.Configure("dispatch: {topic: " + c.topic + "}")
	c.refuses(1, "different source", other)
}
