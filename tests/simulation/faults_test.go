package simulation

import (
	"slices"
	"time"

	"binrelay/shared/lease"
	"binrelay/tests/simulation/memredis"
	"binrelay/tests/simulation/network"
)

// mishap is a fault of a whole process, or of Redis.
type mishap struct {
	name string
	// strike returns its victim, or "" if it found none.
	strike func(*world, network.Dice) string
}

var mishaps = []mishap{
	{"process: killed", onProcess(func(p *process, _ network.Dice) { p.link.Kill(); p.stop() })},
	{"process: told to stop", onProcess(func(p *process, _ network.Dice) { p.stop() })},
	{"process: paused", onProcess(func(p *process, dice network.Dice) { p.link.Pause(outage(dice)) })},
	{"process: cut off from Redis", onProcess(func(p *process, dice network.Dice) { p.link.Cut(network.Redis, outage(dice)) })},
	{"process: cut off from the queue", onProcess(func(p *process, dice network.Dice) {
		d := outage(dice)
		p.link.Cut(network.Queue, d)
		p.link.Cut(network.Function, d)
	})},
	{"function: killed", onInstance(func(w *world, slot int, _ network.Dice) { w.instances[slot].Load().link.Kill(); w.startInstance(slot) })},
	{"function: paused", onInstance(func(w *world, slot int, dice network.Dice) { w.instances[slot].Load().link.Pause(outage(dice)) })},
	{"Redis: lease taken from a living leader", takeLease("")},
	{"Redis: turn taken from a living auditor", takeLease("/audit")},
	{"Redis: subscription of a living leader closed", dropSubscription},
	{"Redis: rewound", rewindRedis},
	{"Redis: emptied", emptyRedis},
}

func outage(dice network.Dice) time.Duration {
	return dice.Between(100*time.Millisecond, 15*time.Second)
}

// onProcess strikes the leader half of the time.
func onProcess(strike func(*process, network.Dice)) func(*world, network.Dice) string {
	return func(w *world, dice network.Dice) string {
		victims := w.living()
		if i := slices.IndexFunc(victims, func(p *process) bool { return p.state().Leads() }); i >= 0 && dice.Chance(0.5) {
			victims = victims[i : i+1]
		}
		if len(victims) == 0 {
			return ""
		}
		victim := network.Pick(dice, victims...)
		strike(victim, dice)
		return victim.link.Name
	}
}

func onInstance(strike func(w *world, slot int, dice network.Dice)) func(*world, network.Dice) string {
	return func(w *world, dice network.Dice) string {
		if !w.setup.functions {
			return ""
		}
		slot := dice.IntN(len(w.instances))
		strike(w, slot, dice)
		return w.instances[slot].Load().link.Name
	}
}

// takeLease frees a lease, which a standby then takes before its holder knows.
func takeLease(part string) func(*world, network.Dice) string {
	return func(w *world, _ network.Dice) string {
		if key := lease.Key(w.settings.Name+part, "lease"); w.redis.Delete(key) {
			return key
		}
		return ""
	}
}

// dropSubscription makes the leader look dead, for as long as it cannot subscribe again.
func dropSubscription(w *world, dice network.Dice) string {
	key := lease.Key(w.settings.Name, "lease")
	if !w.redis.DropSubscribers(key) {
		return ""
	}
	for _, p := range w.living() {
		if p.state().Leads() {
			p.link.Cut(network.Redis, dice.Between(10*time.Millisecond, time.Second))
		}
	}
	return key
}

// rewindRedis mostly takes back only the last few writes, as the promotion of a replica does.
func rewindRedis(w *world, dice network.Dice) string {
	history := w.redis.History()
	if len(history) == 0 {
		return ""
	}
	writes := 1 + dice.IntN(min(len(history), network.Pick(dice, 5, 30, len(history))))
	backup := history[len(history)-writes]
	// Where the checkpoint is the only state, its loss stops the pipeline by design.
	if _, saved := backup[lease.Key(w.settings.Name, "checkpoint")]; !saved && w.settings.StateInRedis() {
		return ""
	}
	w.redis.Restore(backup)
	return "Redis"
}

func emptyRedis(w *world, _ network.Dice) string {
	if w.settings.StateInRedis() {
		return ""
	}
	w.redis.Restore(memredis.Backup{})
	return "Redis"
}

// storm causes faults until stormLength has passed. Its force changes every few seconds, since the pipeline must also get somewhere.
func (w *world) storm() {
	var force float64
	for changeAt := time.Now(); time.Since(w.began) < stormLength; {
		dice := w.net.Dice("storm")
		if !time.Now().Before(changeAt) {
			force, changeAt = network.Pick(dice, 0.2, 1, 1, 2), time.Now().Add(dice.Between(time.Second, 10*time.Second))
			rates := network.Rates{Calls: map[network.Server]float64{}, Severe: w.setup.rates.Severe}
			for server, rate := range w.setup.rates.Calls {
				rates.Calls[server] = force * rate
			}
			w.net.SetRates(rates)
		}
		if m := network.Pick(dice, w.setup.mishaps...); dice.Chance(force * w.setup.mishapRate) {
			if victim := m.strike(w, dice); victim != "" {
				w.net.Count(m.name, victim)
			}
		}
		time.Sleep(dice.Between(10*time.Millisecond, 500*time.Millisecond))
	}
	w.net.SetRates(network.Rates{})
}
