package audit

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// scene is what a survey saw. Findings are a function of it alone.
type scene struct {
	pipeline config.Pipeline
	now      time.Time
	// mark is zero if the pipeline has never run.
	mark   change.Mark
	ledger ledger
	// tables are the captured tables that the server lists, in the order of their names. It hides those that the account may not read.
	tables []change.Table
	// topics has all of the cluster's. Only the pipeline's own and those that its rules name are measured.
	topics     map[string]topic
	neighbours neighbours
	// audiences are by topic.
	audiences map[string]audience
}

// topic is one topic of the cluster.
type topic struct {
	kadm.TopicDetail
	// settings holds those that the rules or the safeguards speak of.
	settings map[string]string
	// logs has one for each partition, or none if they are not measured.
	logs []span
	// sighting is zero if the logs are not measured.
	sighting sighting
}

// span is the offsets of one partition.
type span struct {
	start, end int64
	// newest is the latest timestamp, or zero if the log holds none.
	newest time.Time
	// recent counts the offsets within hotWindow, on a topic that is large enough to ask.
	recent int64
}

func (t topic) id() string { return t.ID.String() }

func (t topic) size() int32 { return int32(len(t.Partitions)) }

func (t topic) measured() bool { return len(t.logs) > 0 }

func (t topic) compacted() bool { return strings.Contains(t.settings[cleanupPolicy], "compact") }

// written sums the end offsets, so it rises with every write and never falls.
func (t topic) written() (sum int64) {
	for _, log := range t.logs {
		sum += log.end
	}
	return sum
}

// holding is an existing topic that the catalog has, with what it says of it.
type holding struct {
	topic
	note note
	// pins are those that are on the topic. Those that are retired count too, since the topic has
	// survived: here they are not marked so, and a repair that commits one takes it back.
	pins map[change.TableName]change.Pin
	// inUse is the pins' count of partitions.
	inUse int32
	// tables are those of the pins that exist and are captured.
	tables []change.Table
}

// holdings returns the pipeline's topics by name. A topic with another id than the catalog's is not among them.
func (s *scene) holdings() map[string]*holding {
	all := map[string]*holding{}
	claim := func(name, id string) *holding {
		t, exists := s.topics[name]
		if !exists || t.id() != id {
			return nil
		}
		if all[name] == nil {
			all[name] = &holding{topic: t, note: note{TopicID: id}, pins: map[change.TableName]change.Pin{}}
		}
		return all[name]
	}
	for name, n := range s.ledger.notes {
		if h := claim(name, n.TopicID); h != nil {
			h.note = n
		}
	}
	for name, pin := range s.ledger.pins {
		if h := claim(pin.Topic, pin.TopicID); h != nil && name != change.Tombstone(pin.Topic) {
			pin.Retired = false
			h.pins[name], h.inUse = pin, pin.Partitions
		}
	}
	for _, table := range s.tables {
		pin := s.ledger.pins[table.Name]
		if h := claim(pin.Topic, pin.TopicID); h != nil {
			h.tables = append(h.tables, table)
		}
	}
	return all
}

// users names every table that is or was on the topic.
func (h *holding) users() []change.TableName {
	names := append(slices.Collect(maps.Keys(h.pins)), h.note.Left...)
	slices.SortFunc(names, change.TableName.Compare)
	return slices.Compact(names)
}

// left reports whether all of the topic's tables have moved to other topics.
func (h *holding) left() bool { return len(h.pins) == 0 && len(h.note.Left) > 0 }

func (s *scene) lists(name change.TableName) bool {
	_, found := slices.BinarySearchFunc(s.tables, name, func(t change.Table, name change.TableName) int { return t.Name.Compare(name) })
	return found
}

// vacated reports whether no table has the name, as far as both the server and the catalog tell.
// Earlier releases did not note in a pin that its table was gone, but they did remove its definition.
func (s *scene) vacated(name change.TableName) bool {
	return s.pipeline.Tables.Captures(name) && !s.lists(name) && !catalog.Tracks(s.ledger.entries, name)
}

// dropped reports whether the table's rows are proved to be gone. One that is hidden, excluded or renamed still has them.
func (s *scene) dropped(name change.TableName) bool {
	_, pinned := s.ledger.pins[name]
	return s.vacated(name) && (!pinned || !s.ledger.pins.DroppedAt(name).IsZero())
}

// abandoned reports whether the topic has tables, but none that could be written to.
func (s *scene) abandoned(h *holding) bool {
	return len(h.pins) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(h.pins)), func(name change.TableName) bool { return !s.vacated(name) })
}

// names returns those that the rules offer a table.
func (s *scene) names(table change.TableName) rules.TopicNames {
	return s.pipeline.Topics.For(table).TopicNames(table)
}

// bareNames returns those that they would offer without the prefix.
func (s *scene) bareNames(table change.TableName) rules.TopicNames {
	bare := s.pipeline.Topics
	bare.Prefix = ""
	return bare.For(table).TopicNames(table)
}

// home is the topic that the rules give a table. Like the ddl handler it prefers a distinct name that exists.
func (s *scene) home(table change.TableName) string {
	names := s.names(table)
	if _, exists := s.topics[names.Distinct]; exists {
		return names.Distinct
	}
	return names.Plain
}

// atHome reports whether the rules allow the table this topic.
func (s *scene) atHome(table change.TableName, topic string) bool {
	names := s.names(table)
	return topic == names.Plain || topic == names.Distinct
}

// lacksPrefix reports whether only the prefix sets a topic apart from the table's home.
func (s *scene) lacksPrefix(table change.TableName, topic string) bool {
	prefix, bare := s.pipeline.Topics.Prefix, s.bareNames(table)
	is := func(name string) bool {
		return name != "" && (topic == name || strings.HasSuffix(topic, name) && !strings.HasPrefix(topic, prefix))
	}
	return prefix != "" && (is(bare.Plain) || is(bare.Distinct))
}

func (s *scene) protected(topic string, tables []change.TableName) bool {
	protect := s.pipeline.Audit.Protect
	return protect.Match(topic) || slices.ContainsFunc(tables, func(name change.TableName) bool { return protect.Match(name.String()) })
}
