package copies_test

import (
	"testing"

	"binrelay/tests/rig"
)

func TestANewTargetMissesWhatARetiredTopicHeld(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "audit: {idle_after: 1s, grace: 1s, settle: 0s, protect: ['rig\\..*']}").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	s.target.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	s.CatchUp(s.Relay)
	rig.WaitFor(t, "the topic to be retired", func() bool {
		s.Call("audit", "--apply")
		return len(s.Topics()) == 0
	})
	s.WantText(s.apply(1), "gone before the target first read them")

	s.Exec("INSERT INTO t VALUES (2)")
	s.Configure("apply: {state_database: copy_" + s.DB + "}")
	s.WantText(s.apply(1), "gone before the target first read them")
	s.WantExit(0, "snapshot", s.DB+".t")
	s.apply(0)
	s.wantEqual("t")
}

func TestSettingsThatLeaveChangesOut(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	s.apply(0)
	s.Configure(`tables: {exclude: ['.*\.t']}`)
	s.WantText(s.apply(0), "no longer captures")
	s.Configure("mysql: {accept_statements: true}")
	s.WantText(s.WantExit(0, "apply", "--once").Stderr, "leaves changes out of the topics")
	s.Configure("{mysql: {accept_statements: false}, messages: {skip: [delete]}}")
	s.WantText(s.WantExit(0, "apply", "--once").Stderr, "leaves changes out of the topics")
}

func TestADroppedShardsRowsStayGuarded(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "").withTarget(`apply: {state_database: copy_DB, tables: [{from: 'DB\..*', to: copy_DB.merged}]}`).start()
	s.Exec("CREATE TABLE shard1 (id int PRIMARY KEY)", "INSERT INTO shard1 VALUES (1)")
	s.apply(0)
	// This is all that is left of a shard whose pin the relay has forgotten.
	s.target.Exec("INSERT INTO applied_tables VALUES ('" + s.Name + "', '" + s.DB + "', 'shard2', 1, '')")
	s.Exec("TRUNCATE shard1")
	s.WantText(s.apply(1), "other tables share its target")
}
