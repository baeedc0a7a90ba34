package faults

import (
	"binrelay/tests/faults/load"
	"binrelay/tests/faults/proxy"
)

var (
	snapshot = &work{"a snapshot", prepareSnapshot}
	repair   = &work{"verify --repair", prepareRepair}
)

// prepareSnapshot reads a table that keeps being altered, and whose topic lacks rows, and one that XA transactions write.
func prepareSnapshot(s *system) task {
	altered, underXA := load.BusyTables[1], load.XATables[0]
	s.load.Outdate(altered, s.random)
	keep := s.promise(altered, underXA)
	c := s.newCommand("snapshot", load.Database+"."+altered, load.Database+"."+underXA)
	return task{cue: proxy.ProducingRead, skip: s.random.IntN(4), start: c.start, isDone: c.isDone, conclude: func() { keep(c.runs) }}
}

// prepareRepair has the fault strike as the leader takes one of verify's two requests, or as it sends the rows.
func prepareRepair(s *system) task {
	s.load.Choose(s.falsified)
	s.load.Falsify(s.falsified, s.random)
	keep := s.promise(s.falsified)
	c := s.newCommand("verify", "--repair", "--limit=1", load.Database+"."+s.falsified)
	t := task{cue: proxy.ProducingRead, start: c.start, isDone: c.isDone, conclude: func() { keep(0) }}
	if s.random.IntN(3) == 0 {
		t.cue, t.skip = proxy.TakingRepair, 2*s.random.IntN(2) // the leader reads the list until it is empty
	}
	return t
}
