package peers

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// StartDebezium runs Debezium 3.7 on a standalone Kafka Connect, writing JSON without
// schemas. It begins at the binlog's end. The connector's settings must give topic.prefix.
func StartDebezium(tb testing.TB, mysql *rig.MySQL, kafka *rig.Kafka, worker, connector Settings) *Peer {
	tb.Helper()
	const json = "org.apache.kafka.connect.json.JsonConverter"
	host, port, err := net.SplitHostPort(mysql.Addr)
	assert.NoError(tb, err)
	dir := tb.TempDir()
	workerFile, connectorFile := filepath.Join(dir, "worker.properties"), filepath.Join(dir, "connector.properties")
	Settings{
		"bootstrap.servers": strings.Join(kafka.Brokers, ","), "listeners": "http://" + rig.FreeAddr(tb),
		"offset.storage.file.filename": filepath.Join(dir, "offsets"), "plugin.discovery": "service_load",
		"key.converter": json, "key.converter.schemas.enable": "false",
		"value.converter": json, "value.converter.schemas.enable": "false",
	}.With(worker).Write(tb, workerFile)
	Settings{
		"name": "peer", "connector.class": "io.debezium.connector.mysql.MySqlConnector",
		"database.hostname": host, "database.port": port, "database.user": User, "database.password": Password,
		"database.server.id": "5400", "database.ssl.mode": "disabled", "snapshot.mode": "no_data", "include.schema.changes": "false",
		"schema.history.internal":               "io.debezium.storage.file.history.FileSchemaHistory",
		"schema.history.internal.file.filename": filepath.Join(dir, "history"),
	}.With(connector).Write(tb, connectorFile)
	return start(tb, jars(tb, "debezium"), "Connected to binlog", "org.apache.kafka.connect.cli.ConnectStandalone", workerFile, connectorFile)
}
