package withheld

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// Mistake is a column rule that does not do what its author must have meant.
type Mistake struct {
	Detail, Remedy string
	// Tables are those that send a column which the rule would withhold.
	Tables []change.TableName
}

// Mistakes compares the rules that choose columns with the tables.
func (k *Tracker) Mistakes(captured rules.Tables, definitions *schema.Schema) (mistakes []Mistake) {
	if k.Idle() {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	names := slices.SortedFunc(maps.Keys(definitions.Tables), change.TableName.Compare)
	for i, rule := range k.topics.Rules {
		if !rule.Selects() {
			continue
		}
		r := ruleCheck{rule: rule, stray: slices.Concat(rule.Columns, rule.DropColumns)}
		for _, name := range names {
			if !rule.Matches(name) && !k.mayFollow(rule, name) {
				continue
			}
			if tracked := definitions.Tables[name]; tracked.Unknown != "" {
				r.stray = nil // it may have any of them
			} else {
				r.add(k.examine(name, &tracked.Definition, false), captured.Captures(name))
			}
		}
		mistakes = append(mistakes, r.mistakes(fmt.Sprintf("topics.rules[%d]", i))...)
	}
	return mistakes
}

// mayFollow reports whether the rule applies to the table under an earlier name.
func (k *Tracker) mayFollow(rule rules.Rule, name change.TableName) bool {
	return slices.ContainsFunc(k.histories[name].Formerly, rule.Matches)
}

// ruleCheck gathers what is wrong with one rule.
type ruleCheck struct {
	rule rules.Rule
	// stray are the rule's columns that no table has shown so far.
	stray []string
	// hiddenFor are the tables that send a column which the rule leaves out, and sent is the first such column.
	hiddenFor []change.TableName
	sent      string
}

func (r *ruleCheck) add(t *table, captured bool) {
	r.stray = slices.DeleteFunc(r.stray, func(name string) bool {
		return slices.ContainsFunc(t.Columns, func(c column) bool {
			return strings.EqualFold(c.Name, name) ||
				slices.ContainsFunc(t.inForce(c.Was), func(was origin) bool { return strings.EqualFold(was.Column, name) })
		})
	})
	if !captured || !r.rule.Matches(t.name) {
		return
	}
	for _, c := range t.Columns {
		if _, withheld := t.withholds(c); !withheld && !r.rule.Keeps(c.Name) && !t.own.Lists(c.Name) {
			if len(r.hiddenFor) == 0 {
				r.sent = c.Name
			}
			r.hiddenFor = append(r.hiddenFor, t.name)
			return
		}
	}
}

func (r *ruleCheck) mistakes(setting string) (mistakes []Mistake) {
	if len(r.hiddenFor) > 0 {
		mistakes = append(mistakes, Mistake{
			Detail: fmt.Sprintf("an earlier rule hides %s, so columns such as %q are sent", setting, r.sent),
			Remedy: "repeat its columns or drop_columns in the earlier rule, or give that rule continue: true if it has neither",
			Tables: r.hiddenFor,
		})
	}
	if len(r.stray) > 0 {
		mistakes = append(mistakes, Mistake{
			Detail: fmt.Sprintf("%s names the columns %q, which no matching table has", setting, r.stray),
			Remedy: "correct the names or the rule's tables, or a column that you meant to withhold is sent",
		})
	}
	return mistakes
}
