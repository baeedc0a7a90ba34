package signals_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/shared/format/avro"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestSignalsAreAvroWhereTheRowsAre(t *testing.T) {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	f := newFixture(t, allSignals)
	f.Configure("{messages: {format: debezium-avro}, registry: {url: '" + registry.URL() + "'}}")
	client, err := sr.NewClient(sr.URLs(registry.URL()))
	assert.NoError(t, err)
	decode := func(subject string, message []byte) gjson.Result {
		registered, err := client.SchemaByVersion(t.Context(), subject, -1)
		assert.NoError(t, err)
		schema, err := avro.Parse(registered.Schema.Schema)
		assert.NoError(t, err)
		plain, err := avro.ToJSON(&schema, message)
		assert.NoError(t, err)
		return gjson.ParseBytes(plain)
	}
	inFunctions(f)
	relay := f.Start()
	f.Exec("ALTER TABLE b ADD e enum('x')", "INSERT INTO a VALUES (1, '')")
	f.CatchUp(relay)
	rig.WaitFor(t, "a heartbeat", func() bool { return len(f.Kafka.Read(t, f.Topic("heartbeat"))) > 0 })
	var got []string
	for _, record := range rig.InSequence(f.Kafka.Read(t, f.Name)) {
		key, value := decode(record.Topic+"-key", record.Key), decode(record.Topic+"-value", record.Value)
		if record.Topic == f.Topic("heartbeat") {
			assert.Equal(t, key.Get("serverName").Str, f.Name)
			assert.Contains(t, value.Get("file").Str, ".0")
		} else if strings.Contains(value.Raw, f.DB) {
			got = append(got, value.Get("[tableChanges.0.table.columns.2.enumValues,transaction.total_order,status,data_collections]").Raw)
		}
	}
	assert.Lines(t, got, `[["'x'"]]`, `[1]`, f.Expand(`["END",[{"data_collection":"DB.a","event_count":1}]]`))
}
