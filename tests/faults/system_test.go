package faults

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/faults/judge"
	"binrelay/tests/faults/load"
	"binrelay/tests/rig"
)

// system is one pipeline under load, with all that a fault can reach. On a busy
// machine a lease can lapse unprovoked, so nothing here counts on who leads.
type system struct {
	t      *testing.T
	random *rand.Rand
	report *report

	mysql *database
	queue destination
	// kafka, admin and beats are nil on RocketMQ, and rocket is nil on Kafka.
	kafka       *rig.Kafka
	admin       *kadm.Client
	beats       *kgo.Client
	rocket      *rig.RocketMQ
	redis       *rig.Redis // nil with Sentinel
	redisClient *redis.Client
	sentinels   *sentinelGroup

	pipeline *rig.Pipeline
	relays   []*relay
	gateway  *gateway // nil where the handlers run in the relays
	trap     atomic.Pointer[trap]

	load     *load.Workload
	newBeats func() [][]byte
	story    judge.Story
	suffered []injection

	// These serve the rounds with work. falsified is the table that needs repairs.
	applier    *applier
	command    *command
	falsified  string
	releaseCue func()

	// steady says that the round has steadyLease.
	steady bool
	timed  bool
	orphan *orphan
}

// injection is a fault, and when it began.
type injection struct {
	name  string
	began time.Time
}

func newSystem(t *testing.T, r round, queue destination, report *report) *system {
	s := &system{
		t: t, random: rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(r.name))))), report: report,
		mysql: startDatabase(t, r.source), queue: queue, steady: r.settings == steadyLease, timed: r.timed,
		story: judge.Story{Deletions: map[string]int64{}, Inclusions: map[string]int64{}, Growths: map[string]int{}},
	}
	if r.sentinel {
		s.sentinels = startSentinelGroup(t)
	} else {
		s.redis = rig.StartRedis(t)
		s.redisClient = connectRedis(t, s.redis)
	}
	// Each relay has its own address for Redis.
	s.pipeline = rig.NewPipeline(t, s.mysql.primary, queue.join(s), &rig.Redis{})
	s.pipeline.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, mysql: {timeout: 3s}}`, load.Database))
	s.pipeline.Configure(r.settings)
	if r.hashed != nil {
		s.prepareForWork(r.hashed)
	}
	if r.instances > 0 {
		s.gateway = s.startGateway(r.instances)
	}
	for range r.relays {
		s.relays = append(s.relays, s.newRelay())
	}
	s.restartRelays()
	if r.hashed != nil {
		s.applier = s.startApplier()
	}

	s.load = load.Start(t, s.mysql.primary, *seed)
	if r.hashed != nil {
		s.falsified = s.load.AddTable()
		s.load.Fill(s.falsified)
	}
	s.newBeats = queue.subscribe(s)
	s.awaitFlow()
	return s
}

func (s *system) topic(table string) string { return s.pipeline.TopicOf(load.Database + "." + table) }

// await gives up at once if the workload has failed, or a relay has ended by itself.
func (s *system) await(what string, condition func() bool) {
	s.t.Helper()
	defer s.noteIfSlow(what, time.Now())
	s.endOrphanedLease()
	if s.releaseCue != nil {
		s.releaseCue()
	}
	watched := slices.Clip(s.relays)
	if s.applier != nil {
		watched = append(watched, &s.applier.relay)
	}
	rig.WaitFor(s.t, what, func() bool {
		for _, r := range watched {
			if process := r.process.Load(); process != nil && !process.Running() {
				s.t.Errorf("process %d has ended by itself", process.PID())
			}
		}
		if s.t.Failed() {
			s.t.Fatalf("gave up waiting for %s", what)
		}
		return condition()
	})
}

func (s *system) noteIfSlow(what string, began time.Time) {
	if took := time.Since(began); took > 5*time.Second {
		s.t.Logf("  waited %s for %s", took.Round(time.Second), what)
	}
}

// awaitFlow commits a row and waits until a read_committed consumer has it.
func (s *system) awaitFlow() (id int) {
	s.t.Helper()
	id = s.load.Beat()
	beat := fmt.Appendf(nil, `"id":"%d"`, id)
	s.await("a new row to reach the consumer", func() bool {
		return slices.ContainsFunc(s.newBeats(), func(value []byte) bool { return bytes.Contains(value, beat) })
	})
	return id
}

// restartRelays replaces the processes that a fault has ended, and waits until all are ready.
func (s *system) restartRelays() {
	s.t.Helper()
	for _, r := range s.relays {
		if r.process.Load() == nil {
			r.launch()
		}
	}
	s.await("one leader, and standbys", func() bool {
		leaders := 0
		for _, r := range s.relays {
			if !r.ready() {
				return false
			} else if r.leads() {
				leaders++
			}
		}
		return leaders == 1
	})
}

func (s *system) leader() *relay {
	s.t.Helper()
	var i int
	s.await("a leader", func() bool {
		i = slices.IndexFunc(s.relays, (*relay).leads)
		return i >= 0
	})
	return s.relays[i]
}

// suffer injects a fault, and waits until the pipeline is whole again.
func (s *system) suffer(f fault) {
	var interrupted task
	name := f.name
	if f.during != nil {
		interrupted, name = s.reachCue(f.during), f.name+", during "+f.during.name
	}
	began := time.Now()
	s.t.Logf("%s %s %s", began.Format("15:04:05.0"), name, interrupted.cue)
	s.suffered = append(s.suffered, injection{f.name, began})
	f.inject(s)
	s.awaitFlow()
	s.restartRelays()
	s.settle()
	if f.during != nil {
		s.await(f.during.name+" to end", interrupted.isDone)
		interrupted.conclude()
	}
	s.report.countFault(f.name, time.Since(began))
}

// verdict ends the writes and judges all that the consumer can read.
func (s *system) verdict() judge.Verdict {
	s.load.Stop()
	// Without transactions a beat can overtake the rest of its batch, but not the batch before.
	s.awaitFlow()
	s.awaitFlow()
	truth := s.load.Truth()
	verdict := judge.Compare(truth, s.story, s.queue.records(s))
	if s.applier != nil {
		copied := s.applier.verdict(truth)
		verdict.Wrong += copied.Wrong
		verdict.Examples = append(verdict.Examples, copied.Examples...)
	}
	if s.rocket != nil {
		s.blameRepeats(verdict.Copies)
	}
	return verdict
}
