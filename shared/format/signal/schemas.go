package signal

import (
	"binrelay/shared/format/connect"
	"binrelay/shared/format/debezium"
)

// Schemas describe a topic's keys and values, for the formats that have schemas.
type Schemas struct{ Key, Value connect.Schema }

const text, number, long, flag = connect.String, connect.Int32, connect.Int64, connect.Boolean

func record(name string, fields ...connect.Field) connect.Schema {
	return connect.Record(name, fields...).Versioned(1)
}

// TransactionSchemas describe a BEGIN and an END.
func TransactionSchemas() Schemas {
	collection := record("event.collection", text.Field("data_collection"), long.Field("event_count"))
	collection.Nullable = true
	return Schemas{
		Key: record("io.debezium.connector.common.TransactionMetadataKey", text.Field("id")),
		Value: record("io.debezium.connector.common.TransactionMetadataValue",
			text.Field("status"), text.Field("id"), long.Optional("event_count"), connect.ArrayOf(collection).Optional("data_collections"), long.Field("ts_ms")),
	}
}

// HeartbeatSchemas describe a heartbeat. What it has beyond Debezium's is optional, so that either schema reads both.
func HeartbeatSchemas() Schemas {
	return Schemas{
		Key: record("io.debezium.connector.common.ServerNameKey", text.Field("serverName")),
		Value: record("io.debezium.connector.common.Heartbeat",
			long.Field("ts_ms"), text.Optional("file"), long.Optional("pos"), text.Optional("gtids"), long.Optional("seq")),
	}
}

// SchemaChangeSchemas describe a SchemaChange.
func SchemaChangeSchemas() Schemas {
	texts := connect.ArrayOf(connect.Schema{Type: text})
	oneColumn := record("io.debezium.connector.schema.Column",
		text.Field("name"), number.Field("jdbcType"), number.Optional("nativeType"), text.Field("typeName"), text.Optional("typeExpression"),
		text.Optional("charsetName"), number.Optional("length"), number.Optional("scale"), number.Field("position"),
		flag.Optional("optional"), flag.Optional("autoIncremented"), flag.Optional("generated"),
		text.Optional("comment"), text.Optional("defaultValueExpression"), texts.Optional("enumValues"))
	oneTable := record("io.debezium.connector.schema.Table",
		text.Optional("defaultCharsetName"), texts.Optional("primaryKeyColumnNames"), connect.ArrayOf(oneColumn).Field("columns"), text.Optional("comment"))
	oneChange := record("io.debezium.connector.schema.Change", text.Field("type"), text.Field("id"), oneTable.Optional("table"))
	return Schemas{
		Key: record("io.debezium.connector.mysql.SchemaChangeKey", text.Field("databaseName")),
		Value: record("io.debezium.connector.mysql.SchemaChangeValue",
			debezium.SourceSchema().Field("source"), long.Field("ts_ms"), text.Optional("databaseName"), text.Optional("schemaName"),
			text.Optional("ddl"), connect.ArrayOf(oneChange).Field("tableChanges")),
	}
}
