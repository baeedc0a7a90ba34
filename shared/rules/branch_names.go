package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"binrelay/shared/change"
)

// longestStem is the most of a value that a name with a digest repeats.
const longestStem = 40

// escapeOrMark matches what a name with a digest leaves out of a branch: the escapes of its quotation, and punctuation.
var escapeOrMark = regexp.MustCompile(`(\\u[0-9a-f]{4}|\\U[0-9a-f]{8}|\\x[0-9a-f]{2}|\\.|[^a-zA-Z0-9-])+`)

// branchNames is TopicNames for a topic that uses a column. A whole table gets the pattern of its branches' names.
func (r Rule) branchNames(name change.TableName) TopicNames {
	styled := r.style.name(name)
	if name.Branch == "" {
		return TopicNames{Plain: expand(r.Topic, styled.On("{row."+r.column+"}"))}
	}
	clean := change.TableName{
		Database: illegalInName.ReplaceAllString(styled.Database, "_"),
		Table:    illegalInName.ReplaceAllString(styled.Table, "_"),
	}
	stem := strings.Trim(escapeOrMark.ReplaceAllString(name.Branch, "_"), "_")
	cleaned := expand(r.Topic, clean.On(stem[:min(len(stem), longestStem)]))
	if r.naming.isReservedForValues(cleaned) {
		cleaned = "-" + cleaned
	}
	digest := sha256.Sum256([]byte(expand(r.Topic, change.TableName{Database: name.Database + "\x00", Table: name.Table + "\x00", Branch: name.Branch + "\x00"})))
	suffix := "-" + hex.EncodeToString(digest[:digestBytes])
	distinct := cleaned[:min(len(cleaned), r.naming.longest()-len(suffix))] + suffix
	exact := expand(r.Topic, styled)
	if exact != expand(r.Topic, clean.On(name.Branch)) || r.naming.Check(exact) != nil || r.naming.isReservedForValues(exact) || endsInDigest.MatchString(exact) {
		return TopicNames{Plain: distinct, Distinct: distinct}
	}
	return TopicNames{Plain: exact, Distinct: distinct}
}

// isReservedForValues also keeps a value from a name that Kafka would take for that of a state topic.
func (n Naming) isReservedForValues(topic string) bool {
	folded := strings.ReplaceAll(topic, ".", "_")
	return n.isReserved(folded) || strings.HasPrefix(folded, strings.ReplaceAll(StatePrefix, ".", "_"))
}

// Outright lists the topics that rules name without any field, which no value may take.
func (t Topics) Outright() (topics []string) {
	for _, rule := range t.Rules {
		if rule.Topic != "" && !strings.Contains(rule.Topic, "{") {
			topics = append(topics, t.Prefix+t.Style.template(rule.Topic))
		}
	}
	return topics
}
