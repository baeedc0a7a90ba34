package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

// The relay is not paused to wait for a group that lags by more than farBehind times audit.hold.
const farBehind = 2

// Evidence is what the safeguards need beyond the survey. It costs more, so it is gathered only for findings.
type Evidence struct {
	Readers queue.Readership
	// GroupsDoubt says why Readers is not known, if it is not.
	GroupsDoubt string
	// Doubts says, by topic, why its messages could not be read.
	Doubts map[string]string
	// Unread has, by topic and group, the time of the oldest message after the group's offsets. It is read for a Switch.
	Unread map[string]map[string]time.Time
	// Foreign has, by topic, when another producer last wrote to it, unless we have taken over since. It is read for a Move.
	Foreign map[string]time.Time
	// Behind says why a silent topic may still have changes on their way, if it may.
	Behind string
}

// Guard decides whether a phase is safe to carry out now. Its methods return the obstacle, or "".
type Guard struct {
	Survey    *Survey
	Evidence  Evidence
	owned     map[string]*ownedTopic
	stopped   []string
	deletions int
}

// NewGuard takes the groups that the operator confirms to be stopped, and how many more topics the run may delete.
func NewGuard(s *Survey, e Evidence, stopped []string, deletions int) Guard {
	return Guard{s, e, s.ownedTopics(), stopped, deletions}
}

// RestsOnSilence reports whether a finding would retire a topic that a change may still be on its way to.
func (g Guard) RestsOnSilence(f Finding) bool {
	// No change can come for a table that is gone. So a pipeline that topics.max has stopped can be freed.
	return (f.Action == Flag || f.Action == Delete) && !g.Survey.abandoned(g.owned[f.Topic])
}

// Vet withholds the phases that are not safe.
func (g Guard) Vet(findings []Finding) []Finding {
	vetted := slices.Clone(findings)
	room := g.Survey.Settings.Topics.Max - g.topicsPinned()
	for i, f := range vetted {
		adds := f.Kind == config.Missing && !slices.ContainsFunc(f.Plan.Tables, g.Survey.pinned)
		if f.Kind == config.Resurrected {
			f.Detail += "; " + cmp.Or(g.groupsOn(f.Topic), "no group is on it")
		}
		if !f.Actionable() {
			vetted[i] = f
			continue
		}
		switch forbidden, delayed := g.forbids(f), g.delays(f); {
		case forbidden != "":
			vetted[i] = f.Withheld(Report, forbidden)
		case delayed != "":
			vetted[i] = f.Withheld(Wait, delayed)
		case f.Action == Delete:
			g.deletions--
		case adds && room <= 0:
			vetted[i] = f.Withheld(Wait, fmt.Sprintf("the pipeline has as many topics as topics.max allows, %d", g.Survey.Settings.Topics.Max))
		case adds:
			room--
		}
	}
	return vetted
}

func (g Guard) topicsPinned() (count int) {
	for _, o := range g.owned {
		count += min(1, len(o.pins))
	}
	return count
}

// forbids finds an obstacle that only the operator can remove.
func (g Guard) forbids(f Finding) string {
	for _, name := range []string{f.Topic, f.Plan.Target} {
		if obstacle := g.forbidsSharing(f, name); obstacle != "" && f.Kind != config.Missing {
			return obstacle
		}
		if reader := g.Survey.Neighbours.Dispatchers[name]; reader != "" && f.Kind != config.Missing && f.Action != Configure {
			return fmt.Sprintf("%s is the dispatch.topic of pipeline %s", name, reader)
		}
	}
	o, creation := g.owned[f.Topic], g.Survey.Settings.Topics.Create
	retires := f.Action == Flag || f.Action == Delete
	repins := o != nil && (f.Kind == config.Undersized || f.Kind == config.Misrouted || f.Action == Move)
	_, hasTarget := g.Survey.Topics[cmp.Or(f.Plan.Target, f.Topic)]
	switch {
	case f.Action == Move && g.Survey.Settings.StateInRedis:
		return "moving a topic's messages needs transactions and fencing, which RocketMQ lacks; keep the table on its topic in topics.rules"
	case (retires || repins) && !g.Survey.Settings.ExactlyOnce && !g.Survey.Settings.StateInRedis:
		return "this repair needs kafka.delivery: exactly-once"
	case f.Action == Adopt && g.Survey.Mark.ID == "":
		return "the pipeline has no catalog until binrelay run has started once"
	case !hasTarget && creation == rules.CreateNever:
		return "topics.create is never, so create the topic yourself"
	case retires:
		return g.forbidsRetiring(o, f.Kind)
	case repins && f.Action != Move && o.compacted():
		return "it is compacted, so a key that changed partition would keep its stale value for ever"
	case f.Action == Move && g.Survey.Now.Sub(g.Evidence.Foreign[f.Topic]) < time.Duration(g.Survey.Settings.Audit.IdleAfter):
		return "another producer wrote to it at " + stamp(g.Evidence.Foreign[f.Topic])
	}
	return ""
}

func (g Guard) forbidsRetiring(o *ownedTopic, kind config.FindingKind) string {
	users := o.users()
	undropped := slices.IndexFunc(users, func(name change.TableName) bool { return !g.Survey.dropped(name) })
	switch {
	case o.NoID:
		return "this Kafka has no topic ids, without which a deletion could hit a newer topic"
	case o.compacted() && slices.ContainsFunc(users, g.Survey.lists):
		return "it is compacted, and its table exists"
	case o.compacted() && undropped >= 0:
		return fmt.Sprintf("it is compacted, and the pipeline has not seen %s dropped, so the table may exist: hidden from mysql.user, excluded or renamed", users[undropped])
	case len(o.pins) > 0 && !g.Survey.abandoned(o) && g.Survey.Settings.Topics.Create == rules.CreateNever:
		return "topics.create is never, so its table's next change would stop the pipeline"
	}
	return g.formerReaders(o, kind)
}

// formerReaders finds groups that once read the topic. Their offsets may have expired while their consumers still run.
func (g Guard) formerReaders(o *ownedTopic, kind config.FindingKind) string {
	former := slices.DeleteFunc(slices.Sorted(maps.Keys(g.Survey.Audiences[o.Name])), func(group string) bool { return g.Evidence.Readers[o.Name][group] != nil })
	if len(former) == 0 || g.Evidence.GroupsDoubt != "" || o.left() {
		return ""
	}
	return "groups that have read it, and whose offsets may only have expired: " + listed(former) +
		"; if one reads it no more, run binrelay audit --apply=" + string(kind) + " --stopped GROUP"
}

// delays finds an obstacle that a later run may not meet.
func (g Guard) delays(f Finding) string {
	if f.Kind == config.Missing {
		return ""
	}
	if doubt := cmp.Or(g.Survey.Neighbours.Doubt, g.Evidence.Doubts[f.Topic]); doubt != "" {
		return doubt
	}
	for _, name := range []string{f.Topic, f.Plan.Target} {
		if t, exists := g.Survey.Topics[name]; exists && !t.measured() && f.Action != Adopt {
			return "could not read the offsets of " + name
		}
	}
	switch f.Action {
	case Flag, Delete:
		if f.Action == Delete && g.deletions == 0 {
			return fmt.Sprintf("audit.max_deletions allows %d a run", g.Survey.Settings.Audit.MaxDeletions)
		}
		if !g.RestsOnSilence(f) {
			return g.groupsOn(f.Topic)
		}
		return cmp.Or(g.groupsOn(f.Topic), g.Evidence.Behind)
	case Move:
		return cmp.Or(g.Evidence.GroupsDoubt, g.running(f))
	case Switch:
		return cmp.Or(g.Evidence.GroupsDoubt, g.Lagging(f, farBehind*time.Duration(g.Survey.Settings.Audit.Hold)), g.unprepared(f))
	default:
		return ""
	}
}

func (g Guard) groupsOn(topic string) string {
	if groups := g.Evidence.Readers.Groups(topic); len(groups) > 0 {
		return "groups with a member or an offset on it: " + listed(groups)
	}
	return g.Evidence.GroupsDoubt
}

// running finds the groups that a move would leave behind. One without members may be a Flink job.
func (g Guard) running(f Finding) string {
	var live, unconfirmed []string
	for _, group := range g.Evidence.Readers.Groups(f.Topic) {
		target := g.Evidence.Readers[f.Plan.Target][group]
		if g.Evidence.Readers[f.Topic][group].Live || target != nil && target.Live {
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

// Lagging finds a group that has not committed a message of at least the given age.
func (g Guard) Lagging(f Finding, age time.Duration) string {
	for _, group := range g.Evidence.Readers.Groups(f.Topic) {
		if unread := g.Evidence.Unread[f.Topic][group]; !unread.IsZero() && (age == 0 || g.Survey.Now.Sub(unread) > age) {
			return fmt.Sprintf("group %s is behind: it has not committed a message of %s", group, stamp(unread))
		}
	}
	return ""
}

// unprepared finds a group that, if it starts at latest, would skip what the switch sends to a partition.
func (g Guard) unprepared(f Finding) string {
	for _, gap := range g.unanchored(f) {
		if gap.member == "" && !gap.stopped {
			return fmt.Sprintf("group %s has neither a member nor an offset on partition %d of %s yet", gap.group, gap.partition, f.Plan.Target)
		}
	}
	return ""
}

// Unsettled finds a member that has been given its new partition since an earlier look.
func (g Guard) Unsettled(f Finding, earlier Guard) string {
	known := earlier.unanchored(f)
	for _, gap := range g.unanchored(f) {
		if !gap.stopped && !slices.Contains(known, gap) {
			return fmt.Sprintf("group %s has only just taken up partition %d of %s", gap.group, gap.partition, f.Plan.Target)
		}
	}
	return ""
}

// HasNewcomer reports whether a member has one of the switch's new partitions, and no offset on it.
func (g Guard) HasNewcomer(f Finding) bool {
	return slices.ContainsFunc(g.unanchored(f), func(gap offsetGap) bool { return gap.member != "" })
}

// Anchors gives stopped groups an offset on their new partitions, so that they do not start at latest there.
func (g Guard) Anchors(f Finding) map[string][]queue.Offset {
	byGroup, target := map[string][]queue.Offset{}, g.Survey.Topics[f.Plan.Target]
	for _, gap := range g.unanchored(f) {
		if gap.stopped {
			byGroup[gap.group] = append(byGroup[gap.group], queue.Offset{Topic: target.Name, Partition: gap.partition, At: target.Logs[gap.partition].End})
		}
	}
	return byGroup
}

// offsetGap is a partition on which a group has no offset.
type offsetGap struct {
	group     string
	partition int32
	member    string
	// stopped says that the group is confirmed to be stopped, so its offset may be set for it.
	stopped bool
}

// unanchored lists where the topic's groups have no offset among the partitions that a switch brings them.
func (g Guard) unanchored(f Finding) []offsetGap {
	first := int32(0)
	if o := g.owned[f.Topic]; o != nil && f.Plan.Target == f.Topic {
		first = o.inUse
	}
	var gaps []offsetGap
	for _, group := range g.Evidence.Readers.Groups(f.Topic) {
		there := cmp.Or(g.Evidence.Readers[f.Plan.Target][group], &queue.Subscription{})
		stopped := slices.Contains(g.stopped, group) && !there.Live && !g.Evidence.Readers[f.Topic][group].Live
		for p := first; p < f.Plan.Partitions; p++ {
			if _, anchored := there.Offsets[p]; !anchored {
				gaps = append(gaps, offsetGap{group, p, there.Members[p], stopped})
			}
		}
	}
	return gaps
}
