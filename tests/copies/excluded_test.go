package copies_test

import "testing"

func TestApplyStopsWhereATableWasExcludedForAWhile(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `{}`).withTarget(`{}`).start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	s.apply(0)
	s.Relay.Stop()

	s.Configure(`tables: {exclude: ['.*\.t']}`)
	s.Exec("INSERT INTO t VALUES (2)")
	s.CatchUp(s.start().Relay)
	s.Relay.Stop()

	s.Configure(`tables: {exclude: []}`)
	s.Exec("INSERT INTO t VALUES (3)")
	s.WantText(s.start().apply(1), s.DB+".t", "had been excluded", "may have been skipped")
	s.WantText(s.Relay.Log(), "captured again")
	s.wantInTarget("SELECT id FROM t", "1")
}
