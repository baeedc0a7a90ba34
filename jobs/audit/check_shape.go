package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// A partition is hot if, of at least hotMinimum offsets within hotWindow, it has
// more than hotFactor times the mean of the others.
const (
	hotWindow  = 24 * time.Hour
	hotMinimum = 1000
	hotFactor  = 4
)

// rulesOn returns the rules that speak for a topic, leaving out those that mean another.
func (s *scene) rulesOn(topic string, tables []change.Table) []rules.Rule {
	var found []rules.Rule
	for _, table := range tables {
		if s.atHome(table.Name, topic) || s.lacksPrefix(table.Name, topic) {
			found = append(found, s.pipeline.Topics.For(table.Name))
		}
	}
	return found
}

func mostPartitions(among []rules.Rule) (most int32) {
	for _, rule := range among {
		most = max(most, rule.Partitions)
	}
	return most
}

func (s *scene) checkSize(h *holding) []Finding {
	want := mostPartitions(s.rulesOn(h.Topic, h.tables))
	// Canal may have used fewer than the topic was made with.
	for _, table := range h.tables {
		if h.pins[table.Name].Inherited && want > 0 {
			want = max(want, s.pipeline.Topics.For(table.Name).InUse(h.size()))
		}
	}
	if h.inUse >= want {
		return nil
	}
	f := Finding{
		Kind: config.Undersized, Topic: h.Topic, Action: Grow, plan: plan{target: h.Topic, partitions: want},
		Detail: fmt.Sprintf("%d of its %d partitions are in use, and the rules ask for %d", h.inUse, h.size(), want),
	}
	if h.size() >= want {
		f.Action = Switch
	}
	return []Finding{f}
}

// checkUnpinnedSize looks at a topic that its tables will be pinned to as it is.
func (s *scene) checkUnpinnedSize(t topic, tables []change.Table) []Finding {
	want := mostPartitions(s.rulesOn(t.Topic, tables))
	if t.size() >= want {
		return nil
	}
	f := Finding{
		Kind: config.Undersized, Topic: t.Topic, Action: Grow, plan: plan{target: t.Topic, partitions: want},
		Detail: fmt.Sprintf("it has %d partitions, and the rules ask for %d", t.size(), want),
	}
	if t.written() > 0 {
		f = f.withheld(Wait, "it has messages, so it is grown only after binrelay run has taken it over")
	}
	return []Finding{f}
}

// checkDrift accepts what any of the topic's rules asks for, since tables that share it may disagree.
func (s *scene) checkDrift(h *holding) []Finding {
	settings, replicas := map[string][]string{}, []int{}
	for _, rule := range s.rulesOn(h.Topic, h.tables) {
		for key, value := range rule.Settings {
			settings[key] = append(settings[key], value)
		}
		if rule.Replication > 0 {
			replicas = append(replicas, int(rule.Replication))
		}
	}
	f := Finding{Kind: config.Drift, Topic: h.Topic, Action: Report, plan: plan{settings: map[string]string{}}}
	var differences []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !slices.ContainsFunc(settings[key], func(want string) bool { return sameSetting(h.settings[key], want) }) {
			f.Action, f.plan.settings[key] = Configure, settings[key][0]
			differences = append(differences, fmt.Sprintf("%s is %q, not %q", key, h.settings[key], settings[key][0]))
		}
	}
	for _, partition := range h.Partitions.Sorted() {
		if has := len(partition.Replicas); len(replicas) > 0 && !slices.Contains(replicas, has) {
			differences = append(differences, fmt.Sprintf("its replication is %d, not %d, which kafka-reassign-partitions can change", has, replicas[0]))
			break
		}
	}
	if f.Detail = strings.Join(differences, "; "); len(differences) == 0 {
		return nil
	}
	return []Finding{f}
}

// sameSetting overlooks how Kafka respells lists, truth values and fractions.
func sameSetting(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y || strings.EqualFold(strings.ReplaceAll(a, " ", ""), strings.ReplaceAll(b, " ", ""))
}

func (s *scene) checkBalance(h *holding) []Finding {
	// What was written before a switch says nothing of the keys and partitions after it.
	if h.inUse < 2 || len(h.logs) < int(h.inUse) || len(h.tables) == 0 || s.now.Sub(h.note.Switched) < hotWindow {
		return nil
	}
	// Rules that name the partition leave no doubt that one is meant to take all.
	spreads := func(table change.Table) bool {
		return !strings.HasPrefix(s.pipeline.Topics.For(table.Name).Hash, "partition:")
	}
	if !slices.ContainsFunc(h.tables, spreads) {
		return nil
	}
	logs := h.logs[:h.inUse]
	var total int64
	for _, log := range logs {
		total += log.recent
	}
	hottest := slices.MaxFunc(logs, func(a, b span) int { return cmp.Compare(a.recent, b.recent) })
	if total < hotMinimum || hottest.recent*int64(h.inUse-1) <= hotFactor*(total-hottest.recent) {
		return nil
	}
	var keys []string
	for _, table := range h.tables {
		keys = append(keys, fmt.Sprintf("%s has %s", table.Name, keyText(h.pins[table.Name])))
	}
	return []Finding{{
		Kind: config.HotPartition, Topic: h.Topic, Action: Report,
		Detail: fmt.Sprintf("partition %d of %d took %d%% of the last day's %d offsets; %s; choose a key with more values in topics.rules",
			slices.Index(logs, hottest), h.inUse, 100*hottest.recent/total, total, listed(keys)),
	}}
}
