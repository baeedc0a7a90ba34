package faults

import (
	"os"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/faults/judge"
	"binrelay/tests/rig"
)

var (
	kills = []fault{killAtRandom, killInProduce, killAfterProduce, killBeforeCommit, killAfterCommit, killBeforeSave, terminate}
	// lateSends are the only faults that may cause repeats: in each, a send can be stored after the next term has looked at its queue.
	lateSends = slices.Concat([]fault{pause, sendAfterTakeover, sendAfterGivingUp, redisEmptied}, callFaults)
	// otherSends and rollbacks repeat nothing.
	otherSends = []fault{commitAfterTakeover, sendReplyLost, markReplyLost}
	rollbacks  = []fault{redisRewound, redisRewoundAtTakeover, redisEmptiedForAll}
)

func rocketShortPlan() []round {
	return []round{{
		name: "short", source: source{rig.MySQL84, alone}, relays: 2, settings: steadyLease,
		faults: slices.Concat(kills, []fault{
			killInLargeProduced, sendReplyLost, pause, sendAfterTakeover,
			redisEmptiedAndRestored, redisEmptiedForAll, redisRewoundAtTakeover, rewoundBrokerAway,
		}),
	}}
}

// rocketLongPlan has every fault. The quick ones come n times.
func rocketLongPlan(n int) []round {
	late := []fault{pause, sendAfterTakeover, sendAfterGivingUp, redisEmptiedAndRestored}
	return []round{
		{
			name: "steady-lease", source: source{rig.MySQL84, listed}, relays: 3, settings: steadyLease,
			faults: slices.Concat(
				times(n, kills, otherSends, rollbacks, late, binlogFaults), largeFaults,
				[]fault{rocketRestart, rocketCrash, nameServerCrash, rewoundBrokerAway, mysqlCrashAndReturn, promotion}),
		},
		{
			name: "lapsing-lease", source: source{rig.MariaDB, alone}, relays: 2, settings: shortLease,
			faults: times(n, late, []fault{killAtRandom, killAfterProduce, redisCutOff, redisRewoundAtTakeover}),
		},
		{
			name: "functions", source: source{rig.MariaDB, alone}, relays: 2, instances: 3, settings: steadyLease,
			faults: times(n, callFaults, []fault{terminate}),
		},
	}
}

func TestFaultsOnRocketMQ(t *testing.T) {
	rocket := rig.StartRocketMQ(t, rig.RocketMQOptions{Brokers: 2, Settings: map[string]string{"registerNameServerPeriod": "10000"}})
	plan, report := rocketShortPlan(), newReport()
	if *chaos {
		plan = rocketLongPlan(3)
	} else if rig.IsThorough() {
		plan = rocketLongPlan(1)
	}
	for _, r := range plan {
		t.Run(r.name, func(t *testing.T) {
			verdict := r.play(t, onRocketMQ{rocket}, report)
			if verdict.Offences != (judge.Offences{Repeated: verdict.Repeated}) {
				t.Errorf("%+v\n%s", verdict.Offences, strings.Join(verdict.Examples, "\n"))
			}
		})
	}
	if *chaos || testing.Verbose() {
		report.print(os.Stdout, "RocketMQ "+rig.RocketMQVersion())
	}
}

// blameRepeats finds the fault during which the broker stored each repeat. Under a steady lease only a late send excuses one.
func (s *system) blameRepeats(copies []rig.Record) {
	forbidden := map[string]int{}
	for _, record := range copies {
		name := "the start"
		for _, f := range s.suffered {
			if !record.Time.Before(f.began) {
				name = f.name
			}
		}
		s.report.repeats[name]++
		if s.steady && !slices.ContainsFunc(lateSends, func(f fault) bool { return f.name == name }) {
			forbidden[name]++
		}
	}
	for name, count := range forbidden {
		s.t.Errorf("%q must repeat nothing, and repeated %d changes", name, count)
	}
}
