package formats

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"binrelay/shared/format/avro"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// schemaFacts names the fields of a schema, whose numbers would tell a reader nothing.
func schemaFacts(f facts, path string, schema gjson.Result) {
	var names []string
	for _, field := range schema.Get("fields").Array() {
		names = append(names, field.Get("field").Str)
		schemaFacts(f, path+"."+field.Get("field").Str, field)
	}
	f[path+" fields"] = strings.Join(names, ",")
	schema.ForEach(func(name, value gjson.Result) bool {
		if name.Str != "fields" {
			f[path+" "+name.Str] = value.Raw
		}
		return true
	})
}

// describedFacts has the changes of JSON with schemas, and the first message's schemas.
func describedFacts(t *testing.T, records []rig.Record, prefix string) map[string]facts {
	schemas, records := facts{}, slices.Clone(records)
	for i, record := range records {
		if gjson.GetBytes(record.Value, "payload.after.id").Int() == 1 {
			schemaFacts(schemas, "key", gjson.GetBytes(record.Key, "schema"))
			schemaFacts(schemas, "value", gjson.GetBytes(record.Value, "schema"))
		}
		records[i].Key, records[i].Value = []byte(gjson.GetBytes(record.Key, "payload").Raw), []byte(gjson.GetBytes(record.Value, "payload").Raw)
	}
	maps.DeleteFunc(schemas, func(path, _ string) bool { return strings.HasPrefix(path, "value.before") }) // it repeats "after"
	return payloadFacts(t, records, prefix, schemas)
}

// payloadFacts has the schemas as a change of their own.
func payloadFacts(t *testing.T, records []rig.Record, prefix string, schemas facts) map[string]facts {
	for i, record := range records {
		records[i].Partition = 0
		maps.DeleteFunc(record.Headers, func(name, _ string) bool { return !strings.HasSuffix(name, "key") })
	}
	slices.SortStableFunc(records, func(a, b rig.Record) int { return len(b.Value) - len(a.Value) }) // factsOf tells the format by the first
	all := factsOf(t, records, prefix)
	all["schemas"] = schemas
	return all
}

// avroFacts names the fields of an Avro schema, as schemaFacts does those of Connect's.
func avroFacts(f facts, path string, node gjson.Result) {
	switch {
	case node.IsArray() && node.Get("0.name").Exists() && node.Get("0.type").Str != "record": // the fields of a record
		f[path] = node.Get("#.name").Raw
		for _, field := range node.Array() {
			avroFacts(f, strings.TrimSuffix(path, " fields")+"."+field.Get("name").Str, field)
		}
	case node.IsArray(): // a union
		for i, branch := range node.Array() {
			if branch.Str == "null" {
				f[strings.TrimSuffix(path, " type")+" null's branch"] = fmt.Sprint(i)
			} else {
				avroFacts(f, path, branch)
			}
		}
	case node.IsObject():
		node.ForEach(func(name, value gjson.Result) bool {
			avroFacts(f, strings.TrimSuffix(path, " type")+" "+name.Str, value)
			return true
		})
	default:
		f[path] += node.Raw // a field and its record both have a name
	}
}

// decodedFacts is describedFacts for Avro.
func decodedFacts(t *testing.T, registry *rig.Registry, records []rig.Record, prefix string) map[string]facts {
	schemas := facts{}
	decode := func(path string, message []byte) []byte {
		id, isAvro := avro.SchemaID(message)
		if !isAvro {
			return message
		}
		registered, err := registry.Client.SchemaByID(t.Context(), id)
		assert.NoError(t, err)
		if schemas[path+" name"] == "" {
			avroFacts(schemas, path, gjson.Parse(registered.Schema))
		}
		schema, err := avro.Parse(registered.Schema)
		assert.NoError(t, err)
		payload, err := avro.ToJSON(&schema, message)
		assert.NoError(t, err)
		return payload
	}
	records = slices.Clone(records)
	for i, record := range records {
		records[i].Key, records[i].Value = decode("key", record.Key), decode("value", record.Value)
	}
	// The row's record may inherit the envelope's namespace, or repeat it.
	namespace := gjson.Parse(schemas["value namespace"]).Str
	schemas["value.before namespace"] = cmp.Or(schemas["value.before namespace"], schemas["value namespace"])
	schemas["value.after type"] = strings.Replace(schemas["value.after type"], namespace+".", "", 1)
	return payloadFacts(t, records, prefix, schemas)
}

// convertedToAvro gives JSON with schemas to Apicurio's Avro converter, since Confluent's is not on Maven Central. It registers the schemas for the topic.
func convertedToAvro(t *testing.T, registry *rig.Registry, topic string, records []rig.Record) []rig.Record {
	var parts []rig.Record
	for _, record := range records {
		parts = append(parts, rig.Record{Value: record.Key}, rig.Record{Value: record.Value})
	}
	lines := throughJava(t, "avro-converter", "AvroConverter", parts)
	frame := func(subject, line string) []byte {
		encoded, schema, isRow := strings.Cut(line, " ")
		if !isRow {
			return nil
		}
		registered, err := registry.Client.CreateSchema(t.Context(), subject, sr.Schema{Schema: schema})
		assert.NoError(t, err)
		message, err := base64.StdEncoding.AppendDecode(avro.AppendHead(nil, registered.ID), []byte(encoded))
		assert.NoError(t, err)
		return message
	}
	records = slices.Clone(records)
	for i := range records {
		records[i].Key, records[i].Value = frame(topic+"-key", lines[2*i]), frame(topic+"-value", lines[2*i+1])
	}
	return records
}

// twinOf is another pipeline on the same database, which writes Avro.
func twinOf(f *fixture.Pipeline, registry *rig.Registry) *fixture.Pipeline {
	twin := *f
	twin.Pipeline = rig.NewPipeline(f.T, f.MySQL, f.Queue, f.Redis)
	twin.Configure(fmt.Sprintf(`{tables: {include: ['DB\..*']}, messages: %s, registry: {url: '%s'}, topics: {partitions: 1}}`, asAvro, registry.URL))
	return &twin
}

func TestSchemasAreDebeziumsButAsListed(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := fixture.On(t, rig.StartMySQL(t, rig.MySQL84)) // Debezium fails at the impossible dates of other tests, in whichever database
	f.Configure("messages: " + withSchemas)
	f.Exec("SET time_zone = '+00:00'")
	registry := rig.SharedRegistry(t)
	twin := twinOf(f, registry)
	admitPeers(f)
	f.Exec(everyType)
	prefix := f.Expand("source.DB.")
	t.Cleanup(func() { f.Kafka.DeleteTopics(t, prefix) })
	_, err := f.Kafka.Admin(t).CreateTopic(t.Context(), 1, 1, nil, prefix+"t")
	assert.NoError(t, err)
	f.Begin()
	twin.Begin()
	peer := peers.StartDebezium(t, f.MySQL, f.Kafka, peers.Settings{"key.converter.schemas.enable": "true", "value.converter.schemas.enable": "true"}, peers.Settings{
		"topic.prefix": "source", "database.include.list": f.DB, "bigint.unsigned.handling.mode": "precise", "driver.allowPublicKeyRetrieval": "true",
		"schema.history.internal.store.only.captured.databases.ddl": "true", "snapshot.locking.mode": "none",
	})
	f.Exec(everyValue...)
	f.RelayAll()
	ours := f.Records()
	peer.WaitFor("the last row", func() bool { return len(f.Kafka.Read(t, prefix)) >= len(ours) })
	peer.Kill()
	theirs := f.Kafka.Read(t, prefix)
	const (
		swallowedNull = `after.preset: 7 -> null (t c 2)`
		version       = `source.version: "3.7.1.Final" -> "binrelay" (t c 1, t c 2, t c 3, t c 4, t c 5, t d 4, t d 5, t u 3)`
	)
	assert.Lines(t, differences(describedFacts(t, theirs, prefix), describedFacts(t, ours, f.Topic("DB."))),
		swallowedNull, version,
		`value.after.id optional: false -> true (schemas)`,
		`value.after.preset default: 7 -> none (schemas)`,
	)

	// Our Avro goes on in the subjects that have Debezium's schemas, as it does after a switch.
	topic := twin.Topic("DB.t")
	theirs = convertedToAvro(t, registry, topic, theirs)
	twin.RelayAll()
	assert.Lines(t, differences(decodedFacts(t, registry, theirs, prefix), decodedFacts(t, registry, twin.Records(), twin.Topic("DB."))),
		swallowedNull, version,
		`value.before.id default: none -> null (schemas)`,
		`value.before.id null's branch: none -> 0 (schemas)`,
		`value.before.preset connect.default: 7 -> none (schemas)`,
		`value.before.preset default: 7 -> null (schemas)`,
		`value.before.preset null's branch: 1 -> 0 (schemas)`,
	)
	twin.Run("explain DB.t", 0, topic+"-key", topic+"-value")
	first := &kgo.Record{Topic: topic, Key: theirs[0].Key, Value: theirs[0].Value}
	assert.NoError(t, f.Kafka.Client(t).ProduceSync(t.Context(), first).FirstErr())
	tailed := twin.Run("tail DB.t --since earliest --count 9", 0).Stdout
	if strings.Count(tailed, "bu=18446744073709551615") != 2 {
		t.Errorf("tail does not show the first row in both Debezium's Avro and ours:\n%s", tailed)
	}
}
