package faults

import (
	"slices"

	"binrelay/tests/rig"
)

// fault breaks something, and puts right what no relay can.
type fault struct {
	name   string
	inject func(*system)
}

// round is a pipeline on servers of its own, the faults that it suffers, and one verdict.
type round struct {
	name     string
	source   source
	sentinel bool
	relays   int
	// instances, if any, serve the handlers as functions behind a round-robin gateway.
	instances int
	settings  string
	faults    []fault
	// timed says that takeovers are reported, so no large transaction may delay them.
	timed bool
}

// These save time where takeovers are not measured. A badly starved machine cannot
// keep the shortest lease through a large batch, so only the long plan uses it.
const (
	shortLease    = "redis: {lease: 2s}"
	shortestLease = "redis: {lease: 1s}"
)

var (
	leaderFaults = []fault{
		killAtRandom, killInProduce, killAfterProduce, killBeforeCommit, killAfterCommit, killBeforeSave,
		commitAfterTakeover, pause, terminate,
	}
	messageFaults = []fault{lostProduceReply, lostCommitReply, strayCommit}
	redisFaults   = []fault{redisEmptied, redisEmptiedAtTakeover, redisRewound, redisRewoundAtTakeover, redisCutOff}
	binlogFaults  = []fault{binlogCut, binlogFrozen}
	largeFaults   = []fault{killInLargeProduced, killInLargeCommitted}
	topicFaults   = []fault{topicDeleted, topicShrunk}
	brokerFaults  = []fault{brokerRestart, brokerLoss}
	restarts      = []fault{mysqlRestart, mysqlCrash}
	promotions    = []fault{promotion, promotionInLarge}
	callFaults    = []fault{
		instanceKilledAfterProduce, instanceKilledBeforeCommit, instanceKilledAfterCommit, instanceCommitsLate,
		answerLost, callRepeated, callDelayed, callOutlivesLeader, callsReplayed,
	}
)

func times(n int, groups ...[]fault) []fault { return slices.Repeat(slices.Concat(groups...), n) }

// shortPlan has every fault, and those of MySQL with each kind of position.
func shortPlan() []round {
	return []round{
		{
			name: "gtid", source: source{rig.MySQL84, listed}, relays: 3, settings: shortLease,
			faults: times(1, leaderFaults, messageFaults, brokerFaults, binlogFaults, promotions, []fault{mysqlCrash}),
		},
		{
			name: "offsets", source: source{rig.MySQL84, alone}, sentinel: true, relays: 2, settings: shortLease,
			faults: times(1, topicFaults, binlogFaults, largeFaults, []fault{mysqlRestart, redisFailover}),
		},
		{
			name: "mariadb", source: source{rig.MariaDB, floating}, relays: 2, settings: shortLease,
			faults: times(1, redisFaults, binlogFaults, restarts, promotions),
		},
		{
			name: "functions", source: source{rig.MariaDB, alone}, relays: 2, instances: 3, settings: shortLease,
			faults: callFaults,
		},
	}
}

// leastChaos is the number of faults that the docs promise.
const leastChaos = 200

func chaosPlan() []round {
	return []round{
		{
			name: "default-lease", source: source{rig.MySQL84, alone}, relays: 2, timed: true,
			faults: times(15, []fault{killAtRandom, terminate}),
		},
		{
			name: "gtid-listed", source: source{rig.MySQL84, listed}, relays: 3, settings: shortestLease,
			faults: slices.Concat(
				times(5, leaderFaults, messageFaults, redisFaults, binlogFaults),
				times(2, largeFaults, topicFaults, brokerFaults, restarts, promotions)),
		},
		{
			name: "gtid-floating", source: source{rig.MySQL84, floating}, relays: 2, settings: shortestLease,
			faults: times(1, promotions),
		},
		{
			name: "offsets", source: source{rig.MySQL84, alone}, sentinel: true, relays: 2, settings: shortestLease,
			faults: slices.Concat(
				times(5, binlogFaults, []fault{redisFailover, killAfterCommit, pause}),
				times(1, largeFaults, topicFaults, restarts)),
		},
		{
			name: "mariadb-floating", source: source{rig.MariaDB, floating}, relays: 2, settings: shortestLease,
			faults: slices.Concat(
				times(4, binlogFaults, []fault{killAfterCommit, redisEmptiedAtTakeover}),
				times(2, restarts, promotions), largeFaults),
		},
		{
			name: "mariadb-listed", source: source{rig.MariaDB, listed}, relays: 2, settings: shortestLease,
			faults: times(1, restarts, promotions),
		},
		{
			name: "functions", source: source{rig.MySQL84, alone}, relays: 2, instances: 3, settings: shortLease,
			faults: times(4, callFaults, []fault{killAtRandom, redisEmptiedAtTakeover}),
		},
	}
}

// control shows that the suite can fail. Its first fault is certain to cause repeats.
var control = round{
	name: "at-least-once", source: source{rig.MariaDB, alone}, relays: 2,
	settings: "{" + shortLease + ", kafka: {delivery: at-least-once}}",
	faults:   []fault{killInLargeProduced, killAfterProduce, binlogCut},
}
