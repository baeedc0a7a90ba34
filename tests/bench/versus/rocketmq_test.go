package versus_test

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"binrelay/shared/rocketmq"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// toRocketMQ gives each run of binrelay a namespace, or it would search the other runs' messages for its own.
// Canal has none, since in a namespace its release 1.1.7 sends no batches.
type toRocketMQ struct {
	rocket *rig.RocketMQ
	// starts has the offset at which each queue's next run begins.
	starts map[rocketmq.Queue]int64
}

// readAtOnce is the most messages that the check of a run asks for.
const readAtOnce = 2000

// startRocketMQ starts one broker with the collector and the file sizes that RocketMQ ships with.
func startRocketMQ(b *testing.B) *toRocketMQ {
	b.Helper()
	syscall.Sync() // what an earlier benchmark wrote would stall this one
	return &toRocketMQ{starts: map[rocketmq.Queue]int64{}, rocket: rig.StartRocketMQ(b, rig.RocketMQOptions{
		JVM: []string{"-Xms1g", "-Xmx1g", "-XX:+UseG1GC"},
		Settings: map[string]string{
			"mappedFileSizeCommitLog": "1073741824", "mappedFileSizeConsumeQueue": "6000000", "maxHashSlotNum": "5000000", "maxIndexNum": "20000000",
			// Canal answers a refusal by sending its whole batch again, which would void the run.
			"waitTimeMillsInSendQueue": "10000", "osPageCacheBusyTimeOutMills": "10000",
			// For the check after a run.
			"maxTransferCountOnMessageInMemory": strconv.Itoa(readAtOnce), "maxTransferBytesOnMessageInMemory": "4194304",
		},
	})}
}

func (to *toRocketMQ) queue() rig.Queue { return to.rocket }

func (to *toRocketMQ) forRelay() destination {
	return &toRocketMQ{to.rocket.In(rig.Unique("run")), map[rocketmq.Queue]int64{}}
}

func (*toRocketMQ) marksTopic(pipeline string) string { return "_binrelay_" + pipeline + "_marks" }

func (to *toRocketMQ) createTopics(b *testing.B, topics []string, partitions int32) {
	b.Helper()
	for _, topic := range topics {
		to.rocket.CreateTopic(b, topic, partitions)
		to.rocket.Do(b, func(_ context.Context, _ *rocketmq.Client, brokers rocketmq.Brokers) error {
			for id := range partitions {
				to.starts[rocketmq.Queue{Topic: topic, Broker: brokers.Present()[0], ID: id}] = 0
			}
			return nil
		})
	}
}

// emptyTopics only moves the starts, since RocketMQ deletes no single messages.
func (to *toRocketMQ) emptyTopics(b *testing.B, _ []string) {
	b.Helper()
	for queue := range to.starts {
		to.rocket.Do(b, func(ctx context.Context, client *rocketmq.Client, _ rocketmq.Brokers) (err error) {
			to.starts[queue], err = client.End(ctx, queue)
			return err
		})
	}
	syscall.Sync() // or the next run would pay for it
}

func (to *toRocketMQ) consume(b *testing.B, topics []string, visit func([]byte, time.Time) bool) {
	b.Helper()
	client, err := rocketmq.NewClient(to.rocket.Settings())
	assert.NoError(b, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer cancel()
	next := maps.Clone(to.starts)
	maps.DeleteFunc(next, func(queue rocketmq.Queue, _ int64) bool { return !slices.Contains(topics, queue.Topic) })
	for more := true; more; {
		idle := true
		for queue, from := range next {
			var messages []rocketmq.Message
			messages, next[queue], err = client.Read(ctx, queue, from, readAtOnce)
			assert.NoError(b, err)
			for _, m := range messages {
				more, idle = visit(m.Body, m.Stored) && more, false
			}
		}
		if idle {
			time.Sleep(250 * time.Millisecond) // seldom, so as to take no CPU from the run
		}
	}
}
