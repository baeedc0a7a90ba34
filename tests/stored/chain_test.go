package stored_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
	"binrelay/tests/assert"
)

func TestVersion2ChainInKafka(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	assert.NoError(t, err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	assert.NoError(t, err)
	defer client.Close()
	store := catalog.NewStore(client, "shop")
	id, err := store.Prepare(t.Context())
	assert.NoError(t, err)
	produce := func(topic, key, value string) {
		assert.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}).FirstErr())
	}
	for key, value := range sample(t, "v2/chain") {
		produce(catalog.EntriesTopic("shop"), key, value)
	}
	for _, name := range []string{"valid", "void"} {
		produce(catalog.MarksTopic("shop"), "mark", strings.Replace(sample(t, "v2/chain-marks")[name], "CATALOG", id, 1))
	}

	mark, err := store.LastMark(t.Context(), catalog.Whole)
	assert.NoError(t, err)
	assert.Equal(t, mark.ID, "valid")
	assert.Equal(t, mark.Chain, catalog.Chain{Last: "SECOND", Base: 600, Added: 500})
	pins, err := store.Pins(t.Context())
	assert.NoError(t, err)
	topics := map[string]string{}
	for name, pin := range pins {
		topics[name.Table] = pin.Topic
	}
	assert.Equal(t, topics, map[string]string{"a": "first", "c": "second"})
}
