package switching_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// eachTable names the topics that dynamicTopic gives the tables of an estate's database.
const eachTable = "DB_orders DB_items DB_t_1 DB_t_22"

// rocketRoutings meet topics with two queues on each of two brokers.
var rocketRoutings = []routing{
	{keys: "topic=DB_All\npartition=7", topics: "DB_All"},
	{keys: "dynamicTopic=.*\\\\..*\npartitionsNum=6\npartitionHash=.*\\\\..*:$pk$", topics: eachTable},
	{keys: "dynamicTopic=DB.x:DB\npartitionsNum=3\npartitionHash=DB.orders:name^price,DB\\\\.t_.*", topics: "DB_x"},
	{keys: "dynamicTopic=DB.*\npartitionsNum=2\ndynamicTopicPartitionNum=d.*:7\npartitionHash=DB.items,.*\\\\..*:name", topics: "DB"},
	{keys: "dynamicTopic=.*\\\\..*\nenableDynamicQueuePartition=true\npartitionsNum=3\ndynamicTopicPartitionNum=DB_t_1:5\npartitionHash=.*:id", topics: eachTable},
	{keys: "dynamicTopic=.*\\\\..*\npartitionsNum=6\npartitionHash=.*\\\\..*:pk", topics: eachTable, misread: true},
}

// TestOnRocketMQ has one cluster for all that needs Java programs. It asks every client to log in.
func TestOnRocketMQ(t *testing.T) {
	rig.Thorough(t)
	mysql := peers.StartMySQL(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	rocket := rig.StartRocketMQ(t, rig.RocketMQOptions{
		Brokers: 2, Accounts: "- {accessKey: somebody, secretKey: something}",
		Settings: map[string]string{"waitTimeMillsInSendQueue": "10000"}, // Canal repeats a whole batch if a broker is busy
	})
	t.Run("consumers", func(t *testing.T) { testConsumers(t, mysql, rocket.In("shop")) })
	t.Run("flat", func(t *testing.T) { testTheRealCanal(t, mysql, rocket.In("canal"), true) })
	t.Run("protobuf", func(t *testing.T) { testTheRealCanal(t, mysql, rocket, false) })
}

// testTheRealCanal lets binrelay read the same binlog into another namespace, and then take Canal's place.
func testTheRealCanal(t *testing.T, mysql *rig.MySQL, canals *rig.RocketMQ, flat bool) {
	e := newEstate(t, mysql, rocketRoutings, peers.CanalProducer(canals).With(peers.Settings{"canal.mq.flatMessage": fmt.Sprint(flat), "rocketmq.tag": "cdc"}))
	namespace := rig.Unique("afresh")
	ours := canals.In(namespace)
	for i, r := range rocketRoutings {
		for topic := range strings.FieldsSeq(strings.ReplaceAll(r.topics, "DB", e.databases[i])) {
			canals.CreateTopic(t, topic, 2)
			ours.CreateTopic(t, topic, 2)
		}
	}
	afresh := start(t, e.conf, "BINRELAY_REDIS_URL="+rig.StartRedis(t).URL, "BINRELAY_ROCKETMQ_NAMESPACE="+namespace)
	canal := peers.StartCanal(t, e.conf)
	e.warmUp(t, canal, canals)
	assert.NoError(t, errors.Join(e.write(1), e.write(2)))
	e.compare(t, e.await(t, ours, 2), e.await(t, canals, 2))
	afresh.Stop()
	e.replace(t, canal, canals, !flat)
	for _, record := range canals.Read(t, "d") {
		assert.Equal(t, record.Headers["TAGS"], "cdc")
	}
}

// warmUp makes Canal send to every topic once. Until then it does not know their queues, and hashes over partitionsNum.
func (e *estate) warmUp(t *testing.T, canal *peers.Peer, queue rig.Queue) {
	for _, table := range e.tables {
		e.sql.Exec(fmt.Sprintf("INSERT INTO %[1]s VALUES (%[2]d, '', 0, '(%[1]s/%[2]d/0)')", table, rowsPerTable))
	}
	canal.WaitFor("a row of every table", func() bool { return len(sightings(queue.Read(t, "d"))) == len(e.tables) })
}
