package snapshot

import (
	"log/slog"
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/tests/assert"
)

func TestOnlyTheSameKeyGoesOnFromASealedCursor(t *testing.T) {
	name, entries := change.TableName{Database: "d", Table: "t"}, change.Entries{}
	load := func(key config.Secret) *plan {
		sealer, err := newSealer(key)
		assert.NoError(t, err)
		p, err := loadPlan(entries, sealer, slog.New(slog.DiscardHandler))
		assert.NoError(t, err)
		return p
	}
	p := load("one")
	j := p.ask(name, 0)
	j.Cursor, j.AtEnd, j.Owed, j.Rows = [][]byte{[]byte("last")}, true, [][][]byte{{[]byte("owed")}}, 9
	j.admitted = j.Cursor
	p.save(entries)

	assert.Equal(t, load("one").jobs[name].Snapshot, j.Snapshot)
	for _, key := range []config.Secret{"another", ""} {
		assert.Equal(t, load(key).jobs[name].Snapshot, catalog.Snapshot{State: j.State, Asked: j.Asked})
	}
}
