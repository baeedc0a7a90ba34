package canallist

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/format/partition"
	"binrelay/shared/rules"
)

// Filter reads filter.regex or filter.black.regex.
func Filter(list string) (rules.Patterns, error) { return each(Meant, list, compile) }

// Columns reads filter.field, or with drop filter.black.field.
func Columns(list string, drop bool) ([]rules.Rule, error) {
	found, err := each(Meant, list, func(item string) (rules.Rule, error) {
		table, names, _ := Meant.cutLast(item)
		columns := Meant.names(names, "/")
		if len(columns) == 0 {
			return rules.Rule{}, errors.New("write database.table:column/column")
		}
		pattern, err := compile(regexp.QuoteMeta(table))
		rule := rules.Rule{Tables: rules.Patterns{pattern}, Columns: columns, PartialKey: true, Continue: true}
		if drop {
			rule.Columns, rule.DropColumns = nil, columns
		}
		return rule, err
	})
	slices.Reverse(found) // of two items for one table Canal keeps the last
	return found, err
}

func (r Reading) names(list, separator string) []string {
	var names []string
	for name := range strings.SplitSeq(list, separator) {
		if name = r.trim(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Hashes reads partitionHash. Items that name columns get the hash byColumns.
func (r Reading) Hashes(list, byColumns string) ([]rules.Rule, error) {
	return each(r, list, func(item string) (rules.Rule, error) {
		tables, columns, hasColumns := r.cutLast(item)
		patterns, err := nameOrRegexp(tables)
		rule := rules.Rule{Tables: patterns, Hash: byColumns, Continue: true}
		switch key := r.names(columns, "^"); {
		case !hasColumns:
			rule.Hash = partition.CanalTable
		case strings.EqualFold(columns, "$pk$"):
		case len(key) == 0:
			err = errors.New("no column follows the colon; write $pk$ for the primary key")
		case r == Meant && strings.EqualFold(columns, "pk"):
			rule.Key, rule.MissingKey = key, rules.PrimaryIfMissing
		default:
			rule.Key, rule.MissingKey = key, rules.SkipMissing
		}
		return rule, err
	})
}

// Topics reads dynamicTopic, which is tried on the table's whole name before it is on its database's.
func (r Reading) Topics(list string) ([]rules.Rule, error) {
	found, err := each(r, list, func(item string) (rule rules.Rule, err error) {
		if parts := r.split(item, ":"); len(parts) > 1 {
			rule.Topic, item = strings.TrimSpace(parts[0]), strings.TrimSpace(strings.Join(parts[1:], ":"))
			if err := rules.CheckTopic(rule.Topic); err != nil {
				return rule, fmt.Errorf("the topic %w", err)
			}
		}
		patterns, err := nameOrRegexp(item)
		own := "{database}.{table}"
		if strings.Contains(item, `\.`) || !isRegexp(item) && strings.Contains(item, ".") {
			rule.Tables = patterns
		} else {
			rule.Databases, own = patterns, "{database}"
		}
		if rule.Topic == "" {
			rule.Topic = own
		}
		return rule, err
	})
	slices.SortStableFunc(found, func(a, b rules.Rule) int { return len(a.Databases) - len(b.Databases) })
	return found, err
}

// Fallback sends to a topic every table that no earlier rule has placed.
func Fallback(topic string) rules.Rule {
	everything, _ := compile(".*")
	return rules.Rule{Tables: rules.Patterns{everything}, Topic: topic}
}

// Sizes reads dynamicTopicPartitionNum.
func (r Reading) Sizes(list string) ([]rules.Size, error) {
	return each(r, list, func(item string) (rules.Size, error) {
		topics, number, _ := r.cutLast(item)
		count, err := strconv.ParseUint(number, 10, 16)
		if err != nil || count == 0 {
			return rules.Size{}, errors.New("write a topic or a pattern, a colon and the number of partitions")
		}
		patterns, err := nameOrRegexp(topics)
		return rules.Size{Topics: patterns, Partitions: int32(count)}, err
	})
}
