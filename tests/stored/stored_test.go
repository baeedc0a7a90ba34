// Package stored_test opens a sample of each format version that a release has
// stored. A sample is never edited: a new version adds a folder.
package stored_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/jobs/relay/capture"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/tests/assert"
)

// sample reads lines of a key, a tab and a value.
func sample(t *testing.T, name string) map[string]string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".tsv"))
	assert.NoError(t, err)
	values := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
		values[key] = value
	}
	return values
}

func TestVersion1InRedis(t *testing.T) {
	server := miniredis.RunT(t)
	for field, value := range sample(t, "v1/checkpoint") {
		server.HSet("binrelay:{shop}:checkpoint", field, value)
	}
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	loaded, err := checkpoint.NewStore(client, "shop").Load(t.Context())
	assert.NoError(t, err)
	wantVersion1(t, loaded.Mark, loaded.Position, loaded.Entries)
}

func TestVersion1InKafka(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "_binrelay.shop.marks", "_binrelay.shop.catalog"))
	assert.NoError(t, err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	assert.NoError(t, err)
	defer client.Close()
	for _, topic := range []string{"marks", "catalog"} {
		for key, value := range sample(t, "v1/"+topic) {
			assert.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "_binrelay.shop." + topic, Key: []byte(key), Value: []byte(value)}).FirstErr())
		}
	}
	store := catalog.NewStore(client, "shop")
	mark, err := store.LastMark(t.Context(), catalog.Whole)
	assert.NoError(t, err)
	entries, err := store.Entries(t.Context(), catalog.Whole)
	assert.NoError(t, err)
	wantVersion1(t, mark.Mark, mark.Position, entries)
}

func wantVersion1(t *testing.T, mark change.Mark, encoded json.RawMessage, entries change.Entries) {
	t.Helper()
	const uuid = "7606a091-0019-11f2-a114-02fc00000001"
	mark.Position = nil
	assert.Equal(t, mark, change.Mark{ID: "GORFFJMXRKD2FHBINRKTGWQK7E", Term: 1, Source: "mysql:" + uuid, Seq: 1, CatalogID: "bKY1Gko8QzaeAdY1LHO6EA=="})

	var position capture.Position
	assert.NoError(t, json.Unmarshal(encoded, &position))
	assert.Equal(t, position.String(), "mysql-bin.000001:2336 (GTID set "+uuid+":1-9)")
	assert.Equal(t, position.Server == mark.Source && position.Complete && position.Born == 1798171977, true)
	assert.Equal(t, position.Partial, []capture.Partial{{
		Transaction: "mysql-bin.000001:90210",
		Sent:        []capture.Sent{{TableName: change.TableName{Database: "shop", Table: "t"}, Changes: 8000}},
	}})
	assert.Equal(t, position.Prepared[0].XID+" "+position.Prepared[0].Before.String(), "X'78',X'',1 mysql-bin.000001:1691 (GTID set "+uuid+":1-7)")

	orders := change.TableName{Database: "shop", Table: "order/订单"}
	pins, err := catalog.Pins.All(entries)
	assert.NoError(t, err)
	assert.Equal(t, pins[orders], change.Pin{
		Topic: "shop.order___-a23f10a9f951", TopicID: "1SNPsUaiQ1WqjkuO5mxqjg==", Partitions: 3,
		Hash: "canal", Key: []string{"tenant"}, KeyFrom: change.RuleKey,
	})
	definitions, err := capture.LoadSchema(entries)
	assert.NoError(t, err)
	assert.Equal(t, definitions.Databases["shop"].Charset+" "+definitions.Tables[orders].Charset, "utf8mb4 utf8mb4")
	assert.Equal(t, definitions.Tables[orders].Definition, change.Definition{PrimaryKey: []string{"id"}, Columns: []change.Column{
		{Name: "id", Type: "bigint", FullType: "bigint unsigned", Unsigned: true},
		{Name: "tenant", Type: "int", FullType: "int"},
		{Name: "amount", Type: "decimal", FullType: "decimal(10,2)", Length: 10, Scale: 2},
		{Name: "state", Type: "enum", FullType: "enum('new','?')", Charset: "latin1", Labels: []string{"new", "?"}},
		{Name: "at", Type: "timestamp", FullType: "timestamp(3)", Scale: 3},
	}})
}
