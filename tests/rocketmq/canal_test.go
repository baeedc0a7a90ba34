package rocketmq_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/shared/format/canal"
	"binrelay/shared/rocketmq"
	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// tests/switching makes the switch from the real Canal. Here one message stands for Canal's.
func TestCanalsKeysStayInTheirQueuesUntilTheTopicIsGrown(t *testing.T) {
	t.Parallel()
	const rows = 24
	f := newRelayed(t)
	topic := f.DB + "_t"
	f.rocket.CreateTopic(t, topic, 2)
	f.rocket.Do(t, func(ctx context.Context, client *rocketmq.Client, brokers rocketmq.Brokers) error {
		_, err := client.Send(ctx, rocketmq.Queue{Topic: topic, Broker: brokers.Present()[1]}, rocketmq.AppendMessage(nil, []byte("{}"), nil))
		return err
	})
	rig.WaitFor(t, "Canal's message", func() bool { return len(f.rocket.Read(t, topic)) == 1 })
	conf := peers.CanalConf(t, f.MySQL, f.rocket, nil, peers.Settings{
		"canal.instance.dbUsername": rig.User, "canal.instance.dbPassword": rig.Password, "canal.instance.filter.regex": f.DB + `\..*`,
		"canal.mq.dynamicTopic": `.*\..*`, "canal.mq.partitionHash": `.*\..*:$pk$`, "canal.mq.partitionsNum": "6",
	})
	addr := rig.FreeAddr(t)
	command := func(args ...string) rig.Command {
		return rig.Command{Args: append(args, "-c", conf), Env: []string{"BINRELAY_NAME=" + f.Name, "BINRELAY_REDIS_URL=" + f.Redis.URL, "BINRELAY_HTTP_LISTEN=" + addr}}
	}
	assert.NoError(t, command("run").Launch(t, addr).AwaitReady())

	// wantQueues inserts rows, and expects each in the queue that stands at its hash modulo 6.
	wantQueues := func(queues ...string) {
		f.insert("t", rows)
		got, want := map[int]string{}, map[int]string{}
		for id := f.rows - rows + 1; id <= f.rows; id++ {
			want[id] = "broker-" + queues[canal.PartitionOf(f.DB, []string{strconv.Itoa(id)}, 6)]
		}
		rig.WaitFor(t, "the rows", func() bool {
			for _, record := range f.rocket.Read(t, topic) {
				for _, id := range gjson.GetBytes(record.Value, "data.#.id").Array() {
					if int(id.Int()) > f.rows-rows {
						got[int(id.Int())] = record.Queue
					}
				}
			}
			return len(got) == rows
		})
		assert.Equal(t, got, want)
	}
	wantQueues("a:0", "a:1", "b:0", "b:1", "a:0", "a:1")
	assert.Contains(t, command("explain", f.DB+".t").Call(t).Stdout, "canal%6", "where the previous program put them")

	report := command("audit").Call(t)
	assert.Contains(t, report.Stdout, "4 of its 4 partitions are in use, and the rules ask for 6")
	if repair := command("audit", "--apply=undersized").Call(t); repair.Code != 0 {
		t.Fatalf("%+v", repair)
	}
	wantQueues("a:0", "a:1", "b:0", "b:1", "a:2", "b:2")
	assert.Equal(t, command("audit").Call(t).Code, 0)
}
