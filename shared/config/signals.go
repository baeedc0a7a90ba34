package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"binrelay/shared/rules"
)

const minHeartbeat = 100 * time.Millisecond

// SignalTopic is a topic for messages about the changes, such as heartbeats. It belongs to no table.
type SignalTopic struct {
	Name string `json:"topic"`
	// Setting is the one that turns it on.
	Setting string `json:"setting"`
}

// The settings that have a SignalTopic.
const (
	TransactionsSetting  = "messages.transactions"
	HeartbeatSetting     = "messages.heartbeat"
	SchemaChangesSetting = "messages.schema_changes"
	SnapshotsSetting     = "messages.snapshots"
)

// SignalTopics lists those that are in use.
type SignalTopics []SignalTopic

// SignalTopics names the topics after topics.prefix. With a prefix that ends in a dot,
// those of transactions and schema changes have Debezium's names.
func (p Pipeline) SignalTopics() (topics SignalTopics) {
	prefix := p.Topics.Prefix
	if p.Messages.Transactions {
		topics = append(topics, SignalTopic{prefix + "transaction", TransactionsSetting})
	}
	if p.Messages.Heartbeat > 0 {
		topics = append(topics, SignalTopic{prefix + "heartbeat", HeartbeatSetting})
	}
	if p.Messages.SchemaChanges {
		topics = append(topics, SignalTopic{cmp.Or(strings.TrimRight(prefix, "._-"), "schema-changes"), SchemaChangesSetting})
	}
	if p.Messages.Snapshots {
		topics = append(topics, SignalTopic{prefix + "snapshot", SnapshotsSetting})
	}
	return topics
}

// EverySignalTopic names the topics that a pipeline with the prefix has when all their settings are on.
func EverySignalTopic(prefix string) SignalTopics {
	return Pipeline{Topics: rules.Topics{Prefix: prefix}, Messages: Messages{Transactions: true, Heartbeat: 1, SchemaChanges: true, Snapshots: true}}.SignalTopics()
}

// Of returns a setting's topic, or "" if the setting is off.
func (s SignalTopics) Of(setting string) string {
	if i := slices.IndexFunc(s, func(topic SignalTopic) bool { return topic.Setting == setting }); i >= 0 {
		return s[i].Name
	}
	return ""
}

// SettingOf returns the setting that uses a topic, or "". As in Kafka, '.' and '_' count as the same.
func (s SignalTopics) SettingOf(name string) string {
	for _, topic := range s {
		if strings.ReplaceAll(topic.Name, ".", "_") == strings.ReplaceAll(name, ".", "_") {
			return topic.Setting
		}
	}
	return ""
}

// NeedsEvents reports whether some message tells a change's position in the binlog, or its transaction.
func (m Messages) NeedsEvents() bool { return m.Transactions || m.SchemaChanges || m.Traits().Events }

// NeedsShapes reports whether some message describes a table as DDL has left it.
func (m Messages) NeedsShapes() bool { return m.SchemaChanges || m.Traits().Shapes }

func (p Pipeline) validateSignals() error {
	if interval := time.Duration(p.Messages.Heartbeat); interval > 0 && interval < minHeartbeat {
		return fmt.Errorf("%s must be at least %s; leave it out for no heartbeats", HeartbeatSetting, minHeartbeat)
	}
	topics := p.SignalTopics()
	for _, topic := range topics {
		if err := rules.CheckTopic(topic.Name); err != nil {
			return fmt.Errorf("the topic of %s %w; choose another topics.prefix", topic.Setting, err)
		}
	}
	if setting := topics.SettingOf(p.Messages.DeadLetterTopic); setting != "" {
		return fmt.Errorf("messages.dead_letter_topic is the topic of %s; choose another", setting)
	}
	for i, rule := range p.Topics.Rules {
		if setting := topics.SettingOf(p.Topics.Prefix + rule.Topic); setting != "" && rule.Topic != "" {
			return fmt.Errorf("topics.rules[%d].topic is the topic of %s; choose another", i, setting)
		}
	}
	return nil
}
