package versus_test

import (
	"context"
	"strconv"
	"syscall"
	"testing"
	"time"

	"binrelay/shared/rocketmq"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// toRocketMQ gives each run a namespace of its own, since a topic cannot be emptied.
type toRocketMQ struct {
	rocket *rig.RocketMQ
	// queues is the count of each topic, once they are created.
	queues int32
}

// readAtOnce is the most messages that the check of a run asks for.
const readAtOnce = 2000

// startRocketMQ starts one broker with the collector and the file sizes that RocketMQ ships with.
func startRocketMQ(b *testing.B) *toRocketMQ {
	b.Helper()
	syscall.Sync() // what an earlier benchmark wrote would stall this one
	return &toRocketMQ{rocket: rig.StartRocketMQ(b, rig.RocketMQOptions{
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

func (to *toRocketMQ) forRun() destination {
	return &toRocketMQ{rocket: to.rocket.In(rig.Unique("run"))}
}

func (*toRocketMQ) marksTopic(pipeline string) string { return "_binrelay_" + pipeline + "_marks" }

func (to *toRocketMQ) createTopics(b *testing.B, topics []string, partitions int32) {
	b.Helper()
	to.queues = partitions
	for _, topic := range topics {
		to.rocket.CreateTopic(b, topic, partitions)
	}
}

// emptyTopics only writes the run's messages to disk, or the next run would pay for that.
func (*toRocketMQ) emptyTopics(*testing.B, []string) { syscall.Sync() }

func (to *toRocketMQ) consume(b *testing.B, topics []string, visit func([]byte, time.Time) bool) {
	b.Helper()
	client, err := rocketmq.NewClient(to.rocket.Settings())
	assert.NoError(b, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer cancel()
	brokers, err := client.Brokers(ctx)
	assert.NoError(b, err)
	next := map[rocketmq.Queue]int64{}
	for _, topic := range topics {
		for id := range to.queues {
			next[rocketmq.Queue{Topic: topic, Broker: brokers.Present()[0], ID: id}] = 0
		}
	}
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
