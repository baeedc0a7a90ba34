package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/format/partition"
)

// Topics holds the settings of table topics, and the rules that vary them.
type Topics struct {
	Prefix     string `yaml:"prefix"`
	Partitions int32  `yaml:"partitions"`
	// Replication leaves the choice to the broker when it is 0.
	Replication int16             `yaml:"replication"`
	Settings    map[string]string `yaml:"settings"`
	Create      Creation          `yaml:"create"`
	Max         int               `yaml:"max"`
	Rules       []Rule            `yaml:"rules"`

	Style Style `yaml:"style,omitempty"`
	// Hash replaces that of the message format.
	Hash string `yaml:"hash,omitempty"`
	// Exact leaves unused what an adopted topic has beyond Partitions.
	Exact bool `yaml:"exact,omitempty"`
	// Wrap keeps to the rules' count on a topic that has fewer partitions, and takes the remainder.
	Wrap     bool     `yaml:"wrap,omitempty"`
	Sizes    []Size   `yaml:"sizes,omitempty"`
	Previous Previous `yaml:"previous,omitempty"`

	naming Naming
}

// Creation says who makes a missing table topic.
type Creation string

// The values of topics.create.
const (
	CreateByAdmin  Creation = "admin"
	CreateByBroker Creation = "broker"
	CreateNever    Creation = "never"
)

// Choices lists the values that a configuration may give.
func (Creation) Choices() []string {
	return []string{string(CreateByAdmin), string(CreateByBroker), string(CreateNever)}
}

// Size gives the topics that match a partition count, of which no more are used.
type Size struct {
	// Topics match the name without the prefix.
	Topics     Patterns `yaml:"topics"`
	Partitions int32    `yaml:"partitions"`
}

func sizeOf(sizes []Size, spellings ...string) int32 {
	for _, size := range sizes {
		if slices.ContainsFunc(spellings, size.Topics.Match) {
			return size.Partitions
		}
	}
	return 0
}

// For returns the rule that applies to the table, filled in with the defaults and the prefix.
func (t Topics) For(name change.TableName) Rule {
	rule := combine(t.Rules, name).withRouting(t.naming)
	template := cmp.Or(rule.Topic, t.naming.ownTopic())
	rule.style, rule.naming, rule.exact, rule.wrap = t.Style, t.naming, t.Exact, t.Wrap
	if rule.Partitions == 0 && len(t.Sizes) > 0 {
		rule.Partitions = sizeOf(t.Sizes, spellings(template, name)...)
		rule.exact = t.Exact || rule.Partitions > 0
	}
	rule.Settings = overlay(t.Settings, rule.Settings)
	rule.Topic = t.Prefix + t.Style.template(template)
	rule.Partitions = cmp.Or(rule.Partitions, t.Partitions)
	rule.Replication = cmp.Or(rule.Replication, t.Replication)
	rule.Hash = cmp.Or(rule.Hash, t.Hash)
	return rule
}

// Matching returns the indexes in Rules of those that apply to the table.
func (t Topics) Matching(name change.TableName) []int { return matching(t.Rules, name) }

// Validate names the first setting that cannot work.
func (t Topics) Validate() error {
	switch {
	case t.Partitions < 1 || t.Partitions > change.MaxPartitions:
		return fmt.Errorf("topics.partitions must be from 1 to %d", change.MaxPartitions)
	case t.Max < 1:
		return errors.New("topics.max must be at least 1")
	case illegalInTopic.MatchString(t.Prefix) || len(t.Prefix) > maxPrefixLength:
		return fmt.Errorf("topics.prefix %q must be at most %d of %s", t.Prefix, maxPrefixLength, legalInTopic)
	case isReserved(t.Prefix):
		return fmt.Errorf("topics.prefix %q is kept for internal topics; choose another", t.Prefix)
	}
	if err := validateLists(t.Hash, t.Rules, t.Sizes, t.Prefix); err != nil {
		return fmt.Errorf("topics.%w", err)
	}
	if err := t.Previous.validate(t.Prefix); err != nil {
		return fmt.Errorf("topics.previous.%w", err)
	}
	return t.naming.validate(t)
}

func checkHash(hash string) error {
	if err := partition.Check(hash); hash != "" && err != nil {
		return fmt.Errorf("hash: %w", err)
	}
	return nil
}

func validateLists(hash string, rules []Rule, sizes []Size, prefix string) error {
	if err := checkHash(hash); err != nil {
		return err
	}
	for i, rule := range rules {
		if err := rule.validate(prefix); err != nil {
			return fmt.Errorf("rules[%d].%w", i, err)
		}
	}
	for i, size := range sizes {
		if len(size.Topics) == 0 || size.Partitions < 1 || size.Partitions > change.MaxPartitions {
			return fmt.Errorf("sizes[%d] needs a pattern in topics, and from 1 to %d partitions", i, change.MaxPartitions)
		}
	}
	return nil
}
