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
