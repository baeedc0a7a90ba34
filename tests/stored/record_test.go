package stored_test

import (
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/tests/assert"
)

func TestTheStateOfAPipelineToRocketMQ(t *testing.T) {
	const stored = `{"version":3,"value":{"mark":{"id":"M2","term":3,"source":"mysql:u","position":{"offset":4},"seq":9,"catalog_id":"M1",` +
		`"numbering":"0a1b/M0","reached":12,"brokers":{"broker-a":9,"broker-b":7}},"position":{"offset":5}}}`
	progress, err := catalog.Unseal[checkpoint.Progress]([]byte(stored))
	assert.NoError(t, err)
	assert.Equal(t, string(catalog.SealRecord(progress)), stored)

	pins, err := catalog.Pins.All(change.Entries{"pin/shop/orders": []byte(`{"version":1,"value":{"topic":"shop_orders",` +
		`"topic_id":"4711","partitions":4,"queues":"broker-a:0-1,broker-b:0-0,broker-a:2-2","hash":"canal"}}`)})
	assert.NoError(t, err)
	layout := pins[change.TableName{Database: "shop", Table: "orders"}].Queues
	assert.Equal(t, layout.Slots(), []change.Slot{{Broker: "broker-a"}, {Broker: "broker-a", Queue: 1}, {Broker: "broker-b"}, {Broker: "broker-a", Queue: 2}})
	assert.Equal(t, layout.First(4), layout)
	assert.Equal(t, change.Layout("broker-a:0-1000000000").Slots(), nil)
}
