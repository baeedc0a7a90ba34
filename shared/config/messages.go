package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
}

func defaultMessages() Messages {
	return Messages{Format: Canal, Values: StringValues, DDL: FirstPartition, MaxBytes: 16 << 20}
}

// Hash names the partitioning that a new pin records.
func (m Messages) Hash() string { return string(m.Format) }

func (m Messages) validate(topics rules.Topics) error {
	switch {
	case m.MaxBytes < minMessageBytes || m.MaxBytes > maxMessageBytes:
		return errors.New("messages.max_bytes must be from 1KiB to 96MiB")
	case m.Pack && compacts(topics):
		return errors.New("messages.pack writes messages without a key, which a topic with cleanup.policy compact refuses; unset one of them")
	}
	if err := rules.CheckTopic(m.DeadLetterTopic); err != nil {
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

// Canal is Canal's flat JSON.
const Canal Format = "canal"

// Choices lists the values that a configuration may give.
func (Format) Choices() []string { return []string{string(Canal)} }

// Values says how a message spells cells.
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
