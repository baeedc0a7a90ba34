package peers

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

//go:embed CanalLauncher.java
var canalLauncher string

// CanalProducer returns the keys of canal.properties that make Canal send to the queue.
func CanalProducer(queue rig.Queue) Settings {
	if kafka, isKafka := queue.(*rig.Kafka); isKafka {
		return Settings{"canal.serverMode": "kafka", "kafka.bootstrap.servers": strings.Join(kafka.Brokers, ","), "kafka.acks": "all"}
	}
	client := queue.(*rig.RocketMQ).Settings()
	return Settings{
		"canal.serverMode": "rocketMQ", "rocketmq.namesrv.addr": string(client.NameServers[0]), "rocketmq.namespace": client.Namespace,
		"rocketmq.producer.group": "test", "canal.aliyun.accessKey": client.AccessKey, "canal.aliyun.secretKey": string(client.SecretKey),
	}
}

// CanalConf writes a conf folder with the one destination "example", and returns it.
// The settings overrule those that name the servers.
func CanalConf(tb testing.TB, mysql *rig.MySQL, queue rig.Queue, server, instance Settings) string {
	tb.Helper()
	conf := filepath.Join(tb.TempDir(), "conf")
	CanalProducer(queue).With(Settings{"canal.destinations": "example"}).With(server).Write(tb, filepath.Join(conf, "canal.properties"))
	Settings{
		"canal.instance.master.address": mysql.Addr, "canal.instance.dbUsername": User, "canal.instance.dbPassword": Password,
	}.With(instance).Write(tb, filepath.Join(conf, "example", "instance.properties"))
	return conf
}

// StartCanal runs Canal 1.1.7 on a conf folder, where it also keeps meta.dat. It has
// no schema history, so it reads rows with the definitions that the server has now.
func StartCanal(tb testing.TB, conf string) *Peer {
	tb.Helper()
	server, err := os.ReadFile(filepath.Join(conf, "canal.properties"))
	assert.NoError(tb, err)
	lock := "canal"
	if strings.Contains(string(server), "canal.serverMode=rocketMQ") {
		lock = "canal-rocketmq"
	}
	java, err := jars(tb, lock).WithClass(tb.Context(), "CanalLauncher", canalLauncher)
	assert.NoError(tb, err)
	return start(tb, java, "find start position successfully", "--add-opens=java.base/java.lang=ALL-UNNAMED", "CanalLauncher", conf)
}
