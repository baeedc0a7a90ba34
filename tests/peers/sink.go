package peers

import (
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
)

// StartJDBCSink runs Debezium's JDBC sink 3.6 on a standalone Kafka Connect. It writes a topic of JSON with schemas to a table.
func StartJDBCSink(tb testing.TB, mysql *rig.MySQL, kafka *rig.Kafka, topic, database, table string) *Peer {
	tb.Helper()
	const json = "org.apache.kafka.connect.json.JsonConverter"
	plugins, err := install.JDBCSink(tb.Context())
	assert.NoError(tb, err)
	dir := tb.TempDir()
	workerFile, connectorFile := filepath.Join(dir, "worker.properties"), filepath.Join(dir, "connector.properties")
	Settings{
		"bootstrap.servers": strings.Join(kafka.Brokers, ","), "listeners": "http://" + rig.FreeAddr(tb),
		"offset.storage.file.filename": filepath.Join(dir, "offsets"), "plugin.discovery": "service_load", "plugin.path": plugins,
		"key.converter": json, "value.converter": json, "consumer.isolation.level": "read_committed",
	}.Write(tb, workerFile)
	Settings{
		"name": rig.Unique("sink"), "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector", "topics": topic, "collection.name.format": table,
		"connection.url":      "jdbc:mysql://" + mysql.Addr + "/" + database + "?sslMode=DISABLED&allowPublicKeyRetrieval=true",
		"connection.username": User, "connection.password": Password, "connection.pool.min_size": "1",
		"insert.mode": "upsert", "primary.key.mode": "record_key", "delete.enabled": "true", "schema.evolution": "basic", "quote.identifiers": "true",
	}.Write(tb, connectorFile)
	return start(tb, jars(tb, "debezium"), "Sink task finished initialization", "org.apache.kafka.connect.cli.ConnectStandalone", workerFile, connectorFile)
}
