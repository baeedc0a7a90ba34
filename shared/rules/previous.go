package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"binrelay/shared/change"
)

// Previous says where the program that binrelay replaces put rows. A table
// whose topic holds that program's messages is pinned there, so no key moves.
type Previous struct {
	// Hash is for the tables whose rule names none. Without it there was no such program.
	Hash string `yaml:"hash,omitempty"`
	// Partitions is the count that keys were spread over. Unset, it was each topic's own.
	Partitions int32  `yaml:"partitions,omitempty"`
	Sizes      []Size `yaml:"sizes,omitempty"`
	// ExactCase says that a key's column counted only if it was written as in the table.
	ExactCase bool   `yaml:"exact_case,omitempty"`
	Rules     []Rule `yaml:"rules,omitempty"`
}

// Former returns the table's rule as the previous program would have followed it, once for
// each spelling that its topic may have. Each rule's Topic is that whole name.
func (t Topics) Former(name change.TableName) []Rule {
	if t.Previous.Hash == "" || name.Branch != "" {
		return nil
	}
	rule, then := t.For(name), combine(t.Previous.Rules, name)
	rule.Hash, rule.Key, rule.MissingKey = cmp.Or(then.Hash, t.Previous.Hash), then.Key, then.MissingKey
	rule.exactCase = t.Previous.ExactCase
	var former []Rule
	for _, topic := range spellings(cmp.Or(then.Topic, ownTopic), name) {
		rule.Topic = t.Prefix + topic
		rule.Partitions = cmp.Or(then.Partitions, sizeOf(t.Previous.Sizes, topic), t.Previous.Partitions)
		rule.exact = rule.Partitions > 0
		former = append(former, rule)
	}
	return former
}

// spellings gives a topic as Canal writes it since 1.1.5, as it did before, and as others do.
func spellings(template string, name change.TableName) []string {
	return slices.Compact([]string{
		expand(CanalStyle.template(template), CanalStyle.name(name)), expand(template, lowered(name)), expand(template, name),
	})
}

// WithKey is Rule.WithKey under the rule that the pin follows.
func (t Topics) WithKey(pin change.Pin, table change.Table) (change.Pin, error) {
	if pin.Inherited && t.Previous.Hash != "" {
		return t.Former(table.Name)[0].WithKey(pin, table)
	}
	return t.For(table.Name).WithKey(pin, table)
}

func (p Previous) validate(prefix string) error {
	if p.Hash == "" && (p.Partitions > 0 || len(p.Sizes)+len(p.Rules) > 0) {
		return errors.New("hash is missing; name the hash that the previous program used")
	}
	for i, rule := range p.Rules {
		if len(rule.Columns)+len(rule.DropColumns)+len(rule.Settings) > 0 || rule.Replication > 0 {
			return fmt.Errorf("rules[%d] may only place rows; give columns, settings and replication in topics.rules", i)
		}
		if rule.Routes() {
			return fmt.Errorf("rules[%d] cannot have outbox or {row.COLUMN}; give those in topics.rules, which adopts the topics that exist", i)
		}
	}
	return validateLists(p.Hash, p.Rules, p.Sizes, prefix)
}
