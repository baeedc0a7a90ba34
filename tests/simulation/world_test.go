package simulation

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/tests/simulation/memqueue"
	"binrelay/tests/simulation/memredis"
	"binrelay/tests/simulation/network"
)

const (
	// stormLength is how long a run has faults and changes.
	stormLength = time.Minute
	growEvery   = 20 * time.Second
	// recoveryLimit is how long after the storm all must be read, and the topics repaired. Late calls go on for network.LongestDelay.
	recoveryLimit = 3 * time.Minute
)

// On Kafka the auditor is to move the archive from its old topic to its new one, from moveAt on.
const (
	oldArchive, newArchive = "archive-old", "archive-new"
	archivists             = "archivists"
	moveAt                 = stormLength / 3
)

// allSettings has the pipeline's on each queue, and the auditor's for the move.
type allSettings struct{ kafka, rocketMQ, moved config.Pipeline }

// setup is what a seed chooses for a whole run. Each run has only some kinds of fault,
// since with all of them a pipeline seldom gets far enough for a rare order of events.
type setup struct {
	kind       memqueue.Kind
	functions  bool
	relays     int
	rates      network.Rates
	mishaps    []mishap
	mishapRate float64
}

func chooseSetup(dice network.Dice) setup {
	s := setup{
		kind: network.Pick(dice, memqueue.Kafka, memqueue.Kafka, memqueue.RocketMQ), functions: dice.Chance(0.5), relays: 1 + dice.IntN(3),
		rates: network.Rates{Severe: network.Pick(dice, 0.1, 0.3, 0.7), Calls: map[network.Server]float64{
			network.Queue:    network.Pick(dice, 0.05, 0.2, 0.4),
			network.Redis:    network.Pick(dice, 0.1, 0.2, 0.4),
			network.Function: network.Pick(dice, 0.2, 0.4),
		}},
		mishapRate: network.Pick(dice, 0.03, 0.1, 0.3),
	}
	for range 4 {
		s.mishaps = append(s.mishaps, network.Pick(dice, mishaps...))
	}
	return s
}

func (s setup) String() string {
	return fmt.Sprintf("%s, %d relays, handlers as functions: %t", s.kind, s.relays, s.functions)
}

// world is one run.
type world struct {
	setup           setup
	settings, moved config.Pipeline
	began           time.Time
	// trace may be nil.
	trace io.Writer

	net        *network.Network
	cluster    *memqueue.Cluster
	redis      *memredis.Server
	binlog     binlog
	judge      *judge
	busyTopics []string
	instances  [3]atomic.Pointer[instance]

	running sync.WaitGroup
	// calm says that the storm is over, and repaired that an audit has since left no topic to grow or to move.
	calm, repaired atomic.Bool

	// mu guards processes and work.
	mu        sync.Mutex
	processes map[string]*process
	work      map[string]int
}

// result is what became of a run.
type result struct {
	setup setup
	// breach is nil if the run kept every promise.
	breach *breach
	// faults and work are counts by name. Work shows that the faults left something to disturb.
	faults, work map[string]int
	digest       uint64
}

// simulate must run in a bubble of testing/synctest.
func simulate(seed uint64, settings allSettings, trace io.Writer) result {
	w := newWorld(seed, settings, trace)
	ctx, stop := context.WithCancel(context.Background())
	for i := range w.setup.relays {
		w.keepRunning(ctx, fmt.Sprint("relay", i), 3*time.Second, w.relay)
	}
	w.keepRunning(ctx, "auditor", 4*time.Second, w.audit)
	w.keepRunning(ctx, "operator", 4*time.Second, w.operate)
	w.running.Go(func() { w.consume(ctx) })
	w.storm()
	w.calm.Store(true)
	w.awaitRecovery()
	digest := w.net.Digest()
	stop()
	w.running.Wait()
	// Calls that are still on their way must do no harm either.
	time.Sleep(10 * network.LongestDelay)
	for _, topic := range w.busyTopics {
		w.cluster.Poll(topic, func(int32) bool { return true }, w.read)
	}
	breach, missing := w.judge.verdict()
	if unknown := w.redis.Unknown(); len(unknown) > 0 {
		panic(fmt.Sprintf("package memredis lacks the commands %q", unknown))
	}
	w.work["changes"] = w.judge.owed - missing
	return result{w.setup, breach, w.net.Faults(), w.work, digest}
}

func newWorld(seed uint64, settings allSettings, trace io.Writer) *world {
	w := &world{began: time.Now(), trace: trace, net: network.New(seed, trace), redis: memredis.NewServer(), processes: map[string]*process{}, work: map[string]int{}}
	w.setup = chooseSetup(w.net.Dice("setup"))
	w.settings, w.moved, w.cluster = settings.kafka, settings.moved, memqueue.NewCluster(w.setup.kind)
	if w.setup.kind == memqueue.RocketMQ {
		w.settings = settings.rocketMQ
	}
	w.binlog = writeBinlog(w.net.Dice("binlog"), stormLength)
	w.judge = newJudge(w.binlog, w.settings.StateInRedis())
	for _, table := range busyTables {
		topic := w.settings.Topics.For(nameOf(table)).TopicNames(nameOf(table)).Plain
		w.busyTopics = append(w.busyTopics, topic)
		w.cluster.Join("readers", topic)
	}
	w.cluster.Join(archivists, oldArchive)
	w.busyTopics = append(w.busyTopics, newArchive)
	w.cluster.OnStored = func(topic queue.Topic, record change.Record) {
		if !slices.Contains(w.busyTopics, topic.Name) {
			w.read(topic, record)
		}
	}
	w.cluster.OnDeleted = func(topic queue.Topic) { w.judge.seeDeletion(topic, time.Duration(w.settings.Audit.Grace)) }
	for slot := range w.instances {
		w.startInstance(slot)
	}
	return w
}

// moves reports whether the archive's consumers are stopped for its move, or have gone on after it.
func (w *world) moves() bool { return w.setup.kind == memqueue.Kafka && time.Since(w.began) >= moveAt }

func (w *world) awaitRecovery() {
	for deadline := time.Now().Add(recoveryLimit); ; time.Sleep(250 * time.Millisecond) {
		breach, missing := w.judge.verdict()
		if breach != nil || missing == 0 && w.repaired.Load() {
			return
		}
		if time.Now().After(deadline) {
			w.judge.report(stuck, "%s after the last fault, %d changes are unread; topics repaired: %t", recoveryLimit, missing, w.repaired.Load())
		}
	}
}

// enlist notes the process that has the name now, or with nil that none has.
func (w *world) enlist(name string, p *process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.processes[name] = p; p == nil {
		delete(w.processes, name)
	}
}

func (w *world) living() []*process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.processes), func(a, b *process) int { return strings.Compare(a.link.Name, b.link.Name) })
}

func (w *world) note(work string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.work[work]++
}

func (w *world) logOf(p *process) *slog.Logger { return slog.New(processLog{w, p.link.Name}) }

// processLog counts terms, and adds a process's log to the trace.
type processLog struct {
	world *world
	name  string
}

func (processLog) Enabled(context.Context, slog.Level) bool { return true }
func (l processLog) WithAttrs([]slog.Attr) slog.Handler     { return l }
func (l processLog) WithGroup(string) slog.Handler          { return l }

func (l processLog) Handle(_ context.Context, record slog.Record) error {
	if record.Message == "leading" {
		l.world.note("terms")
	}
	if l.world.trace != nil {
		attrs := slices.Collect(record.Attrs)
		l.world.net.Tracef("%s logs: %s %v", l.name, record.Message, attrs)
	}
	return nil
}
