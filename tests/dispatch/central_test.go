// Package dispatch_test runs `binrelay dispatch` against a real Kafka and Redis.
package dispatch_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

// central is a central topic, and a pipeline that reads it.
type central struct {
	*fixture.Pipeline

	topic    string
	admin    *kadm.Client
	producer *kgo.Client
}

func newCentral(t *testing.T, partitions int32) *central {
	t.Helper()
	t.Parallel()
	c := &central{Pipeline: fixture.WithoutMySQL(t), topic: rig.Unique("central")}
	c.admin = c.Kafka.Admin(t)
	c.Configure("dispatch: {topic: " + c.topic + "}")
	c.Kafka.CreateTopic(c.T, c.topic, partitions, nil)
	c.connect()
	return c
}

// connect starts a producer that knows the topic as it is now.
func (c *central) connect(options ...kgo.Opt) {
	c.producer = c.Kafka.Client(c.T, append(options, kgo.DefaultProduceTopic(c.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
}

func (c *central) produce(records ...*kgo.Record) {
	c.T.Helper()
	assert.NoError(c.T, c.producer.ProduceSync(c.T.Context(), records...).FirstErr())
}

// send writes values without keys to partition 0.
func (c *central) send(values ...string) {
	c.T.Helper()
	for _, value := range values {
		c.produce(kgo.StringRecord(value))
	}
}

// expire deletes partition 0 up to an offset, as retention would.
func (c *central) expire(before int64) {
	c.T.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(c.topic, 0, before, -1)
	deleted, err := c.admin.DeleteRecords(c.T.Context(), offsets)
	assert.NoError(c.T, errors.Join(err, deleted.Error()))
}

// await returns the messages of the pipeline's topics, once there are count of them.
func (c *central) await(dispatcher *rig.Process, count int) (records []rig.Record) {
	c.T.Helper()
	assert.NoError(c.T, dispatcher.Await(90*time.Second, func() error {
		if records = c.Records(); len(records) < count {
			return fmt.Errorf("%d of %d messages have arrived", len(records), count)
		}
		return nil
	}))
	if len(records) > count {
		c.T.Fatalf("%d messages arrived, want %d:\n%s", len(records), count, c.show(records))
	}
	return records
}

// expect awaits exactly these lines of show.
func (c *central) expect(dispatcher *rig.Process, lines ...string) []rig.Record {
	c.T.Helper()
	records := c.await(dispatcher, len(lines))
	if got, want := c.show(records), strings.Join(lines, "\n"); got != want {
		c.T.Fatalf("the topics hold\n%s\nwant\n%s", got, want)
	}
	return records
}

func (c *central) show(records []rig.Record) string {
	var lines []string
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%s[%d] %.300s", strings.TrimPrefix(r.Topic, c.Prefix), r.Partition, r.Value))
	}
	return strings.Join(lines, "\n")
}

// refuses runs a dispatcher that must stop with this status and these words.
func (c *central) refuses(status int, words ...string) {
	c.T.Helper()
	assert.Contains(c.T, c.WantExit(status, "dispatch").Stderr, words...)
}

// insert is Canal's message for rows of shop.orders. Of 3 partitions, the key 1 goes to 2 and the key 3 to 0.
func insert(rows ...string) string {
	return `{"data":[` + strings.Join(rows, ",") + `],"database":"shop","isDdl":false,"old":null,"pkNames":["id"],"table":"orders","type":"INSERT"}`
}

// order is the nth change to the row with id 1, and arrived is how show prints it.
func order(n int) string   { return insert(fmt.Sprintf(`{"id":"1","n":"%d"}`, n)) }
func arrived(n int) string { return "shop.orders[2] " + order(n) }
