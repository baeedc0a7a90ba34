package rocketmq_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// A Redis that goes back makes a whole pass void, as a crash does with one chunk.
func TestAVoidPassOverATableWithoutAKeyDoublesNoRow(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	f := newRelayed(t)
	f.Configure("{snapshot: {window: 200ms}, messages: {snapshots: true}}")
	f.Exec("CREATE TABLE log (id int, v text)", "INSERT INTO log VALUES (1, 'a'), (1, 'a'), (2, NULL)")
	f.Begin()
	f.Exec("INSERT INTO log VALUES (1, 'a')")
	f.RelayAll()
	restore := f.backUp()
	relay := f.Start()
	f.Run("snapshot DB.log", 0, "4 rows, 3 sent")
	relay.Stop()

	restore()
	relay = f.Start()
	f.Run("snapshot DB.log", 1, "only some consumers have taken", "--replace")
	f.Run("snapshot DB.log --replace", 0, "4 rows, 4 sent")
	f.CatchUp(relay)
	copies := map[string]int{} // as a consumer counts them that knows of no void numbers
	for _, record := range f.Records() {
		m := gjson.ParseBytes(record.Value)
		for _, id := range m.Get("data.#.id").Array() {
			copies[id.Str] = max(0, copies[id.Str]+map[string]int{"INSERT": 1, "DELETE": -1}[m.Get("type").Str])
		}
	}
	assert.Equal(t, copies, map[string]int{"1": 3, "2": 1})
	f.Run("verify DB.log", 0)
	target := f.copyTo(f.MySQL)
	target.Exec("CREATE TABLE log (id int, v text)")
	f.Configure("apply: {state_database: copy_DB}")
	f.Run("apply --once", 0)
	assert.Equal(t, target.Query("SELECT * FROM log ORDER BY id"), f.SQL.Query("SELECT * FROM log ORDER BY id"))
}
