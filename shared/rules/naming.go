package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Naming is what a queue allows in the name of a topic. The zero value is Kafka's.
type Naming struct {
	// room is the most characters of a RocketMQ topic, beside its namespace.
	room int
}

// RocketMQNaming allows names of up to so many characters, without dots.
func RocketMQNaming(room int) Naming { return Naming{room} }

// WithNaming returns the settings for a queue other than Kafka.
func (t Topics) WithNaming(naming Naming) Topics {
	t.naming = naming
	return t
}

// CheckName says why a name cannot serve as one of our topics on the pipeline's queue.
func (t Topics) CheckName(topic string) error { return t.naming.Check(topic) }

// reservedByRocketMQ matches the brokers' own topics, and our state topics as they are written there.
var reservedByRocketMQ = regexp.MustCompile(`^(_binrelay_|rmq_sys_|RMQ_SYS_)|^(TBW102|SCHEDULE_TOPIC_XXXX|BenchmarkTest|SELF_TEST_TOPIC|OFFSET_MOVED_EVENT|TRANS_CHECK_MAX_TIME_TOPIC|CHECKPOINT_TOPIC)$`)

func (n Naming) isRocketMQ() bool { return n.room > 0 }

func (n Naming) longest() int { return cmp.Or(n.room, maxTopicLength) }

// ownTopic is the template of a table that no rule gives a topic.
func (n Naming) ownTopic() string {
	if n.isRocketMQ() {
		return databaseField + "_" + tableField
	}
	return ownTopic
}

func (n Naming) isReserved(topic string) bool {
	return isReserved(topic) || n.isRocketMQ() && reservedByRocketMQ.MatchString(topic)
}

// Check says why a name cannot serve as one of our topics.
func (n Naming) Check(topic string) error {
	switch {
	case !n.isRocketMQ():
	case illegalInName.MatchString(topic) || len(topic) > n.room:
		return fmt.Errorf("must be at most %d of letters, digits, '_' and '-', since RocketMQ allows no dots", n.room)
	case reservedByRocketMQ.MatchString(topic):
		return fmt.Errorf("must not be or begin like one of RocketMQ's own topics, or begin with %s", strings.ReplaceAll(StatePrefix, ".", "_"))
	}
	return CheckTopic(topic)
}

// validate checks the names that the settings give outright, beyond what Kafka asks of them.
func (n Naming) validate(t Topics) error {
	if !n.isRocketMQ() {
		return nil
	}
	// The rest of a name may have to be a digest.
	if err := n.Check(t.Prefix + strings.Repeat("0", 1+2*digestBytes)); err != nil {
		return fmt.Errorf("topics.prefix %q makes illegal names: a topic %w", t.Prefix, err)
	}
	for i, rule := range t.Rules {
		if err := n.Check(expand(t.Prefix+t.Style.template(rule.Topic), sampleTable)); err != nil {
			return fmt.Errorf("topics.rules[%d].topic %q %w", i, rule.Topic, err)
		}
	}
	return nil
}
