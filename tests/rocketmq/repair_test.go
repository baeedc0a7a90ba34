package rocketmq_test

import "testing"

func TestARepairMendsTablesWithAKey(t *testing.T) {
	t.Parallel()
	f := newRelayed(t)
	f.Configure("snapshot: {window: 100ms}")
	f.Exec("CREATE TABLE bag (n int)")
	relay := f.Start()
	f.insert("t", 5)
	f.Exec("SET sql_log_bin = 0", "UPDATE t SET id = 9 WHERE id = 1", "UPDATE t SET v = 'b' WHERE id = 2", "INSERT INTO bag VALUES (1)", "SET sql_log_bin = 1")
	f.CatchUp(relay)
	f.Run(`verify --repair DB\..*`, 3, "DB.t: equal (5 rows in MySQL), after a repair: 1 inserted, 1 updated, 1 deleted", "it has no key, so on RocketMQ")
	f.wantKeysInPlace()
}
