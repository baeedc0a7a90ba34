package peers

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// StartMaxwell runs Maxwell 1.22.6, on a Kafka client new enough for the broker.
// It begins at the binlog's end, and keeps its state in a database of its own on the server.
func StartMaxwell(tb testing.TB, mysql *rig.MySQL, kafka *rig.Kafka, settings Settings) *Peer {
	tb.Helper()
	var flags []string
	if position, ok := settings["init_position"]; ok { // which it takes only as a flag
		flags = []string{"--init_position", position}
	}
	return RunMaxwell(tb, MaxwellConf(tb, mysql, kafka, settings), flags...)
}

// MaxwellConf writes a config.properties, and returns its path.
func MaxwellConf(tb testing.TB, mysql *rig.MySQL, kafka *rig.Kafka, settings Settings) string {
	tb.Helper()
	host, port, err := net.SplitHostPort(mysql.Addr)
	assert.NoError(tb, err)
	file := filepath.Join(tb.TempDir(), "config.properties")
	Settings{
		"host": host, "port": port, "user": User, "password": Password, "schema_database": rig.Unique("maxwell_"),
		// It cannot read its own tables' rows back from this server, which calls utf8 utf8mb3.
		"jdbc_options": "sessionVariables=sql_log_bin=0",
		"producer":     "kafka", "kafka.bootstrap.servers": strings.Join(kafka.Brokers, ","), "kafka.acks": "all",
	}.With(settings).Write(tb, file)
	return file
}

// RunMaxwell is StartMaxwell on a file that exists.
func RunMaxwell(tb testing.TB, file string, flags ...string) *Peer {
	tb.Helper()
	args := append([]string{"com.zendesk.maxwell.Maxwell", "--config", file}, flags...)
	// It asks whether each value is of a JavaScript class, which Java 15 dropped.
	java, err := jars(tb, "maxwell").WithClass(tb.Context(), "ScriptObjectMirror",
		"package jdk.nashorn.api.scripting; public class ScriptObjectMirror {}")
	assert.NoError(tb, err)
	return start(tb, java, "Binlog connected", args...)
}
