package copies_test

import "testing"

func TestApplyStopsWhereATableWasExcludedForAWhile(t *testing.T) {
	s := onFirstVersion(t, `{}`).withTarget(`{}`).start()
	s.exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	s.apply(0)
	s.relay.Stop()

	s.Configure(`tables: {exclude: ['.*\.t']}`)
	s.exec("INSERT INTO t VALUES (2)")
	s.CatchUp(s.start().relay)
	s.relay.Stop()

	s.Configure(`tables: {exclude: []}`)
	s.exec("INSERT INTO t VALUES (3)")
	s.wantText(s.start().apply(1), s.db+".t", "had been excluded", "may have been skipped")
	s.wantText(s.relay.Log(), "captured again")
	s.wantInTarget("SELECT id FROM t", "1")
}
