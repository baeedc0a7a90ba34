package faults

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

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

	mysql     *database
	kafka     *rig.Kafka
	admin     *kadm.Client
	redis     *rig.Redis // nil with Sentinel
	sentinels *sentinelGroup

	pipeline *rig.Pipeline
	relays   []*relay
	gateway  *gateway // nil where the handlers run in the relays
	trap     atomic.Pointer[trap]

	load      *load.Workload
	beats     *kgo.Client
	deletions judge.Deletions
}

func newSystem(t *testing.T, r round, kafka *rig.Kafka, report *report) *system {
	s := &system{
		t: t, random: rand.New(rand.NewPCG(*seed, 0)), report: report,
		mysql: startDatabase(t, r.source), kafka: kafka, admin: kafka.Admin(t), deletions: judge.Deletions{},
	}
	if r.sentinel {
		s.sentinels = startSentinelGroup(t)
	} else {
		s.redis = rig.StartRedis(t)
	}
	// Each relay has its own address for Redis.
	s.pipeline = rig.NewPipeline(t, s.mysql.primary, kafka, &rig.Redis{})
	s.pipeline.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, mysql: {timeout: 3s}}`, load.Database))
	s.pipeline.Configure(r.settings)
	if r.instances > 0 {
		s.gateway = s.startGateway(r.instances)
	}
	for range r.relays {
		s.relays = append(s.relays, s.newRelay())
	}
	s.restartRelays()

	s.load = load.Start(t, s.mysql.primary, *seed)
	s.await("the topic of the beats", func() bool { return len(kafka.Topics(t, s.topic(load.Beats))) > 0 })
	s.beats = kafka.Client(t, kgo.ConsumeTopics(s.topic(load.Beats)), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(100*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))
	s.awaitFlow()
	return s
}

func (s *system) topic(table string) string { return s.pipeline.Prefix + load.Database + "." + table }

// await gives up at once if the workload has failed, or a relay has ended by itself.
func (s *system) await(what string, condition func() bool) {
	s.t.Helper()
	defer s.noteIfSlow(what, time.Now())
	rig.WaitFor(s.t, what, func() bool {
		for _, r := range s.relays {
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
func (s *system) awaitFlow() {
	s.t.Helper()
	beat := fmt.Appendf(nil, `"id":"%d"`, s.load.Beat())
	s.await("a new row to reach the consumer", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		defer cancel()
		return slices.ContainsFunc(s.beats.PollFetches(ctx).Records(), func(r *kgo.Record) bool { return bytes.Contains(r.Value, beat) })
	})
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
	began := time.Now()
	s.t.Logf("%s %s", began.Format(time.TimeOnly), f.name)
	f.inject(s)
	s.awaitFlow()
	s.restartRelays()
	s.report.countFault(f.name, time.Since(began))
}

// verdict ends the writes and judges all that the consumer can read.
func (s *system) verdict() judge.Verdict {
	s.load.Stop()
	// Without transactions a beat can overtake the rest of its batch, but not the batch before.
	s.awaitFlow()
	s.awaitFlow()
	return judge.Compare(s.load.Truth(), s.deletions, s.pipeline.Records())
}
