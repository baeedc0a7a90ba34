package decide

import (
	"maps"
	"slices"
	"strings"
)

// Fate is what destroying a pipeline does to one of its topics.
type Fate struct {
	Topic string `json:"topic"`
	// Kept says why the topic stays. It is empty for a topic that is deleted.
	Kept string `json:"kept,omitempty"`
}

// Estate lists the existing topics that the pipeline owns, and its signal topics, in order.
func (s *Survey) Estate() []string {
	names := slices.Collect(maps.Keys(s.ownedTopics()))
	for _, signal := range s.Settings.Signals {
		if _, exists := s.Topics[signal.Name]; exists && s.Mark.ID != "" {
			names = append(names, signal.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Fates keeps each topic of the Estate that anybody else uses. The evidence must have Readers and Foreign for all of them.
func (g Guard) Fates() []Fate {
	var fates []Fate
	for _, topic := range g.Survey.Estate() {
		fates = append(fates, Fate{topic, g.usedByOthers(topic)})
	}
	return fates
}

func (g Guard) usedByOthers(topic string) string {
	s, o := g.Survey, g.owned[topic]
	switch {
	case len(s.Neighbours.Sharers[topic]) > 0:
		return "it is also in the catalog of pipeline " + listed(slices.Sorted(maps.Keys(s.Neighbours.Sharers[topic])))
	case s.Neighbours.Dispatchers[topic] != "":
		return "it is the dispatch.topic of pipeline " + s.Neighbours.Dispatchers[topic]
	case s.protected(topic, nil) || o != nil && s.protected(topic, o.users()):
		return "audit.protect matches it"
	case o == nil && s.sharesPrefix() != "":
		return "pipeline " + s.sharesPrefix() + " has topics with the same prefix, so it may send its signals here too"
	case !g.Evidence.Foreign[topic].IsZero():
		return "another producer wrote to it at " + stamp(g.Evidence.Foreign[topic])
	}
	var live, unconfirmed []string
	for _, group := range g.Evidence.Readers.Groups(topic) {
		if g.Evidence.Readers[topic][group].Live {
			live = append(live, group)
		} else if !slices.Contains(g.stopped, group) {
			unconfirmed = append(unconfirmed, group)
		}
	}
	switch {
	case len(live) > 0:
		return "groups that have members read it: " + listed(live)
	case len(unconfirmed) > 0:
		return "groups have offsets on it: " + listed(unconfirmed) + "; name each that reads it no more with --stopped"
	}
	return ""
}

// sharesPrefix names another pipeline that may have our topics.prefix. No catalog records a signal topic.
func (s *Survey) sharesPrefix() string {
	for _, topic := range slices.Sorted(maps.Keys(s.Neighbours.Sharers)) {
		if strings.HasPrefix(topic, s.Settings.Topics.Prefix) {
			return slices.Sorted(maps.Keys(s.Neighbours.Sharers[topic]))[0]
		}
	}
	return ""
}
