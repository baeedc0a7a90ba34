package stored_test

import (
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

func TestPinsOfARenamedAndThenDroppedTable(t *testing.T) {
	stored, err := catalog.Pins.All(change.Entries{
		"pin/shop/a": []byte(`{"version":1,"value":{"topic":"shop.a","topic_id":"5/fzOb7nStydc4bbcG/AVg==","partitions":3,"hash":"canal",` +
			`"floor":1798214400000000,"gone":{"at":"2030-06-01T12:00:00Z","renamed_to":{"database":"shop","table":"b"}}}}`),
		"pin/shop/b": []byte(`{"version":1,"value":{"topic":"shop.b","topic_id":"1SNPsUaiQ1WqjkuO5mxqjg==","partitions":3,"hash":"canal",` +
			`"gone":{"at":"2030-06-02T12:00:00Z"}}}`),
	})
	assert.NoError(t, err)
	first := change.TableName{Database: "shop", Table: "a"}
	assert.Equal(t, stored[first].Floor, 1798214400000000)
	assert.Equal(t, change.Pins(stored).DroppedAt(first), time.Date(2030, 6, 2, 12, 0, 0, 0, time.UTC))
}
