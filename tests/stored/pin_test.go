package stored_test

import (
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/format/partition"
	"binrelay/shared/rules"
	"binrelay/tests/assert"
)

func TestAPinTakenOverFromCanal(t *testing.T) {
	pins, err := catalog.Pins.All(change.Entries{"pin/Shop/Orders": []byte(`{"version":1,"value":{"topic":"shop_orders",` +
		`"topic_id":"5/fzOb7nStydc4bbcG/AVg==","partitions":3,"hash":"canal-key","key_from":"rule","style":"canal","inherited":true}}`)})
	assert.NoError(t, err)
	assert.Equal(t, pins[change.TableName{Database: "Shop", Table: "Orders"}], change.Pin{
		Topic: "shop_orders", TopicID: "5/fzOb7nStydc4bbcG/AVg==", Partitions: 3,
		Hash: partition.CanalKey, KeyFrom: change.RuleKey, Style: string(rules.CanalStyle), Inherited: true,
	})
}

func TestThePinsOfRoutedTables(t *testing.T) {
	entries := change.Entries{}
	for key, value := range sample(t, "v3/routed") {
		entries[key] = []byte(value)
	}
	pins, err := catalog.Pins.All(entries)
	assert.NoError(t, err)
	orders, outbox := change.TableName{Database: "shop", Table: "orders"}, change.TableName{Database: "shop", Table: "outbox"}
	assert.Equal(t, pins[orders].Routing, &change.Routing{Column: "area", Asked: "region"})
	assert.Equal(t, pins[outbox].Routing.Outbox, &change.Outbox{Key: "aggregateid", Payload: "payload", Headers: map[string]string{"id": "id"}})
	assert.Equal(t, pins[outbox.On("order")].Hash, partition.Outbox)
	assert.Equal(t, pins[orders.On(change.NullBranch)].Partitions, 2)
	assert.Equal(t, pins[orders.On(change.BranchOf([]byte("Zürich/1")))].Partitions, 3)

	// They are written again as they were, under a version that the first release refuses.
	again := change.Entries{}
	for name, pin := range pins {
		catalog.Pins.Put(again, name, &pin)
	}
	assert.Equal(t, again, entries)
}
