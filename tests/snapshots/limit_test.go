package snapshots_test

import (
	"fmt"
	"testing"

	"binrelay/tests/rig"
)

func TestAGlobalSelectLimitHidesNoTable(t *testing.T) {
	t.Parallel()
	s := newStage(t, rig.StartMySQL(t, rig.Versions()[0], gtidFlags...))
	s.Exec("SET GLOBAL sql_select_limit = 2")
	for i := range 3 {
		s.fill(fmt.Sprint("t", i), 10)
	}
	s.relay = s.Start()
	s.snapshot(0, "--all")
	for i := range 3 {
		s.wantEachOnce(s.replay(fmt.Sprint("t", i), "v"), 10)
	}
	verified := s.Call("verify")
	s.wantIn(fmt.Sprint("status ", verified.Code, verified.Stdout), "status 0", s.name("t0"), s.name("t1"), s.name("t2"))
}
