// Package decide is the auditor's reasoning: which findings a Survey gives, which repairs are safe,
// and what a repair writes to the catalog. It makes no request and reads no clock; the linter checks that.
package decide

import (
	"maps"
	"slices"
	"strings"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

const cleanupPolicy = "cleanup.policy"

// RetentionSettings decide how long a topic keeps its messages.
var RetentionSettings = []string{cleanupPolicy, "retention.ms", "retention.bytes"}

// Settings are those of a pipeline that the auditor goes by.
type Settings struct {
	Pipeline string
	Tables   rules.Tables
	Topics   rules.Topics
	Audit    config.Audit
	// Hash is the format's default way to choose a partition.
	Hash            string
	DeadLetterTopic string
	ExactlyOnce     bool
	// StateInRedis says that the queue has no transactions, but that the leader voids what an earlier one left unfinished.
	StateInRedis bool
	Signals      config.SignalTopics
}

// SettingsOf picks them from all of a pipeline's settings.
func SettingsOf(p config.Pipeline) Settings {
	return Settings{p.Name, p.Tables, p.Topics, p.Audit, p.Messages.Hash(), p.Messages.DeadLetterTopic, p.ExactlyOnce(), p.StateInRedis(), p.SignalTopics()}
}

// Survey is a pipeline as it was seen at one time. Findings are a function of it alone.
type Survey struct {
	Settings Settings
	Scope    Scope
	Now      time.Time
	// Mark is zero if the pipeline has never run.
	Mark   change.Mark
	Ledger Ledger
	// Tables are the captured tables that the server lists, with their branches, in the order of their names. It hides those that the account may not read.
	Tables []change.Table
	// Topics has all of the cluster's. Only those that OwnNames lists are measured.
	Topics     map[string]Topic
	Neighbours Neighbours
	Audiences  map[string]Audience // by topic
}

// Topic is one topic of the cluster.
type Topic struct {
	queue.Topic
	// Settings has the RetentionSettings, and those that the rules name.
	Settings map[string]string
	// Logs has one for each partition, or none if the topic is not measured.
	Logs     []Log
	Sighting Sighting
}

// Log is one measured partition.
type Log struct {
	queue.Partition
	// Newest is the latest time of a message, or zero if the partition has none.
	Newest time.Time
	// Recent counts the offsets within HotWindow, on a topic that MayBeHot.
	Recent int64
}

// LogsFrom returns the topic's logs, or nil unless all of its partitions are among those that were found.
func (t Topic) LogsFrom(found []queue.Partition, newest map[int32]time.Time) (logs []Log) {
	if len(found) < int(t.Partitions) || len(found) == 0 || found[0].Topic.ID != t.ID {
		return nil
	}
	for _, partition := range found[:t.Partitions] {
		logs = append(logs, Log{Partition: partition, Newest: newest[partition.Number]})
	}
	return logs
}

func (t Topic) measured() bool { return len(t.Logs) > 0 }

func (t Topic) compacted() bool { return strings.Contains(t.Settings[cleanupPolicy], "compact") }

// written sums the end offsets, so it rises with every write and never falls.
func (t Topic) written() (sum int64) {
	for _, log := range t.Logs {
		sum += log.End
	}
	return sum
}

// ownedTopic is an existing topic that the catalog has, with what the catalog says of it.
type ownedTopic struct {
	Topic
	note note
	// pins are those on the topic. A topic that survived its deletion has retired pins. They
	// count too, with Retired cleared, so a repair that commits one takes the topic back.
	pins map[change.TableName]change.Pin
	// inUse is the pins' count of partitions.
	inUse int32
	// tables are those of the pins that exist and are captured.
	tables []change.Table
}

// ownedTopics returns the pipeline's topics by name. A topic with another id than the catalog's is not among them.
func (s *Survey) ownedTopics() map[string]*ownedTopic {
	all := map[string]*ownedTopic{}
	claim := func(name, id string) *ownedTopic {
		t, exists := s.Topics[name]
		if !exists || t.ID != id {
			return nil
		}
		if all[name] == nil {
			all[name] = &ownedTopic{Topic: t, note: note{TopicID: id}, pins: map[change.TableName]change.Pin{}}
		}
		return all[name]
	}
	for name, n := range s.Ledger.notes {
		if o := claim(name, n.TopicID); o != nil {
			o.note = n
		}
	}
	for name, pin := range s.Ledger.Pins {
		if o := claim(pin.Topic, pin.TopicID); o != nil && name != change.RetirementName(pin.Topic) {
			pin.Retired = false
			o.pins[name], o.inUse = pin, pin.Partitions
		}
	}
	for _, table := range s.Tables {
		pin := s.Ledger.Pins[table.Name]
		if o := claim(pin.Topic, pin.TopicID); o != nil {
			o.tables = append(o.tables, table)
		}
	}
	return all
}

// OwnNames lists the topics that the pipeline owns, and those that its rules name.
func (s *Survey) OwnNames() []string {
	names := slices.Collect(maps.Keys(s.ownedTopics()))
	for _, table := range s.Tables {
		names = append(names, s.home(table.Name))
	}
	return names
}

// users names every table that is or was on the topic.
func (o *ownedTopic) users() []change.TableName {
	names := append(slices.Collect(maps.Keys(o.pins)), o.note.Left...)
	slices.SortFunc(names, change.TableName.Compare)
	return slices.Compact(names)
}

// left reports whether all of the topic's tables have moved to other topics.
func (o *ownedTopic) left() bool { return len(o.pins) == 0 && len(o.note.Left) > 0 }

func (s *Survey) lists(name change.TableName) bool {
	_, found := slices.BinarySearchFunc(s.Tables, name.Whole(), func(t change.Table, name change.TableName) int { return t.Name.Compare(name) })
	return found
}

// vacated reports whether neither the server nor the catalog knows a table of this name.
// Earlier releases did not note in a pin that its table was gone, but they did remove its definition.
func (s *Survey) vacated(name change.TableName) bool {
	return s.Settings.Tables.Captures(name) && !s.lists(name) && !catalog.Tracks(s.Ledger.Entries, name)
}

// dropped reports whether the table's rows are proved to be gone. One that is hidden, excluded or renamed still has them.
func (s *Survey) dropped(name change.TableName) bool {
	_, pinned := s.Ledger.Pins[name]
	return s.vacated(name) && (!pinned || !s.Ledger.Pins.DroppedAt(name).IsZero())
}

// abandoned reports whether the topic has pins, but none of their tables exists.
func (s *Survey) abandoned(o *ownedTopic) bool {
	return len(o.pins) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(o.pins)), func(name change.TableName) bool { return !s.vacated(name) })
}

// names returns the topic names that the rules offer a table.
func (s *Survey) names(table change.TableName) rules.TopicNames {
	return s.Settings.Topics.For(table).TopicNames(table)
}

// bareNames returns the topic names that the rules would offer without the prefix.
func (s *Survey) bareNames(table change.TableName) rules.TopicNames {
	bare := s.Settings.Topics
	bare.Prefix = ""
	return bare.For(table).TopicNames(table)
}

// home is the topic that the rules give a table. Like the ddl handler it prefers a distinct name that exists.
func (s *Survey) home(table change.TableName) string {
	names := s.names(table)
	if _, exists := s.Topics[names.Distinct]; exists {
		return names.Distinct
	}
	return names.Plain
}

// atHome reports whether the rules allow the table this topic.
func (s *Survey) atHome(table change.TableName, topic string) bool {
	names := s.names(table)
	return topic == names.Plain || topic == names.Distinct
}

// lacksPrefix reports whether only the prefix sets a topic apart from the table's home.
func (s *Survey) lacksPrefix(table change.TableName, topic string) bool {
	prefix, bare := s.Settings.Topics.Prefix, s.bareNames(table)
	is := func(name string) bool {
		return name != "" && (topic == name || strings.HasSuffix(topic, name) && !strings.HasPrefix(topic, prefix))
	}
	return prefix != "" && (is(bare.Plain) || is(bare.Distinct))
}

func (s *Survey) protected(topic string, tables []change.TableName) bool {
	protect := s.Settings.Audit.Protect
	return protect.Match(topic) || slices.ContainsFunc(tables, func(name change.TableName) bool { return protect.Match(name.String()) })
}
