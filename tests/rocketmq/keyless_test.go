package rocketmq_test

import (
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// A Redis that goes back makes a whole pass void, as a crash does with one chunk.
func TestAVoidPassOverATableWithoutAKeyIsSentAgain(t *testing.T) {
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
	f.Run("snapshot DB.log", 0, "4 rows, 3 sent")
	f.Run("snapshot DB.log", 0, "4 rows, 0 sent")
	f.CatchUp(relay)
	f.Run("verify DB.log", 0)
	target := f.copyTo(f.MySQL)
	target.Exec("CREATE TABLE log (id int, v text)")
	f.Configure("apply: {state_database: copy_DB}")
	f.Run("apply --once", 0)
	assert.Equal(t, target.Query("SELECT * FROM log ORDER BY id"), f.SQL.Query("SELECT * FROM log ORDER BY id"))
}
