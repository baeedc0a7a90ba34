package snapshots_test

import (
	"fmt"
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestAGlobalSelectLimitHidesNoTable(t *testing.T) {
	t.Parallel()
	s := fixtureOn(t, rig.StartMySQL(t, rig.Versions()[0], fixture.GTIDFlags...))
	s.Exec("SET GLOBAL sql_select_limit = 2")
	for i := range 3 {
		fill(s, fmt.Sprint("t", i), 10)
	}
	s.Relay = s.Start()
	callSnapshot(s, 0, "--all")
	for i := range 3 {
		wantEachOnce(s, replay(s, fmt.Sprint("t", i), "v"), 10)
	}
	verified := s.Call("verify")
	s.WantText(fmt.Sprint("status ", verified.Code, verified.Stdout), "status 0", qualified(s, "t0"), qualified(s, "t1"), qualified(s, "t2"))
}
