package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// farBehind is the age of a group's oldest unread message, in holds, beyond which none is tried.
const farBehind = 2

// guard decides whether a step is safe to take now. Its methods return the obstacle, or "".
type guard struct {
	*scene
	evidence
	held map[string]*holding
	// stopped are the groups that the operator has confirmed to be stopped.
	stopped []string
	// behind says why silence proves nothing at present.
	behind string
	// deletions is how many more the run may make.
	deletions int
}

// vet withholds the steps that are not safe.
func (g guard) vet(findings []Finding) []Finding {
	vetted := slices.Clone(findings)
	room := g.pipeline.Topics.Max - g.topicsPinned()
	for i, f := range vetted {
		adds := f.Kind == config.Missing && !slices.ContainsFunc(f.plan.tables, g.pinned)
		if f.Kind == config.Resurrected {
			f.Detail += "; " + cmp.Or(g.groupsOn(f.Topic), "no group is on it")
		}
		if !f.actionable() {
			vetted[i] = f
			continue
		}
		switch forbidden, delayed := g.forbids(f), g.delays(f); {
		case forbidden != "":
			vetted[i] = f.withheld(Report, forbidden)
		case delayed != "":
			vetted[i] = f.withheld(Wait, delayed)
		case f.Action == Delete:
			g.deletions--
		case adds && room <= 0:
			vetted[i] = f.withheld(Wait, fmt.Sprintf("the pipeline has as many topics as topics.max allows, %d", g.pipeline.Topics.Max))
		case adds:
			room--
		}
	}
	return vetted
}

func (g guard) topicsPinned() (count int) {
	for _, h := range g.held {
		count += min(1, len(h.pins))
	}
	return count
}

// forbids finds an obstacle that will not pass by itself.
func (g guard) forbids(f Finding) string {
	for _, name := range []string{f.Topic, f.plan.target} {
		if owner := g.neighbours.owners[name]; owner != "" && f.Kind != config.Missing {
			return fmt.Sprintf("%s is also in the catalog of pipeline %s", name, owner)
		}
		if reader := g.neighbours.dispatchers[name]; reader != "" && f.Kind != config.Missing && f.Action != Configure {
			return fmt.Sprintf("%s is the dispatch.topic of pipeline %s", name, reader)
		}
	}
	h, creation := g.held[f.Topic], g.pipeline.Topics.Create
	retires := f.Action == Flag || f.Action == Delete
	repins := h != nil && (f.Kind == config.Undersized || f.Kind == config.Misrouted || f.Action == Move)
	_, hasTarget := g.topics[cmp.Or(f.plan.target, f.Topic)]
	switch {
	case (retires || repins) && !g.pipeline.ExactlyOnce():
		return "this repair needs kafka.delivery: exactly-once"
	case f.Action == Adopt && g.mark.ID == "":
		return "the pipeline has no catalog until binrelay run has started once"
	case !hasTarget && creation == rules.CreateNever:
		return "topics.create is never, so create the topic yourself"
	case retires:
		return g.forbidsRetiring(h)
	case repins && f.Action != Move && h.compacted():
		return "it is compacted, so a key that changed partition would keep its stale value for ever"
	case f.Action == Move && g.now.Sub(g.foreign[f.Topic]) < time.Duration(g.pipeline.Audit.IdleAfter):
		return "another producer wrote to it at " + stamp(g.foreign[f.Topic])
	}
	return ""
}

func (g guard) forbidsRetiring(h *holding) string {
	users := h.users()
	undropped := slices.IndexFunc(users, func(name change.TableName) bool { return !g.dropped(name) })
	switch {
	case h.ID == kadm.TopicID{}:
		return "this Kafka has no topic ids, without which a deletion could hit a newer topic"
	case h.compacted() && slices.ContainsFunc(users, g.lists):
		return "it is compacted, and its table exists"
	case h.compacted() && undropped >= 0:
		return fmt.Sprintf("it is compacted, and the pipeline has not seen %s dropped, so the table may exist: hidden from mysql.user, excluded or renamed", users[undropped])
	case len(h.pins) > 0 && !g.abandoned(h) && g.pipeline.Topics.Create == rules.CreateNever:
		return "topics.create is never, so its table's next change would stop the pipeline"
	}
	return g.formerReaders(h)
}

// formerReaders finds groups whose offsets have gone, which says nothing of their consumers.
func (g guard) formerReaders(h *holding) string {
	former := slices.DeleteFunc(slices.Sorted(maps.Keys(g.audiences[h.Topic])), func(group string) bool { return g.readers[h.Topic][group] != nil })
	if len(former) == 0 || g.groupsDoubt != "" || h.left() {
		return ""
	}
	return "groups that have read it, and whose offsets may only have expired: " + listed(former) +
		"; if one reads it no more, run binrelay audit --apply=idle --stopped GROUP"
}

// delays finds an obstacle that a later run may not meet.
func (g guard) delays(f Finding) string {
	if f.Kind == config.Missing {
		return ""
	}
	if doubt := cmp.Or(g.neighbours.doubt, g.doubts[f.Topic]); doubt != "" {
		return doubt
	}
	for _, name := range []string{f.Topic, f.plan.target} {
		if t, exists := g.topics[name]; exists && !t.measured() && f.Action != Adopt {
			return "could not read the offsets of " + name
		}
	}
	switch f.Action {
	case Flag, Delete:
		if f.Action == Delete && g.deletions == 0 {
			return fmt.Sprintf("audit.max_deletions allows %d a run", g.pipeline.Audit.MaxDeletions)
		}
		// No change for a table that is gone can be on its way. So a pipeline that topics.max has stopped can be freed.
		if g.abandoned(g.held[f.Topic]) {
			return g.groupsOn(f.Topic)
		}
		return cmp.Or(g.groupsOn(f.Topic), g.behind)
	case Move:
		return cmp.Or(g.groupsDoubt, g.running(f))
	case Switch:
		return cmp.Or(g.groupsDoubt, g.lagging(f, farBehind*time.Duration(g.pipeline.Audit.Hold)), g.unprepared(f))
	default:
		return ""
	}
}

func (g guard) groupsOn(topic string) string {
	if groups := g.readers.groups(topic); len(groups) > 0 {
		return "groups with a member or an offset on it: " + listed(groups)
	}
	return g.groupsDoubt
}

// running finds the groups that a move would leave behind. One without members may be a Flink job.
func (g guard) running(f Finding) string {
	var live, unconfirmed []string
	for _, group := range g.readers.groups(f.Topic) {
		target := g.readers[f.plan.target][group]
		if g.readers[f.Topic][group].live || target != nil && target.live {
			live = append(live, group)
		} else if !slices.Contains(g.stopped, group) {
			unconfirmed = append(unconfirmed, group)
		}
	}
	if len(live) > 0 {
		return "groups that have members: " + listed(live) + "; stop them, and name each with --stopped"
	} else if len(unconfirmed) > 0 {
		return "groups that have offsets on it and may be running: " + listed(unconfirmed) + "; stop them, and name each with --stopped"
	}
	return ""
}

// lagging finds a group that has not committed a message of at least the given age.
func (g guard) lagging(f Finding, age time.Duration) string {
	for _, group := range g.readers.groups(f.Topic) {
		if unread := g.readers[f.Topic][group].unread; !unread.IsZero() && (age == 0 || g.now.Sub(unread) > age) {
			return fmt.Sprintf("group %s is behind: it has not committed a message of %s", group, stamp(unread))
		}
	}
	return ""
}

// unprepared finds a group that, if it starts at latest, would skip what the switch sends to a partition.
func (g guard) unprepared(f Finding) string {
	for _, place := range g.unanchored(f) {
		if place.member == "" && !place.parked {
			return fmt.Sprintf("group %s has neither a member nor an offset on partition %d of %s yet", place.group, place.partition, f.plan.target)
		}
	}
	return ""
}

// unsettled finds a member that has not had its new partition since an earlier look.
func (g guard) unsettled(f Finding, earlier guard) string {
	known := earlier.unanchored(f)
	for _, place := range g.unanchored(f) {
		if !place.parked && !slices.Contains(known, place) {
			return fmt.Sprintf("group %s has only just taken up partition %d of %s", place.group, place.partition, f.plan.target)
		}
	}
	return ""
}

// place is a group's standing on one partition.
type place struct {
	group     string
	partition int32
	member    string
	// parked says that the group is confirmed to be stopped, so its offset may be set for it.
	parked bool
}

// unanchored lists where the topic's groups have no offset among the partitions that a switch brings them.
func (g guard) unanchored(f Finding) []place {
	first := int32(0)
	if h := g.held[f.Topic]; h != nil && f.plan.target == f.Topic {
		first = h.inUse
	}
	var places []place
	for _, group := range g.readers.groups(f.Topic) {
		there := cmp.Or(g.readers[f.plan.target][group], &reader{})
		parked := slices.Contains(g.stopped, group) && !there.live && !g.readers[f.Topic][group].live
		for p := first; p < f.plan.partitions; p++ {
			if _, anchored := there.offsets[p]; !anchored {
				places = append(places, place{group, p, there.members[p], parked})
			}
		}
	}
	return places
}
