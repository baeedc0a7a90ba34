package peers

import (
	_ "embed"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

//go:embed CanalLauncher.java
var canalLauncher string

// CanalConf writes a conf folder with the one destination "example", and returns it.
// The settings overrule those that name the servers.
func CanalConf(tb testing.TB, mysql *rig.MySQL, kafka *rig.Kafka, server, instance Settings) string {
	tb.Helper()
	conf := filepath.Join(tb.TempDir(), "conf")
	Settings{
		"canal.serverMode": "kafka", "canal.destinations": "example",
		"kafka.bootstrap.servers": strings.Join(kafka.Brokers, ","), "kafka.acks": "all",
	}.With(server).Write(tb, filepath.Join(conf, "canal.properties"))
	Settings{
		"canal.instance.master.address": mysql.Addr, "canal.instance.dbUsername": User, "canal.instance.dbPassword": Password,
	}.With(instance).Write(tb, filepath.Join(conf, "example", "instance.properties"))
	return conf
}

// StartCanal runs Canal 1.1.7 on a conf folder, where it also keeps meta.dat. It has
// no schema history, so it reads rows with the definitions that the server has now.
func StartCanal(tb testing.TB, conf string) *Peer {
	tb.Helper()
	java, err := jars(tb, "canal").WithClass(tb.Context(), "CanalLauncher", canalLauncher)
	assert.NoError(tb, err)
	return start(tb, java, "find start position successfully", "--add-opens=java.base/java.lang=ALL-UNNAMED", "CanalLauncher", conf)
}
