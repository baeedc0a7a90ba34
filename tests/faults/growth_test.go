package faults

import (
	"fmt"
	"regexp"

	"binrelay/tests/faults/load"
	"binrelay/tests/faults/proxy"
)

var growth = &work{"the growth of a topic", prepareGrowth}

// prepareGrowth has the auditor give a busy table one more partition. The applier is the consumer
// group that it must wait for. The fault strikes as the leader grants the hold, or confirms the new pin.
func prepareGrowth(s *system) task {
	table := load.BusyTables[s.random.IntN(len(load.BusyTables))]
	topic := s.topic(table)
	var before int
	s.await("the topic", func() bool {
		before = len(s.describe(topic).Partitions)
		return before > 0
	})
	s.story.Growths[table]++
	// A relay that restarts gets this too, and its pin overrules it.
	s.pipeline.Configure(fmt.Sprintf(`topics: {rules: [{tables: '%s\.%s', partitions: %d}]}`, load.Database, table, before+1))
	c := s.newCommand("audit", "--apply=undersized", "--topic", regexp.QuoteMeta(topic))
	isDone := func() bool {
		if !c.process.Running() && c.process.Wait() != 0 {
			s.applier.catchUp() // the auditor does not hold the relay for a group that is far behind
		}
		return c.isDone()
	}
	return task{cue: proxy.Holding, skip: s.random.IntN(4) / 3, start: c.start, isDone: isDone, conclude: func() {
		s.await("a row in the new partition", func() bool {
			ends, _ := s.admin.ListEndOffsets(s.t.Context(), topic) // a broker may not know the partition yet
			return ends[topic][int32(before)].Offset > 0
		})
	}}
}
