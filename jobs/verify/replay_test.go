package verify

import (
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/format/canal"
	"binrelay/shared/format/message"
	"binrelay/tests/assert"
)

func TestATombstoneStandsInForItsDeleteIfItNamesTheRow(t *testing.T) {
	name := change.TableName{Database: "d", Table: "t"}
	definition := &change.Definition{Columns: []change.Column{{Name: "id", Type: "int"}, {Name: "region", Type: "int"}}}
	own := &table{Table: change.Table{Name: name, Definition: definition}}
	r := &replay{check: &check{}, strands: map[change.TableName]*strand{name: {table: own}}}
	tombstone := &message.Message{Tombstone: true, Seq: 7, Erased: canal.ReadKey([]byte(`{"database":"d","table":"t","key":{"id":"1"}}`))}
	for _, own.key = range [][]int{nil, {0, 1}} {
		assert.Equal(t, r.erasedBy(tombstone).Tombstone, true)
	}
	own.key = []int{0}
	erased := r.erasedBy(tombstone)
	assert.Equal(t, erased.Kind == change.Delete && !erased.Tombstone && erased.Table == name && erased.Seq == 7, true)

	pins := change.Pins{name: {Topic: "one"}, {Table: "a"}: {Topic: "both"}, {Table: "b"}: {Topic: "both"}}
	assert.Equal(t, onlyTable(pins, "one"), name)
	assert.Equal(t, onlyTable(pins, "both"), change.TableName{})
}
