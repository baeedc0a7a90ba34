package ddl

import (
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/queue"
	"binrelay/shared/rules"
)

// namer chooses topic names that neither Kafka nor a consumer will confuse.
type namer struct {
	topics rules.Topics
	// owners holds one table for each topic that is pinned or was just chosen.
	owners map[string]change.TableName
	// spellings holds the names that are taken, by their folded form.
	spellings map[string]string
	// spared has the folded names that no value of a routing column may take.
	spared map[string]bool
	// signals are the topics that no table may take.
	signals config.SignalTopics
}

func newNamer(topics rules.Topics, pins map[change.TableName]change.Pin, existing queue.Topics) namer {
	n := namer{topics, map[string]change.TableName{}, map[string]string{}, map[string]bool{}, nil}
	for table, pin := range pins {
		n.owners[pin.Topic], n.spellings[fold(pin.Topic)] = table, pin.Topic
	}
	for topic := range existing {
		n.spellings[fold(topic)] = topic
	}
	return n
}

// sparing keeps values from the dead-letter topic, from the topics that rules name outright, and from those of retired tables.
func (n namer) sparing(deadLetterTopic string, stored change.Pins) namer {
	// Another pipeline with the same prefix may send the signals that this one does not.
	for _, topic := range config.EverySignalTopic(n.topics.Prefix) {
		n.spared[fold(topic.Name)] = true
	}
	for _, topic := range append(n.topics.Outright(), deadLetterTopic) {
		n.spared[fold(topic)] = true
	}
	for name, pin := range stored {
		if pin.Retired && name.Database != "" && name.Branch == "" {
			n.spared[fold(pin.Topic)] = true
		}
	}
	return n
}

// fold gives the form in which Kafka compares names for collisions.
func fold(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

func (n namer) choose(table change.TableName, rule rules.Rule) (string, error) {
	names := rule.TopicNames(table)
	topic := names.Plain
	// A table that once needed its distinct name keeps it, even if its pin was never saved.
	_, hasDistinct := n.spellings[fold(names.Distinct)]
	isSpared := rule.RoutingColumn() != "" && n.spared[fold(topic)] || n.signals.SettingOf(topic) != ""
	if names.Distinct != "" && (hasDistinct || isSpared || n.collides(topic) || n.sharedByAccident(table, rule, names)) {
		topic = names.Distinct
	}
	if n.collides(topic) {
		return "", fault.Permanentf("topic %s for table %q collides with topic %s, since Kafka takes '.' and '_' for the same; "+
			"choose another topic in topics.rules", topic, table, n.spellings[fold(topic)])
	}
	return n.take(table, topic), nil
}

func (n namer) take(table change.TableName, topic string) string {
	if _, owned := n.owners[topic]; !owned {
		n.owners[topic], n.spellings[fold(topic)] = table, topic
	}
	return topic
}

func (n namer) collides(topic string) bool {
	taken, found := n.spellings[fold(topic)]
	return found && taken != topic
}

// sharedByAccident finds a_b + c and a + b_c under a rule such as {database}_{table},
// and a value whose topic would be that of a table or of another value.
func (n namer) sharedByAccident(table change.TableName, rule rules.Rule, names rules.TopicNames) bool {
	owner, owned := n.owners[names.Plain]
	if !owned {
		return false
	}
	if theirs := n.topics.For(owner); theirs.Topic != rule.Topic {
		return owner.Branch != table.Branch && rule.RoutingColumn()+theirs.RoutingColumn() != ""
	}
	return rule.TopicNames(owner).Distinct != names.Distinct
}
