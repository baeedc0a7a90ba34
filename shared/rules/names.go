package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"binrelay/shared/change"
)

const (
	databaseField = "{database}"
	tableField    = "{table}"
	ownTopic      = databaseField + "." + tableField

	maxTopicLength  = 249
	maxPrefixLength = 200
	legalInTopic    = "letters, digits, '.', '_' and '-'"
	digestBytes     = 6
)

var (
	illegalInTopic = regexp.MustCompile(`[^a-zA-Z0-9._-]`)
	// A dot in a name would make a.b + c and a + b.c one topic.
	illegalInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
	endsInDigest  = regexp.MustCompile(fmt.Sprintf(`-[0-9a-f]{%d}$`, 2*digestBytes))
)

// sampleTable stands for any table where a template is checked.
var sampleTable = change.TableName{Database: "d", Table: "t"}

// TopicNames are the names that a rule offers a table.
type TopicNames struct {
	// Plain is the name to use unless another topic is in its way.
	Plain string
	// Distinct ends in a digest of the names that it was made from, so nothing
	// else maps to it. It is empty if the rule names its topic outright.
	Distinct string
}

// TopicNames expands the rule's topic for a table. Both names are legal on
// the queue. They are part of the stored format: the same table and rule must give
// the same names in every release.
func (r Rule) TopicNames(name change.TableName) TopicNames {
	if r.column != "" {
		return r.branchNames(name)
	}
	styled := r.style.name(name)
	exact := expand(r.Topic, styled)
	if !strings.Contains(r.Topic, "{") {
		return TopicNames{Plain: exact}
	}
	cleaned := expand(r.Topic, change.TableName{
		Database: illegalInName.ReplaceAllString(styled.Database, "_"),
		Table:    illegalInName.ReplaceAllString(styled.Table, "_"),
	})
	// No MySQL name holds a NUL.
	digest := sha256.Sum256([]byte(expand(r.Topic, change.TableName{
		Database: name.Database + "\x00",
		Table:    name.Table + "\x00",
	})))
	suffix := "-" + hex.EncodeToString(digest[:digestBytes])
	if r.naming.isReserved(cleaned) {
		cleaned = "-" + cleaned
	}
	distinct := cleaned[:min(len(cleaned), r.naming.longest()-len(suffix))] + suffix
	if cleaned != exact || r.naming.Check(exact) != nil || endsInDigest.MatchString(exact) {
		return TopicNames{Plain: distinct, Distinct: distinct}
	}
	return TopicNames{Plain: exact, Distinct: distinct}
}

// CheckTopic says why a name cannot serve as one of our topics.
func CheckTopic(topic string) error {
	if illegalInTopic.MatchString(topic) || len(topic) > maxTopicLength || topic == "." || topic == ".." {
		return fmt.Errorf("must be at most %d of %s", maxTopicLength, legalInTopic)
	}
	if isReserved(topic) {
		return fmt.Errorf("must not begin with %s or __, as internal topics do", StatePrefix)
	}
	return nil
}

// StatePrefix begins the names of the topics that hold marks and catalogs.
const StatePrefix = "_binrelay."

// StateTopic names one of a pipeline's own topics, such as its "marks".
func StateTopic(pipeline, content string) string { return StatePrefix + pipeline + "." + content }

func isReserved(topic string) bool {
	return strings.HasPrefix(topic, StatePrefix) || strings.HasPrefix(topic, "__")
}

func expand(template string, name change.TableName) string {
	template = rowField.ReplaceAllLiteralString(template, branchField)
	return strings.NewReplacer(databaseField, name.Database, tableField, name.Table, branchField, name.Branch).Replace(template)
}
