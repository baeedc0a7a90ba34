package debezium

import (
	"cmp"
	"strconv"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/connect"
)

// The names of Debezium's logical types that are read back.
const (
	bitsName      = "io.debezium.data.Bits"
	dateName      = "io.debezium.time.Date"
	microTimeName = "io.debezium.time.MicroTime"
	millisName    = "io.debezium.time.Timestamp"
	microsName    = "io.debezium.time.MicroTimestamp"
	zonedName     = "io.debezium.time.ZonedTimestamp"
)

const enumName = "io.debezium.data.Enum"

// SourceSchema describes the member "source" of a message.
func SourceSchema() connect.Schema {
	const text, long = connect.String, connect.Int64
	snapshot := text.Named(enumName, allowed([]string{"true", "first", "first_in_data_collection", "last_in_data_collection", "last", "false", "incremental"}))
	snapshot.Default = "false"
	return connect.Record("io.debezium.connector.mysql.Source",
		text.Field("version"), text.Field("connector"), text.Field("name"), long.Field("ts_ms"), snapshot.Optional("snapshot"),
		text.Field("db"), text.Optional("sequence"), long.Optional("ts_us"), long.Optional("ts_ns"), text.Optional("table"),
		long.Field("server_id"), text.Optional("gtid"), text.Field("file"), long.Field("pos"), connect.Int32.Field("row"),
		long.Optional("thread"), text.Optional("query"),
	).Versioned(1)
}

// schemas describes a table's keys and values. Every column of a value is optional and has no default. So a
// NULL stays one, a zero date can be null, and a new column is compatible with the schema before it.
func (t *Table) schemas(namespace string) (key, value connect.Schema) {
	key, row := connect.Record(namespace+".Key"), connect.Record(namespace+".Value")
	for _, c := range t.fields {
		schema := t.options.schemaOf(c.Column.Column)
		schema.Nullable = !t.keyIsPrimary
		key.Fields = append(key.Fields, schema.Field(c.Name))
	}
	for _, c := range t.columns {
		row.Fields = append(row.Fields, t.options.schemaOf(c.Column.Column).Optional(c.Name))
	}
	const long = connect.Int64
	transaction := connect.Record("event.block", connect.String.Field("id"), long.Field("total_order"), long.Field("data_collection_order"))
	return key, connect.Record(namespace+".Envelope",
		row.Optional("before"), row.Optional("after"), SourceSchema().Field("source"), transaction.Versioned(1).Optional("transaction"),
		connect.String.Field("op"), long.Optional("ts_ms"), long.Optional("ts_us"), long.Optional("ts_ns"),
	).Versioned(2)
}

func (o Options) sourceName() string { return cmp.Or(o.Name, "binrelay") }

// integers has the smallest type for each signed and unsigned integer, but for BIGINT UNSIGNED.
var integers = map[string][2]connect.Type{
	"tinyint": {connect.Int8, connect.Int16}, "smallint": {connect.Int16, connect.Int32}, "mediumint": {connect.Int32, connect.Int32},
	"int": {connect.Int32, connect.Int64}, "bigint": {connect.Int64},
}

func isUnsignedBigint(c change.Column) bool { return c.Type == "bigint" && c.Unsigned }

func (o Options) schemaOf(c change.Column) connect.Schema {
	var plain connect.Type
	switch spelling := c.Spelling(); {
	case isUnsignedBigint(c):
		return connect.Decimal(20, 0)
	case integers[c.Type][0] != "" && c.Unsigned:
		plain = integers[c.Type][1]
	case integers[c.Type][0] != "":
		plain = integers[c.Type][0]
	case spelling == change.Float:
		plain = connect.Type(c.Type)
	case spelling == change.Decimal && o.Decimals == DoubleDecimals:
		plain = connect.Double
	case spelling == change.Decimal && o.Decimals != StringDecimals:
		return connect.Decimal(c.Length, c.Scale)
	case c.Type == "bit" && c.Length <= 1:
		plain = connect.Boolean
	case column.IsSpatial(c):
		return spatialSchema(c)
	case spelling == change.Bytes && c.Type != "vector":
		plain = connect.Bytes
	default:
		return o.namedSchema(c)
	}
	return connect.Schema{Type: plain}
}

func (o Options) namedSchema(c change.Column) connect.Schema {
	switch c.Type {
	case "bit":
		return connect.Bytes.Named(bitsName, connect.Parameter{Name: "length", Value: strconv.Itoa(c.Length)})
	case "enum":
		return connect.String.Named(enumName, allowed(c.Labels))
	case "set":
		return connect.String.Named("io.debezium.data.EnumSet", allowed(c.Labels))
	case "json":
		return connect.String.Named("io.debezium.data.Json")
	case "year":
		return connect.Int32.Named("io.debezium.time.Year")
	case "vector":
		return connect.Schema{Type: connect.Array, Items: &connect.Schema{Type: connect.Float}, Name: "io.debezium.data.FloatVector", Version: 1}
	case "timestamp":
		return connect.String.Named(zonedName)
	case "date", "time", "datetime":
		return temporalSchema(c, o.Times)
	}
	return connect.Schema{Type: connect.String}
}

func temporalSchema(c change.Column, times Times) connect.Schema {
	switch {
	case times == ISOTimes:
		return connect.Schema{Type: connect.String}
	case c.Type == "time":
		return connect.Int64.Named(microTimeName)
	case c.Type == "date" && times == ConnectTimes:
		return connect.Int32.Named(connect.DateName)
	case c.Type == "date":
		return connect.Int32.Named(dateName)
	case times == ConnectTimes:
		return connect.Int64.Named(connect.TimestampName)
	case inMillis(&c, times):
		return connect.Int64.Named(millisName)
	}
	return connect.Int64.Named(microsName)
}

func allowed(labels []string) connect.Parameter {
	escaped := make([]string, len(labels))
	for i, label := range labels {
		escaped[i] = strings.ReplaceAll(label, ",", `\,`)
	}
	return connect.Parameter{Name: "allowed", Value: strings.Join(escaped, ",")}
}

func spatialSchema(c change.Column) connect.Schema {
	srid := connect.Int32.Optional("srid")
	if c.Type == "point" {
		point := connect.Record("io.debezium.data.geometry.Point", connect.Double.Field("x"), connect.Double.Field("y"), connect.Bytes.Optional("wkb"), srid)
		point.Doc = "Geometry (POINT)"
		return point.Versioned(1)
	}
	extensions := connect.Schema{Type: connect.Map, Items: &connect.Schema{Type: connect.String}}
	geometry := connect.Record("io.debezium.data.geometry.Geometry", connect.Bytes.Field("wkb"), srid, extensions.Optional("extensions"))
	geometry.Doc = "Geometry"
	return geometry.Versioned(2)
}
