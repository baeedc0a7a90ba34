package faults

import (
	"fmt"
	"slices"

	"binrelay/tests/faults/judge"
	"binrelay/tests/faults/load"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

var (
	applierKilledBeforeCommit = fault{name: "apply: kill -9 before the commit arrives", inject: killApplierAt(proxy.Applying)}
	applierKilledAfterCommit  = fault{name: "apply: kill -9 after the commit", inject: killApplierAt(proxy.Applied)}
	applierLosesReply         = fault{name: "apply: reply to COMMIT lost", inject: func(s *system) { s.catchApplier(proxy.Applied).drop() }}
	targetCrash               = fault{name: "apply: target killed and restarted", inject: crashTarget}
)

// applier is `binrelay apply`, and the server that it writes to.
type applier struct {
	relay
	target *rig.MySQL
}

func (s *system) startApplier() *applier {
	a := &applier{relay: relay{system: s, args: []string{"apply"}}, target: rig.StartMySQL(s.t, s.mysql.version, rebuildAtAlter)}
	s.mysql.run(a.target, "CREATE DATABASE "+load.Database)
	between := proxy.Target(s.t, a.target.Addr, func(step proxy.Step, link *proxy.Link) { s.watch(&a.relay, step, link) })
	s.pipeline.Configure(fmt.Sprintf(`apply: {address: %q, tables: [{from: '%s\..*', to: '%[2]s.{table}'}]}`, between.Addr, load.Database))
	a.start()
	return a
}

func (a *applier) start() {
	a.system.connectDirectly()
	a.launch()
}

// createTable is for a table whose CREATE the topics lack.
func (a *applier) createTable(table string) {
	typeOf := func(column string) string {
		if slices.Contains(a.system.story.Transforms.Hashed, column) {
			return "varchar(64)"
		}
		return "bigint"
	}
	a.system.mysql.run(a.target, fmt.Sprintf("CREATE TABLE %s.%s (id %s PRIMARY KEY, stamp %s, amount bigint, shape_0 int, filler text)",
		load.Database, table, typeOf("id"), typeOf("stamp")))
}

// catchUp stops the writers until the target has all, which on a starved machine it otherwise never has.
func (a *applier) catchUp() {
	defer a.system.load.Pause()()
	awaitBeat(a.system.t, a.target, a.system.load.Beat())
}

// catchApplier waits for a step that only the applier reaches.
func (s *system) catchApplier(step proxy.Step) held {
	s.t.Helper()
	return s.awaitCatch(s.setTrap(step, func(*relay) bool { return true }))
}

func killApplierAt(step proxy.Step) func(*system) {
	return func(s *system) {
		s.catchApplier(step).killSender()
		s.applier.start()
	}
}

func crashTarget(s *system) {
	s.catchApplier(proxy.Applying).release()
	s.applier.target.Kill(s.t)
	s.applier.target.Start(s.t)
}

// verdict lets the applier finish, and compares its target with the source.
func (a *applier) verdict(truth load.Truth) judge.Verdict {
	s := a.system
	a.terminate()
	s.connectDirectly()
	if result := s.pipeline.Call("apply", "--once"); result.Code != 0 {
		s.t.Errorf("apply --once exited with %d: %s", result.Code, result.Stderr)
	}
	return judge.CompareCopy(truth, s.story.Transforms, load.ReadCopy(s.t, a.target))
}
