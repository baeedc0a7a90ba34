package ddl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/format/partition"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

// plan is what an order needs, worked out before anything in Kafka changes.
type plan struct {
	// order has no retired pins, and stored has the pins as they were given.
	order   change.Order
	stored  change.Pins
	retired retiredIDs
	// pins has one for each of the order's tables. The topics' ids and counts are not final.
	pins   []change.Pin
	topics map[string]need
	// placedBy has the rule of each table that had no pin.
	placedBy map[change.TableName]rules.Rule
	// cluster names all topics that existed beforehand.
	cluster  []string
	warnings []string
}

// need is a topic that must exist.
type need struct {
	// table is the first that asked for the topic, and rule is its rule.
	table change.TableName
	rule  rules.Rule
	// pinned is zero for a topic that no table had before.
	pinned change.Pin
	// For a topic that is adopted, shared is the count that another pipeline uses, and floor that of its pins. Either may be 0.
	shared int32
	floor  uint64
}

// plan looks at the cluster, and returns all its topics too.
func (h *Handler) plan(ctx context.Context, order change.Order) (plan, queue.Topics, error) {
	existing, err := h.queue.Describe(ctx)
	if err != nil {
		return plan{}, nil, err
	}
	topics := h.topics
	topics.Style = cmp.Or(rules.Style(order.Style), topics.Style)
	topics = topics.Styled(order.Pins, order.Tables, existing.Has)
	p := plan{stored: order.Pins, topics: map[string]need{}, placedBy: map[change.TableName]rules.Rule{}, cluster: existing.Names()}
	p.order, p.retired = settleRetired(order, existing)
	standing := maps.Clone(existing)
	maps.DeleteFunc(standing, func(_ string, topic queue.Topic) bool { return p.retired.has(topic) })
	legacy, err := h.findLegacy(ctx, topics, p.order, standing)
	if err == nil {
		names := newNamer(topics, p.order.Pins, existing).sparing(h.deadLetterTopic, p.stored)
		names.signals = h.signals
		err = p.place(topics, h.hash, legacy, names, existing)
	}
	if err == nil {
		err = p.checkSignals(h.signals)
	}
	if err == nil {
		err = h.checkOthersSignals(ctx, &p, existing)
	}
	return p, existing, err
}

func (p *plan) place(topics rules.Topics, formatHash string, legacy legacy, names namer, existing queue.Topics) error {
	pins := map[change.TableName]change.Pin{}
	maps.Copy(pins, p.order.Pins)
	for _, table := range p.order.Tables {
		rule := topics.For(table.Name)
		pin, pinned := pins[table.Name]
		whole, needsTopic, err := p.withoutTopic(rule, table, pinned)
		if err != nil {
			return err
		} else if !needsTopic {
			p.pins = append(p.pins, whole)
			continue
		}
		pinned = pinned && pin.Routing == nil
		if !pinned {
			pin = change.Pin{}
			if former, inherits := legacy.ruleFor(topics, table); inherits {
				rule, pin.Inherited = former, true
				pin.Topic, err = names.take(table.Name, rule.Topic), checkInherited(rule, existing[rule.Topic])
			} else {
				pin.Topic, err = names.choose(table.Name, rule)
			}
			pin.Hash, pin.Style = cmp.Or(rule.Hash, formatHash), string(topics.Style)
			p.placedBy[table.Name] = rule
		}
		if err == nil {
			pin, err = topics.WithKey(pin, table)
		}
		if err != nil {
			return err
		}
		pins[table.Name], p.pins = pin, append(p.pins, pin)
		// The count that the topic's messages were placed by comes before any rule's.
		if n, needed := p.topics[pin.Topic]; !needed || pin.Inherited && n.pinned.Topic == "" && !pinned {
			p.topics[pin.Topic] = need{table: table.Name, rule: rule, pinned: p.order.Pins[names.owners[pin.Topic]]}
		}
	}
	return p.checkCount(topics.Max, existing)
}

// withoutTopic returns the pin of a table that needs no topic.
func (p *plan) withoutTopic(rule rules.Rule, table change.Table, pinned bool) (pin change.Pin, needsTopic bool, err error) {
	// A table's end is no reason to bring a deleted topic back, and for a branch no statement is.
	if !pinned && p.stored[table.Name].Retired && (table.Gone || table.Name.Branch != "" && table.Definition == nil) {
		return pin, false, nil
	}
	if table.Name.Branch == "" {
		pin, err = rule.Route(p.order.Pins, table)
	}
	return pin, pin.Routing == nil, err
}

func (p *plan) checkCount(most int, existing queue.Topics) error {
	count := p.countTopics(existing)
	if count <= most || !p.addsTopic() {
		return nil
	}
	var cause string
	for _, n := range p.topics {
		if n.pinned.Topic == "" && n.table.Branch != "" {
			cause = fmt.Sprintf(", since table %q has a new value in its routing column", n.table)
		}
	}
	return fault.Permanentf("the rules ask for %d topics, more than topics.max (%d)%s; "+
		"narrow tables.include, let tables share a topic in topics.rules, "+
		"retire the topics of dropped tables with binrelay audit --apply=idle,dropped, or raise topics.max", count, most, cause)
}

// countTopics leaves out a topic that is gone together with its tables.
func (p *plan) countTopics(existing queue.Topics) int {
	counted := map[string]bool{}
	for name := range p.topics {
		counted[name] = true
	}
	for _, pin := range p.order.Pins {
		if pin.Routing == nil && pin.Gone == nil || existing.Has(pin.Topic) {
			counted[pin.Topic] = true
		}
	}
	return len(counted)
}

func (p *plan) addsTopic() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.topics)), func(n need) bool { return n.pinned.Topic == "" })
}

// result completes the pins from the topics as they now are.
func (p *plan) result(topics queue.Topics, limits map[string]int) (change.Provision, error) {
	complete := func(pin change.Pin) change.Pin {
		topic, need := topics[pin.Topic], p.topics[pin.Topic]
		pin.TopicID, pin.Floor = topic.ID, max(pin.Floor, need.floor)
		pin.Partitions = cmp.Or(need.pinned.Partitions, need.shared, need.rule.InUse(topic.Partitions))
		pin.Queues = topic.Queues.First(pin.Partitions)
		return pin
	}
	result := change.Provision{Pins: map[change.TableName]change.Pin{}, Warnings: p.warnings}
	// A restored topic has a new id in the pins of all its tables, ordered or not.
	for name, pin := range p.order.Pins {
		if _, needed := p.topics[pin.Topic]; needed {
			result.Pins[name] = complete(pin)
		}
	}
	for i, table := range p.order.Tables {
		if p.pins[i].Topic == "" {
			result.Placements = append(result.Placements, change.Placement{Pin: p.pins[i]})
			continue
		}
		pin := complete(p.pins[i])
		if rule, isNew := p.placedBy[table.Name]; isNew {
			pin.Hash = rule.HashOn(pin.Partitions, pin.Hash)
		}
		if least := partition.Least(pin.Hash); pin.Partitions < least {
			return change.Provision{}, fault.Permanentf("table %q is to go to partition %d, but topic %s has only %d in use; add partitions, or choose another",
				table.Name, least-1, pin.Topic, pin.Partitions)
		}
		result.Pins[table.Name] = pin
		result.Placements = append(result.Placements, change.Placement{Pin: pin, TopicMaxBytes: limits[pin.Topic]})
	}
	maps.DeleteFunc(result.Pins, func(name change.TableName, pin change.Pin) bool {
		return reflect.DeepEqual(pin, p.stored[name])
	})
	for name, need := range p.topics {
		if need.replaced(topics[name]) {
			result.Lost = append(result.Lost, name)
		}
	}
	slices.Sort(result.Lost)
	return result, nil
}

func (n need) replaced(topic queue.Topic) bool {
	return n.pinned.Topic != "" && n.pinned.TopicID != topic.ID
}
