package decide

import (
	"fmt"
	"maps"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// Sharer is another pipeline that has a topic in its catalog.
type Sharer struct {
	// TopicID and Partitions are those of its pins on the topic. They are zero if it has none.
	TopicID    string
	Partitions int32
}

// Consent has, by topic id, the count of partitions up to which the auditors of other pipelines may grow
// a pipeline's pins. Only its own audit knows its rules and may give that consent. Its JSON form is stored.
type Consent map[string]int32

// anyCount is the consent for a topic about which the rules say nothing, as when its tables were dropped.
const anyCount = 1<<31 - 1

// NextConsent has the topics that this run may grow, and keeps of the saved ones those that the rules still call for.
func (s *Survey) NextConsent(saved Consent, mayGrow func(topic string) bool) Consent {
	next := Consent{}
	for name, o := range s.ownedTopics() {
		want := s.wantedSize(o)
		if len(s.rulesOn(name, o.tables)) == 0 {
			want = anyCount
		}
		if s.Settings.ExactlyOnce && want > o.inUse && (mayGrow(name) || saved[o.ID] == want) {
			next[o.ID] = want
		}
	}
	return next
}

// NeedsNeighbours reports whether the other pipelines could matter to the findings. Most audits
// find nothing, and reading all pipelines for each would take a fleet the square of its size.
func (s *Survey) NeedsNeighbours(adopt rules.Patterns) bool {
	for _, o := range s.ownedTopics() {
		if o.inUse < o.Partitions { // another may use the rest
			return true
		}
	}
	return len(s.Check(adopt)) > 0
}

// sharersOf returns the other pipelines that write to the topic, with the counts that they use.
func (s *Survey) sharersOf(o *ownedTopic) map[string]int32 {
	counts := map[string]int32{}
	for name, sharer := range s.Neighbours.Sharers[o.Name] {
		if sharer.TopicID == o.ID && len(o.pins) > 0 {
			counts[name] = sharer.Partitions
		}
	}
	return counts
}

// partners names the other pipelines that use fewer than count partitions of the topic.
func (s *Survey) partners(o *ownedTopic, count int32) []string {
	counts := s.sharersOf(o)
	maps.DeleteFunc(counts, func(_ string, used int32) bool { return used >= count })
	return slices.Sorted(maps.Keys(counts))
}

// disagreement names a pipeline that uses another count of the topic's partitions, if there is one.
func (s *Survey) disagreement(o *ownedTopic) string {
	counts := s.sharersOf(o)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] != o.inUse {
			return fmt.Sprintf("%d of its %d partitions are in use, but pipeline %s uses %d, so one key has two partitions", o.inUse, o.Partitions, name, counts[name])
		}
	}
	return ""
}

// forbidsSharing allows one repair on a topic that other pipelines have: growing it, if all of them agree.
func (g Guard) forbidsSharing(f Finding, topic string) string {
	sharers, o := g.Survey.Neighbours.Sharers[topic], g.owned[topic]
	alsoIn := func(pipelines ...string) string {
		return fmt.Sprintf("%s is also in the catalog of pipeline %s", topic, listed(pipelines))
	}
	var unwilling []string
	for _, name := range slices.Sorted(maps.Keys(sharers)) {
		switch sharer := sharers[name]; {
		case f.Kind != config.Undersized || o == nil || len(o.pins) == 0 || sharer.TopicID != o.ID:
			return alsoIn(name)
		case g.Survey.Settings.StateInRedis:
			return alsoIn(name) + "; growing a shared topic needs transactions, which RocketMQ lacks"
		case max(sharer.Partitions, g.Survey.Neighbours.Consents[name][o.ID]) < f.Plan.Partitions:
			unwilling = append(unwilling, name)
		}
	}
	if len(unwilling) == 0 {
		return ""
	}
	return fmt.Sprintf("%s, whose own audit has not agreed to %d partitions; run binrelay audit --apply=undersized for each, "+
		"with that count in its rules and the same redis.url, or binrelay destroy for a pipeline that is no longer used", alsoIn(unwilling...), f.Plan.Partitions)
}

// Partners names the other pipelines that the findings' switches change.
func Partners(findings ...Finding) (names []string) {
	for _, f := range findings {
		names = append(names, f.Plan.Partners...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// RepinPartner is Repin for the catalog of another pipeline. It returns the switches that concern that pipeline, as its own.
func (m Amendment) RepinPartner(g Guard, partner string, ledger Ledger, switches []Finding) (done []Finding, err error) {
	theirs := NewGuard(&Survey{Now: g.Survey.Now, Topics: g.Survey.Topics, Ledger: ledger}, Evidence{}, nil, 0)
	for _, f := range switches {
		if !slices.Contains(f.Plan.Partners, partner) {
			continue
		}
		if o := theirs.owned[f.Topic]; o == nil || o.inUse >= f.Plan.Partitions {
			return nil, fmt.Errorf("pipeline %s has changed its pins on %s", partner, f.Topic)
		}
		if err := m.Repin(theirs, f); err != nil {
			return nil, err
		}
		f.Pipeline, f.Detail = partner, fmt.Sprintf("by the audit of pipeline %s: %s", f.Pipeline, f.Detail)
		done = append(done, f)
	}
	return done, nil
}

// CreditPartners marks as repaired what the audit of another pipeline in the list has repaired for them since.
func CreditPartners(findings []Finding) {
	for _, done := range findings {
		if !done.Repaired || len(done.Plan.Partners) == 0 {
			continue
		}
		for i, f := range findings {
			if f.Phase().Subject == done.Phase().Subject && f.Plan.Partitions <= done.Plan.Partitions && slices.Contains(done.Plan.Partners, f.Pipeline) {
				f.Action, f.Detail, f.Repaired = done.Action, "grown by the audit of pipeline "+done.Pipeline, true
				findings[i] = f
			}
		}
	}
}

// share notes that a pipeline has a topic, with a pin or without.
func (n Neighbours) share(pipeline, topic string, pin change.Pin) {
	if n.Sharers[topic] == nil {
		n.Sharers[topic] = map[string]Sharer{}
	}
	if _, noted := n.Sharers[topic][pipeline]; !noted {
		n.Sharers[topic][pipeline] = Sharer{pin.TopicID, pin.Partitions}
	}
}

// Sharing names the other pipelines that write to one of this pipeline's topics.
func (s *Survey) Sharing() []string {
	names := map[string]int32{}
	for _, o := range s.ownedTopics() {
		maps.Copy(names, s.sharersOf(o))
	}
	return slices.Collect(maps.Keys(names))
}
