package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/tests/faults/load"
	"binrelay/tests/faults/proxy"
)

var reload = &work{"a reload", prepareReload}

// lateStem begins the names of the tables that are excluded until a reload.
const lateStem = "late"

// prepareReload includes a table that has rows and is being written, so the relay also takes its first
// snapshot. The fault strikes right after the signal, as the table's topic is created, or in the snapshot.
func prepareReload(s *system) task {
	table := s.load.AddNamed(lateStem)
	s.load.Fill(table)
	s.load.Choose(table)
	s.applier.createTable(table)
	s.awaitFlow()
	keep := s.promise(table)
	s.story.Inclusions[table], s.story.Initial = 0, true
	s.pipeline.Configure(fmt.Sprintf(`{snapshot: {initial: true}, tables: {overrides: [{include: '%s\.(%s)'}]}}`,
		load.Database, strings.Join(slices.Sorted(maps.Keys(s.story.Inclusions)), "|")))

	// The standbys go first, since a leader with the old file would exclude the table again.
	leader := s.leader()
	for _, r := range s.relays {
		if r != leader {
			s.await("a standby to reload", r.signalReload())
		}
	}
	var hasReloaded func() bool
	return task{
		cue:   []proxy.Step{"", proxy.Altered, proxy.ProducingRead}[s.random.IntN(3)],
		start: func() { hasReloaded = leader.signalReload() },
		isDone: func() bool {
			if !hasReloaded() {
				return false
			}
			if s.story.Inclusions[table] == 0 {
				s.story.Inclusions[table] = s.load.Latest(table)
			}
			return s.snapshotIsDone(table)
		},
		conclude: func() { keep(1) },
	}
}

// signalReload returns a function that tells whether the relay has the new settings. That
// function signals again after a refusal, since the relay needs its servers to check the new rules.
func (r *relay) signalReload() (hasReloaded func() bool) {
	process, seen := r.reloadable, 0
	signal := func() {
		seen = len(process.Log())
		r.system.pipeline.Configure(r.settings)
		process.Reload()
	}
	signal()
	return func() bool {
		if r.process.Load() != process.Process {
			return true // its successor starts with the new file
		}
		log := process.Log()[seen:]
		if strings.Contains(log, "the reload is refused") {
			r.system.t.Log("  the reload was refused")
			signal()
			return false
		}
		return strings.Contains(log, "reloaded")
	}
}

func (s *system) snapshotIsDone(table string) bool {
	type snapshot struct{ Table, State string }
	var list struct{ Snapshots []snapshot }
	s.connectDirectly()
	result := s.pipeline.Call("snapshot", "--list", "--json")
	return json.Unmarshal([]byte(result.Stdout), &list) == nil && slices.Contains(list.Snapshots, snapshot{table, "done"})
}
