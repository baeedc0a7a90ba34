package faults

import (
	"fmt"
	"slices"

	"binrelay/tests/rig"
)

// fault breaks something, and puts right what no relay can.
type fault struct {
	name   string
	inject func(*system)
	// during, if set, is under way when the fault strikes.
	during *work
}

// round is a pipeline on servers of its own, the faults that it suffers, and one verdict.
type round struct {
	name     string
	source   source
	sentinel bool
	relays   int
	// oneBroker takes far less of the processors than three. It cannot lose a broker, or have a batch half produced.
	oneBroker bool
	// instances, if any, serve the handlers as functions behind a round-robin gateway.
	instances int
	settings  string
	faults    []fault
	// hashed names the columns to hash in a round with work. Such a round also has a filter and an applier.
	hashed []string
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
	applierFaults = []fault{applierKilledBeforeCommit, applierKilledAfterCommit, applierLosesReply}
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
			name: "offsets", source: source{rig.MySQL84, alone}, sentinel: true, relays: 2, oneBroker: true, settings: shortLease,
			faults: times(1, topicFaults, binlogFaults, largeFaults, []fault{mysqlRestart, redisFailover}),
		},
		{
			name: "mariadb", source: source{rig.MariaDB, floating}, relays: 2, oneBroker: true, settings: shortLease,
			faults: times(1, redisFaults, binlogFaults, restarts, promotions),
		},
		{
			name: "functions", source: source{rig.MariaDB, alone}, relays: 2, oneBroker: true, instances: 3, settings: shortLease,
			faults: callFaults,
		},
		{
			name: "work", source: source{rig.MariaDB, alone}, relays: 2, oneBroker: true, settings: shortLease, hashed: []string{"stamp"},
			faults: slices.Concat(applierFaults, []fault{targetCrash},
				during(snapshot, killAfterCommit), during(repair, commandKilled), during(growth, killBeforeCommit), during(reload, killAfterProduce)),
		},
	}
}

// leastChaos is the number of faults that the docs promise.
const leastChaos = 1000

func chaosPlan() []round { return slices.Concat(workRounds(), streamRounds()) }

// workRounds interrupt each kind of work on each kind of position. The names are such as repair-mariadb-1.
func workRounds() (rounds []round) {
	quick := slices.Concat(leaderFaults, applierFaults,
		[]fault{lostProduceReply, lostCommitReply, redisEmptied, redisEmptiedAtTakeover, redisRewound, redisRewoundAtTakeover, binlogCut})
	for _, on := range []struct {
		name      string
		source    source
		hashed    []string
		oneBroker bool
		further   []fault
	}{
		{"mariadb", source{rig.MariaDB, alone}, []string{"stamp"}, true, []fault{mysqlCrash, redisCutOff, targetCrash}},
		{"gtid", source{rig.MySQL84, aloneWithGTIDs}, []string{"id", "stamp"}, false, []fault{mysqlRestart, brokerLoss, strayCommit, strayCommit, strayCommit}},
		{"offsets", source{rig.MySQL84, alone}, []string{"stamp"}, true, []fault{binlogFrozen, redisCutOff, targetCrash}},
	} {
		add := func(name string, w *work, from source, own ...fault) {
			// Two halves, so that each takes only a few minutes.
			var halves [2][]fault
			for i, f := range during(w, slices.Concat(times(3, quick), on.further, own)...) {
				halves[i%2] = append(halves[i%2], f)
			}
			for i, half := range halves {
				rounds = append(rounds, round{
					name: fmt.Sprintf("%s-%s-%d", name, on.name, i+1), source: from, relays: 2, oneBroker: on.oneBroker,
					settings: shortestLease, hashed: on.hashed, faults: half,
				})
			}
		}
		add("snapshot", snapshot, on.source, commandKilled, commandKilled)
		add("repair", repair, on.source, commandKilled, commandKilled, commandKilled)
		add("growth", growth, on.source, commandKilled, commandKilled)
		if on.source.topology == aloneWithGTIDs {
			// The other kinds of work write past the binlog, which a replica would not survive.
			add("reload", reload, source{on.source.version, listed}, promotion)
		} else {
			add("reload", reload, on.source)
		}
	}
	return rounds
}

// streamRounds have live changes only.
func streamRounds() []round {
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
	name: "at-least-once", source: source{rig.MariaDB, alone}, relays: 2, oneBroker: true,
	settings: "{" + shortLease + ", kafka: {delivery: at-least-once}}",
	faults:   []fault{killInLargeProduced, killAfterProduce, binlogCut},
}
