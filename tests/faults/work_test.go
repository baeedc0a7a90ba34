package faults

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"binrelay/tests/faults/judge"
	"binrelay/tests/faults/load"
	"binrelay/tests/faults/proxy"
	"binrelay/tests/rig"
)

// work is something that an operator asks of a pipeline, and that a fault interrupts.
type work struct {
	name    string
	prepare func(*system) task
}

// task is one piece of work.
type task struct {
	// The fault strikes when the leader reaches the step cue, after it has passed that step skip times.
	// Without a cue it strikes as soon as the task has started.
	cue  proxy.Step
	skip int

	start func()
	// isDone also starts again whatever a fault has made fail.
	isDone func() bool
	// conclude tells the judge what was done.
	conclude func()
}

// during gives each fault a piece of the work to interrupt.
func during(w *work, faults ...fault) []fault {
	faults = slices.Clone(faults)
	for i := range faults {
		faults[i].during = w
	}
	return faults
}

// prepareForWork turns the transforms on. Uncompressed messages let the proxy see a snapshot's flag.
func (s *system) prepareForWork(hashed []string) {
	transforms := judge.Transforms{Hashed: hashed, Key: "a key of at least sixteen bytes"}
	var barred []string
	for amount := int64(0); amount >= load.Deepest; amount -= 5 { // an update lowers the amount by 1, so rows keep leaving and entering
		transforms.Barred, barred = append(transforms.Barred, amount), append(barred, strconv.FormatInt(amount, 10))
	}
	s.story.Transforms = transforms
	s.pipeline.Configure(fmt.Sprintf(`
transforms: [{tables: '%[1]s\.(%[2]s|(t|%[3]s)\d+)', where: 'amount NOT IN (%[4]s)', hash: [%[5]s]}]
hashing: {key: %[6]q}
tables: {exclude: ['%[1]s\.%[3]s\d+']}
kafka: {compression: none}
snapshot: {chunk_rows: 50, window: 1s}
audit: {hold: 3s}`,
		load.Database, strings.Join(slices.Concat(load.BusyTables, load.XATables), "|"), lateStem,
		strings.Join(barred, ", "), strings.Join(hashed, ", "), transforms.Key))
}

// reachCue starts a task, and holds the leader at its cue until the fault first waits for anything.
func (s *system) reachCue(w *work) task {
	const tries = 5 // a snapshot may have fewer chunks than the cue skips
	for range tries {
		t := w.prepare(s)
		if t.cue == "" {
			t.start()
			return t
		}
		var passed atomic.Int64
		trap := s.setTrap(t.cue, func(*relay) bool { return passed.Add(1) > int64(t.skip) })
		t.start()
		s.await(w.name+" to reach the step "+string(t.cue), func() bool { return len(trap.caught) > 0 || t.isDone() })
		if !s.trap.CompareAndSwap(trap, nil) {
			s.releaseCue = (<-trap.caught).release
			return t
		}
		t.conclude()
	}
	s.t.Fatalf("%s ended %d times without reaching its cue", w.name, tries)
	return task{}
}

// promise is for work on the tables that is about to begin. Call the function when binrelay has reported it done.
func (s *system) promise(tables ...string) (keep func(snapshots int)) {
	var promises []judge.Promise
	for _, table := range tables {
		promises = append(promises, judge.Promise{Table: table, N: s.load.Latest(table)})
	}
	return func(snapshots int) {
		beat := s.awaitFlow()
		for _, p := range promises {
			p.Beat, p.Snapshots = int64(beat), snapshots
			s.story.Promises = append(s.story.Promises, p)
		}
	}
}

// command is a call of binrelay that the operator repeats until it exits with 0.
type command struct {
	system  *system
	args    []string
	process *rig.Process
	runs    int
}

func (s *system) newCommand(args ...string) *command {
	s.command = &command{system: s, args: args}
	return s.command
}

// connectDirectly keeps the processes that start next from the relays' proxies and traps.
func (s *system) connectDirectly() {
	s.pipeline.Configure(fmt.Sprintf(`{mysql: {address: ["%s"]}, kafka: {brokers: ["%s"]}, redis: {url: %q}}`,
		strings.Join(s.mysql.addresses(), `", "`), strings.Join(s.kafka.Brokers, `", "`), s.redis.URL))
}

func (c *command) start() {
	c.system.connectDirectly()
	c.process = c.system.pipeline.Launch(c.args...)
	c.runs++
}

func (c *command) isDone() bool {
	if c.process.Running() {
		return false
	}
	code := c.process.Wait()
	if code == 0 {
		return true
	}
	log := strings.TrimSpace(c.process.Log())
	c.system.t.Logf("  %s exited with %d: %s", c.args[0], code, log[max(0, len(log)-300):])
	if code == 2 || strings.Contains(log, "did not finish") {
		c.system.t.Error("no fault excuses that")
	}
	c.start()
	return false
}

var commandKilled = fault{name: "kill -9 of the operator's command", inject: func(s *system) { s.command.process.Kill() }}
