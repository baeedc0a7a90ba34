package decide

import "binrelay/shared/rules"

// Scope is what one run is asked to attend to. Its survey still has every topic, since the safeguards need them.
type Scope struct {
	// Topics, if there are any patterns, limits the findings and what is forgotten.
	Topics rules.Patterns
	// Dropped says that the run may retire the topics of dropped tables.
	Dropped bool
	// Forget are groups to drop from the audiences of topics where they have no offsets left.
	Forget []string
}

// Covers reports whether the run attends to the topic.
func (s Scope) Covers(topic string) bool { return len(s.Topics) == 0 || s.Topics.Match(topic) }
