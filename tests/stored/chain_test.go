package stored_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/catalog"
)

func TestVersion2ChainInKafka(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	must(t, err)
	defer client.Close()
	store := catalog.NewStore(client, "shop")
	id, err := store.Prepare(t.Context())
	must(t, err)
	produce := func(topic, key, value string) {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}).FirstErr())
	}
	for key, value := range sample(t, "v2/chain") {
		produce(catalog.EntriesTopic("shop"), key, value)
	}
	for _, name := range []string{"valid", "void"} {
		produce(catalog.MarksTopic("shop"), "mark", strings.Replace(sample(t, "v2/chain-marks")[name], "CATALOG", id, 1))
	}

	mark, err := store.LastMark(t.Context(), catalog.Whole)
	must(t, err)
	equal(t, mark.ID, "valid")
	equal(t, mark.Chain, catalog.Chain{Last: "SECOND", Base: 600, Added: 500})
	pins, err := store.Pins(t.Context())
	must(t, err)
	topics := map[string]string{}
	for name, pin := range pins {
		topics[name.Table] = pin.Topic
	}
	equal(t, topics, map[string]string{"a": "first", "c": "second"})
}
