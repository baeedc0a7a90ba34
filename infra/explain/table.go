package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"binrelay/jobs/relay/capture"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/withheld"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/partition"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// Table is what a pipeline does with one table.
type Table struct {
	change.TableName
	Captured bool `json:"captured"`
	// Because names the pattern that decides.
	Because string `json:"because"`
	// Rules names those of topics.rules that apply.
	Rules      []string `json:"rules,omitempty"`
	Topic      string   `json:"topic,omitempty"`
	Partitions int32    `json:"partitions,omitempty"`
	// Queues says where the partitions lie on RocketMQ.
	Queues change.Layout `json:"queues,omitempty"`
	Key    []string      `json:"key,omitempty"`
	Hash   string        `json:"hash,omitempty"`
	Pinned bool          `json:"pinned"`
	// Subjects are those of the schema registry, for the key and the value in each topic. Only One lists them.
	Subjects []string `json:"subjects,omitempty"`
	// Columns are sent, and Withheld are not.
	Columns  []string `json:"columns,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	// Transforms has the conditions first, and then the hidden columns.
	Transforms []Transform `json:"transforms,omitempty"`
	// Routing is set for a routed table. Topic is then the pattern of its topics' names, and Branches has those that it has so far.
	Routing  *change.Routing `json:"routing,omitempty"`
	Branches []Branch        `json:"branches,omitempty"`
	// Overruled lists what the rules ask for and the pin does not let happen.
	Overruled []string `json:"overruled,omitempty"`
	Notes     []string `json:"notes,omitempty"`
	// Partition is set by Locate.
	Partition *int32 `json:"partition,omitempty"`

	pin        change.Pin
	definition *change.Definition
	plan       *treat.Plan
	hashingKey config.Secret
}

func byPatterns(pipeline config.Pipeline, name change.TableName) Table {
	tables := pipeline.Tables
	t := Table{TableName: name, Captured: tables.Captures(name), hashingKey: pipeline.Hashing.Key}
	switch included, excluded := tables.Include.Index(name.String()), tables.Exclude.Index(name.String()); {
	case rules.IsSystem(name.Database):
		t.Because = "it is in a system schema"
	case tables.Overridden(name) >= 0 && !tables.SkipsAsWorking(name):
		t.Because = fmt.Sprintf("tables.overrides[%d]", tables.Overridden(name))
	case tables.Include != nil && included < 0:
		t.Because = "no pattern of tables.include matches the whole name"
	case excluded >= 0:
		t.Because = fmt.Sprintf("tables.exclude[%d] '%s'", excluded, tables.Exclude[excluded])
	case !t.Captured:
		t.Because = "it is named like the working table of an online schema change; see tables.capture_working"
	case included < 0:
		t.Because = "tables.include is not set"
	default:
		t.Because = fmt.Sprintf("tables.include[%d] '%s'", included, tables.Include[included])
	}
	if t.Captured {
		for _, i := range pipeline.Topics.Matching(name) {
			rule, patterns := fmt.Sprintf("topics.rules[%d]", i), pipeline.Topics.Rules[i].Tables
			if n := patterns.Index(name.String()); n >= 0 {
				rule += fmt.Sprintf(" '%s'", patterns[n])
			}
			t.Rules = append(t.Rules, rule)
		}
	}
	return t
}

func (t *Table) place(pin change.Pin, definition *change.Definition, problem error) {
	t.pin, t.definition = pin, definition
	t.Topic, t.Partitions, t.Queues, t.Hash = pin.Topic, pin.Partitions, pin.Queues, pin.Hash
	if partition.UsesKey(pin.Hash, pin.KeyFrom) {
		t.Key = pin.Key
	}
	if problem != nil {
		t.Notes = append(t.Notes, "it stops the relay: "+problem.Error())
	}
	if pin.Inherited {
		t.Notes = append(t.Notes, "its rows stay where the previous program put them")
	}
}

func (t *Table) listColumns(tracker *withheld.Tracker, definitions *schema.Schema) {
	sent, followed, doubt := capture.DescribeSent(tracker, definitions, t.TableName)
	if sent.Definition == nil {
		return
	}
	for _, column := range definitions.Tables[t.TableName].Columns {
		if sent.Definition.Sent().Index(column.Name) >= 0 {
			t.Columns = append(t.Columns, column.Name)
		} else {
			t.Withheld = append(t.Withheld, column.Name)
		}
	}
	if plan := treat.PlanOf(sent.Definition); plan != nil {
		t.listTransforms(plan, definitions.Tables[t.TableName].Columns)
	}
	for _, f := range followed {
		t.Notes = append(t.Notes, fmt.Sprintf("column %q is withheld because it was %q of %q", f.Column, f.As, f.Table))
	}
	if doubt != nil {
		t.Notes = append(t.Notes, "it stops the relay, unless DDL that the relay has yet to read explains this: "+doubt.Error())
	}
}

// compare sets the table's place against its stored pin, which may be zero, and its rule.
func (t *Table) compare(stored change.Pin, rule rules.Rule, messages config.Messages) {
	if stored.Retired {
		t.Notes = append(t.Notes, "its topic was retired, and comes back with its next change")
	}
	if t.Pinned = stored.Topic != "" && !stored.Retired; !t.Pinned {
		if t.Partitions != rule.Partitions {
			t.Notes = append(t.Notes, fmt.Sprintf("the rules ask for %d partitions, but the topic exists or is shared", rule.Partitions))
		}
		return
	}
	if names := rule.TopicNames(t.TableName); t.Topic != names.Plain && t.Topic != names.Distinct {
		t.Overruled = append(t.Overruled, "topic "+names.Plain)
	}
	if t.Partitions != rule.Partitions {
		t.Overruled = append(t.Overruled, fmt.Sprintf("%d partitions", rule.Partitions))
	}
	fresh, err := rule.WithKey(change.Pin{}, change.Table{Name: t.TableName, Definition: t.definition})
	if err != nil {
		fresh.Key = rule.Key
	}
	if t.definition != nil && !slices.EqualFunc(fresh.Key, t.pin.Key, strings.EqualFold) {
		t.Overruled = append(t.Overruled, "key ("+strings.Join(fresh.Key, ", ")+")")
	}
	if hash := cmp.Or(rule.Hash, messages.Hash()); hash != t.Hash && rule.HashOn(t.Partitions, hash) != t.Hash {
		t.Overruled = append(t.Overruled, "hash "+hash)
	}
}

// Locate finds the partition of the row with these values, one for each of the key's columns.
func (t *Table) Locate(values []string) error {
	switch {
	case !t.Captured:
		return fmt.Errorf("table %q is not captured, so its rows go to no partition", t.TableName)
	case t.Routing != nil:
		return fmt.Errorf("table %q is routed, so its key alone does not say where a row goes", t.TableName)
	case t.pin.KeyFrom == "" && t.definition == nil:
		return fmt.Errorf("the key of table %q is not known", t.TableName)
	case len(t.Key) == 0:
		values = nil // all its rows share one
	case len(values) == 1 && len(t.Key) > 1:
		values = strings.Split(values[0], ",")
	}
	number, err := partition.Of(t.TableName, t.pin, t.definition, t.asSent(values))
	if err == nil {
		t.Partition = &number
	}
	return err
}
