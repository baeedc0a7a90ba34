package decide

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

// HotWindow is how far back messages count towards a hot partition.
const HotWindow = 24 * time.Hour

// A partition is hot if, of at least hotMinimum offsets, it has more than hotFactor times the mean of the others.
const hotMinimum, hotFactor = 1000, 4

// MayBeHot reports whether the topic is busy enough for its recent messages to be worth counting.
func (t Topic) MayBeHot(now time.Time) bool {
	return t.written() >= hotMinimum && now.Sub(t.Sighting.LastWrite) <= HotWindow
}

// rulesOn returns the rules of the tables, but not of those that the rules send to another topic.
func (s *Survey) rulesOn(topic string, tables []change.Table) []rules.Rule {
	var found []rules.Rule
	for _, table := range tables {
		if s.atHome(table.Name, topic) || s.lacksPrefix(table.Name, topic) {
			found = append(found, s.Settings.Topics.For(table.Name))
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

// wantedSize is the count that the rules ask for, or the highest that any pipeline uses.
func (s *Survey) wantedSize(o *ownedTopic) int32 {
	want := mostPartitions(s.rulesOn(o.Name, o.tables))
	// Canal may have used fewer than the topic was made with.
	for _, table := range o.tables {
		if o.pins[table.Name].Inherited && want > 0 {
			want = max(want, s.Settings.Topics.For(table.Name).InUse(o.Partitions))
		}
	}
	for _, count := range s.sharersOf(o) {
		want = max(want, count)
	}
	return max(want, o.inUse)
}

func (s *Survey) checkSize(o *ownedTopic) []Finding {
	want, disagreement := s.wantedSize(o), s.disagreement(o)
	if o.inUse == want && disagreement == "" {
		return nil
	}
	f := Finding{
		Kind: config.Undersized, Topic: o.Name, Action: Grow, Plan: Plan{Target: o.Name, Partitions: want, Partners: s.partners(o, want)},
		Detail: cmp.Or(disagreement, fmt.Sprintf("%d of its %d partitions are in use, and the rules ask for %d", o.inUse, o.Partitions, want)),
	}
	if o.Partitions >= want {
		f.Action = Switch
	}
	return []Finding{f}
}

// checkUnpinnedSize looks at a topic that its tables will be pinned to as it is.
func (s *Survey) checkUnpinnedSize(t Topic, tables []change.Table) []Finding {
	want := mostPartitions(s.rulesOn(t.Name, tables))
	if t.Partitions >= want {
		return nil
	}
	f := Finding{
		Kind: config.Undersized, Topic: t.Name, Action: Grow, Plan: Plan{Target: t.Name, Partitions: want},
		Detail: fmt.Sprintf("it has %d partitions, and the rules ask for %d", t.Partitions, want),
	}
	if t.written() > 0 {
		f = f.Withheld(Wait, "it has messages, so it is grown only after binrelay run has taken it over")
	}
	return []Finding{f}
}

// checkDrift accepts what any of the topic's rules asks for, since tables that share it may disagree.
func (s *Survey) checkDrift(o *ownedTopic) []Finding {
	settings, replicas := map[string][]string{}, []int{}
	for _, rule := range s.rulesOn(o.Name, o.tables) {
		for key, value := range rule.Settings {
			settings[key] = append(settings[key], value)
		}
		if rule.Replication > 0 {
			replicas = append(replicas, int(rule.Replication))
		}
	}
	f := Finding{Kind: config.Drift, Topic: o.Name, Action: Report, Plan: Plan{Settings: map[string]string{}}}
	var differences []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !slices.ContainsFunc(settings[key], func(want string) bool { return sameSetting(o.Settings[key], want) }) {
			f.Action, f.Plan.Settings[key] = Configure, settings[key][0]
			differences = append(differences, fmt.Sprintf("%s is %q, not %q", key, o.Settings[key], settings[key][0]))
		}
	}
	for _, has := range []int{o.MinReplicas, o.MaxReplicas} {
		if len(replicas) > 0 && !slices.Contains(replicas, has) {
			differences = append(differences, fmt.Sprintf("its replication is %d, not %d, which kafka-reassign-partitions can change", has, replicas[0]))
			break
		}
	}
	f.Detail = strings.Join(differences, "; ")
	if len(differences) == 0 {
		return nil
	}
	return []Finding{f}
}

// sameSetting overlooks how Kafka reformats lists, truth values and fractions.
func sameSetting(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y || strings.EqualFold(strings.ReplaceAll(a, " ", ""), strings.ReplaceAll(b, " ", ""))
}

func (s *Survey) checkBalance(o *ownedTopic) []Finding {
	// What was written before a switch says nothing of the keys and partitions after it.
	if o.inUse < 2 || len(o.Logs) < int(o.inUse) || len(o.tables) == 0 || s.Now.Sub(o.note.Switched) < HotWindow {
		return nil
	}
	// A rule that names a partition means it to take all messages.
	spreads := func(table change.Table) bool {
		return !strings.HasPrefix(s.Settings.Topics.For(table.Name).Hash, "partition:")
	}
	if !slices.ContainsFunc(o.tables, spreads) {
		return nil
	}
	logs := o.Logs[:o.inUse]
	var total int64
	for _, log := range logs {
		total += log.Recent
	}
	hottest := slices.MaxFunc(logs, func(a, b Log) int { return cmp.Compare(a.Recent, b.Recent) })
	if total < hotMinimum || hottest.Recent*int64(o.inUse-1) <= hotFactor*(total-hottest.Recent) {
		return nil
	}
	var keys []string
	for _, table := range o.tables {
		keys = append(keys, fmt.Sprintf("%s has %s", table.Name, keyText(o.pins[table.Name])))
	}
	return []Finding{{
		Kind: config.HotPartition, Topic: o.Name, Action: Report,
		Detail: fmt.Sprintf("partition %d of %d took %d%% of the last day's %d offsets; %s; choose a key with more values in topics.rules",
			hottest.Number, o.inUse, 100*hottest.Recent/total, total, listed(keys)),
	}}
}
