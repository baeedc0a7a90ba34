package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"binrelay/shared/change"
	"binrelay/shared/format/partition"
)

// Rule varies the settings for some tables. What it leaves unset comes from Topics.
type Rule struct {
	Tables Patterns `yaml:"tables"`
	// Databases chooses tables by the name of their database alone.
	Databases   Patterns          `yaml:"databases,omitempty"`
	Topic       string            `yaml:"topic"`
	Partitions  int32             `yaml:"partitions"`
	Replication int16             `yaml:"replication"`
	Settings    map[string]string `yaml:"settings"`
	Hash        string            `yaml:"hash,omitempty"`
	Key         []string          `yaml:"key"`
	MissingKey  MissingKey        `yaml:"missing_key,omitempty"`
	Columns     []string          `yaml:"columns"`
	DropColumns []string          `yaml:"drop_columns"`
	// PartialKey keeps what is sent of the primary key as the table's key.
	PartialKey bool `yaml:"partial_key,omitempty"`
	// Outbox sends the table's inserts as events, which are made of the OutboxColumns.
	Outbox        bool          `yaml:"outbox,omitempty"`
	OutboxColumns OutboxColumns `yaml:"outbox_columns,omitempty"`
	// Continue lets later rules that match fill in what this one leaves unset.
	Continue bool `yaml:"continue,omitempty"`

	// The rest is filled in by Topics.
	style                  Style
	naming                 Naming
	exact, exactCase, wrap bool
	// column is the one that Topic routes by, if any.
	column string
}

// Matches goes by the rule's own patterns, whatever rules precede it.
func (r Rule) Matches(name change.TableName) bool {
	return r.Tables.match(name) || r.Databases.Match(name.Database)
}

// InUse returns how many partitions a new pin uses of a topic that has so many.
func (r Rule) InUse(size int32) int32 {
	if r.exact {
		return min(size, r.Partitions)
	}
	return size
}

// HashOn returns the hash of a new pin that uses so many partitions. The format's hash serves if the rule names none.
func (r Rule) HashOn(partitions int32, formatHash string) string {
	hash := cmp.Or(r.Hash, formatHash)
	switch {
	case !r.wrap || partitions < 1:
		return hash
	case r.exact:
		return partition.Wrap(hash, r.Partitions, partitions)
	}
	return partition.Wrap(hash, partitions, partitions)
}

// Wraps reports whether the rule can be followed on a topic with fewer partitions than it asks for.
func (r Rule) Wraps() bool { return r.wrap }

// matching returns the indexes of the rules that apply to a table.
func matching(rules []Rule, name change.TableName) []int {
	var found []int
	for i, rule := range rules {
		if rule.Matches(name) {
			found = append(found, i)
			if !rule.Continue {
				break
			}
		}
	}
	return found
}

// combine makes one rule of those that apply to a table.
func combine(rules []Rule, name change.TableName) Rule {
	var r Rule
	for _, i := range matching(rules, name) {
		later := rules[i]
		r.Tables, r.Databases = later.Tables, later.Databases
		r.Topic = cmp.Or(r.Topic, later.Topic)
		r.Partitions = cmp.Or(r.Partitions, later.Partitions)
		r.Replication = cmp.Or(r.Replication, later.Replication)
		r.Settings = overlay(later.Settings, r.Settings)
		// A hash without a key means the primary key, so it settles the key too.
		if r.Hash == "" && len(r.Key) == 0 {
			r.Key, r.MissingKey = later.Key, later.MissingKey
		}
		r.Hash = cmp.Or(r.Hash, later.Hash)
		if !r.Outbox {
			r.Outbox, r.OutboxColumns = later.Outbox, later.OutboxColumns
		}
		if !r.Selects() {
			r.Columns, r.DropColumns, r.PartialKey = later.Columns, later.DropColumns, later.PartialKey
		}
	}
	return r
}

func overlay(below, above map[string]string) map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, below)
	maps.Copy(settings, above)
	return settings
}

func (r Rule) validate(prefix string) error {
	switch {
	case len(r.Tables)+len(r.Databases) == 0:
		return errors.New(`tables is missing; give a pattern such as 'shop\..*'`)
	case r.Partitions > change.MaxPartitions:
		return fmt.Errorf("partitions must be at most %d", change.MaxPartitions)
	case len(r.Columns) > 0 && len(r.DropColumns) > 0:
		return errors.New("columns and drop_columns exclude each other; give one")
	}
	for _, column := range r.Key {
		if !r.Keeps(column) {
			return fmt.Errorf("key names the column %q, which the rule drops; keep it or choose another key", column)
		}
	}
	if err := cmp.Or(checkHash(r.Hash), r.validateRouting()); err != nil || r.Topic == "" {
		return err
	}
	if err := CheckTopic(expand(prefix+r.Topic, sampleTable)); err != nil {
		return fmt.Errorf("topic %q %w, and may use %s, %s and {row.COLUMN}", r.Topic, err, databaseField, tableField)
	}
	return nil
}
