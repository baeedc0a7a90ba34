package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/formats"
	"binrelay/shared/format/maxwell"
	"binrelay/shared/format/message"
	"binrelay/shared/rules"
)

const (
	minMessageBytes = 1 << 10
	// maxMessageBytes leaves room under a broker's default limit of 100 MiB a request.
	maxMessageBytes = 96 << 20
)

// Messages shapes what is written to table topics.
type Messages struct {
	Format   Format    `yaml:"format"`
	Values   Values    `yaml:"values"`
	Pack     bool      `yaml:"pack"`
	DDL      DDLTarget `yaml:"ddl"`
	MaxBytes Size      `yaml:"max_bytes"`
	// DeadLetterTopic, if set, takes a notice in place of a message that is too
	// large, and the messages that the dispatcher cannot pass on.
	DeadLetterTopic string `yaml:"dead_letter_topic"`
	// Skip lists the kinds of change in the binlog that are not sent.
	Skip []RowKind `yaml:"skip,omitempty"`
	// Tombstones follows each delete with its key and no value, in the formats that do not do so by themselves.
	Tombstones bool `yaml:"tombstones,omitempty"`
	// Transactions, Heartbeat, SchemaChanges and Snapshots each turn on a SignalTopic.
	Transactions  bool             `yaml:"transactions,omitempty"`
	Heartbeat     Duration         `yaml:"heartbeat,omitempty"`
	SchemaChanges bool             `yaml:"schema_changes,omitempty"`
	Snapshots     bool             `yaml:"snapshots,omitempty"`
	Maxwell       maxwell.Options  `yaml:"maxwell,omitempty"`
	Debezium      debezium.Options `yaml:"debezium,omitempty"`

	// registry is the pipeline's section of that name. Load copies it here, since the formats get only these settings.
	registry Registry
	// maxBytesGiven says that MaxBytes was set, even if to its default.
	maxBytesGiven bool
}

// InsistsOnMaxBytes reports whether the user has chosen MaxBytes. Otherwise a cluster may give topics less room.
func (m Messages) InsistsOnMaxBytes() bool {
	return m.maxBytesGiven || m.MaxBytes != defaultMessages().MaxBytes
}

func defaultMessages() Messages {
	return Messages{Format: Canal, Values: StringValues, DDL: FirstPartition, MaxBytes: 16 << 20}
}

// Formats lists all formats, with the options that the settings give them.
func (m Messages) Formats() []formats.Named {
	return formats.All(formats.Options{
		Typed: m.Values == TypedValues, Maxwell: m.Maxwell, Debezium: m.Debezium,
		Registry: debezium.Registry{Client: m.registry.Client(), Subjects: m.registry.Subjects},
	})
}

// Traits describes the format that messages.format names.
func (m Messages) Traits() message.Format {
	all := m.Formats()
	return all[max(0, slices.IndexFunc(all, func(f formats.Named) bool { return f.Name == string(m.Format) }))].Format
}

// IsDebezium reports whether the format is Debezium's, as JSON or as Avro.
func (m Messages) IsDebezium() bool { return m.Format == Debezium || m.Format == DebeziumAvro }

// Hash names the partitioning that a new pin records.
func (m Messages) Hash() string { return m.Traits().Hash }

// Skips reports whether messages.skip names the kind.
func (m Messages) Skips(kind change.Kind) bool {
	return !kind.IsDDL() && slices.Contains(m.Skip, [...]RowKind{change.Insert: Inserts, change.Update: Updates, change.Delete: Deletes}[kind])
}

// SendsDDL reports whether statements reach the table topics.
func (m Messages) SendsDDL() bool {
	return m.DDL != NoPartition && m.Traits().Tells(change.CreateTable)
}

// SendsLabels reports whether ENUM and SET are written as their labels.
func (m Messages) SendsLabels() bool { return m.Values == TypedValues || m.Traits().Labels }

// TimestampZone is the zone in which TIMESTAMP cells are spelled, or "" for the server's.
func (p Pipeline) TimestampZone() string {
	if zone := p.Messages.Traits().Zone; zone == message.AlwaysUTC || zone == message.UTCByDefault && p.MySQL.TimeZone == "" {
		return "UTC"
	}
	return p.MySQL.TimeZone
}

func (m Messages) validate(topics rules.Topics) error {
	switch {
	case m.MaxBytes < minMessageBytes || m.MaxBytes > maxMessageBytes:
		return errors.New("messages.max_bytes must be from 1KiB to 96MiB")
	case m.Pack && !m.Traits().Packs:
		return fmt.Errorf("messages.pack does not go with messages.format %s, which has one row in a message; set messages.pack: false", m.Format)
	case m.Values == TypedValues && m.Traits().OnlyStrings:
		return fmt.Errorf("messages.values: typed does not go with messages.format %s, whose values are strings; remove it", m.Format)
	case m.Format != Maxwell && !reflect.ValueOf(m.Maxwell).IsZero():
		return errors.New("messages.maxwell has no effect without messages.format: maxwell; set that, or remove the section")
	case !m.IsDebezium() && m.Debezium != debezium.Options{}:
		return errors.New("messages.debezium has no effect without messages.format: debezium; set that, or remove the section")
	case len(m.Skip) > 0 && slices.ContainsFunc(topics.Rules, func(rule rules.Rule) bool { return rule.Routes() && !rule.Outbox }):
		return errors.New("messages.skip does not go with {row.COLUMN} in topics.rules, where a row changes its topic by a delete and an insert; remove one of them")
	case m.Pack && compacts(topics):
		return errors.New("messages.pack writes messages without a key, which a topic with cleanup.policy compact refuses; unset one of them")
	}
	if err := topics.CheckName(m.DeadLetterTopic); err != nil {
		return fmt.Errorf("messages.dead_letter_topic %w", err)
	}
	return nil
}

func compacts(topics rules.Topics) bool {
	compact := func(settings map[string]string) bool { return strings.Contains(settings["cleanup.policy"], "compact") }
	return compact(topics.Settings) || slices.ContainsFunc(topics.Rules, func(rule rules.Rule) bool { return compact(rule.Settings) })
}

// Format is the layout of a message.
type Format string

// The values of messages.format. Canal is Canal's flat JSON.
const (
	Canal         Format = "canal"
	CanalProtobuf Format = "canal-protobuf"
	Maxwell       Format = "maxwell"
	Debezium      Format = "debezium"
	DebeziumAvro  Format = "debezium-avro"
)

// Choices lists the values that a configuration may give.
func (Format) Choices() (names []string) {
	for _, format := range formats.All(formats.Options{}) {
		names = append(names, format.Name)
	}
	return names
}

// RowKind names a kind of row change.
type RowKind string

// The values of messages.skip.
const (
	Inserts RowKind = "insert"
	Updates RowKind = "update"
	Deletes RowKind = "delete"
)

// Choices lists the values that a configuration may give.
func (RowKind) Choices() []string { return []string{string(Inserts), string(Updates), string(Deletes)} }

// Values says how a message writes cells.
type Values string

// The values of messages.values.
const (
	StringValues Values = "strings"
	TypedValues  Values = "typed"
)

// Choices lists the values that a configuration may give.
func (Values) Choices() []string { return []string{string(StringValues), string(TypedValues)} }

// DDLTarget says which partitions of a table's topic get its DDL.
type DDLTarget string

// The values of messages.ddl.
const (
	FirstPartition DDLTarget = "first-partition"
	AllPartitions  DDLTarget = "all-partitions"
	NoPartition    DDLTarget = "none"
)

// Choices lists the values that a configuration may give.
func (DDLTarget) Choices() []string {
	return []string{string(FirstPartition), string(AllPartitions), string(NoPartition)}
}
