package stored_test

import (
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

func TestARepairThatIsUnderWay(t *testing.T) {
	const sealed = `{"version":1,"value":{"request":"r","watch":"w","sent":{"inserted":1,"updated":2,"deleted":3},` +
		`"spans":[{"after":4,"through":6},{"after":9}],"healed":["b"]}}`
	name, entries := change.TableName{Database: "shop", Table: "a"}, change.Entries{"repair/shop/a": []byte(sealed)}
	stored, err := catalog.Repairs.One(entries, name)
	assert.NoError(t, err)
	for seq, want := range map[uint64]bool{4: false, 5: true, 6: true, 7: false, 10: true} {
		assert.Equal(t, stored.Covers(seq), want)
	}
	catalog.Repairs.Put(entries, name, stored)
	assert.Equal(t, string(entries["repair/shop/a"]), sealed)
}
