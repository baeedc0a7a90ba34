package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// RocketMQ is the destination in place of Kafka, if it has name servers.
type RocketMQ struct {
	NameServers []Address `yaml:"name_servers"`
	// Cluster is needed only if the name servers know several.
	Cluster   string `yaml:"cluster"`
	Namespace string `yaml:"namespace"`
	// Tag may use {database} and {table}.
	Tag       string `yaml:"tag"`
	AccessKey string `yaml:"access_key"`
	SecretKey Secret `yaml:"secret_key"`
	TLS       TLS    `yaml:"tls"`
	// SingleSends sends each message in a request of its own, for services that refuse batches.
	SingleSends bool `yaml:"single_sends"`
}

// On reports whether the pipeline sends to RocketMQ.
func (r RocketMQ) On() bool { return len(r.NameServers) > 0 }

const (
	longestRocketMQName = 127
	longestNamespace    = 60
	longestTag          = 128
	// rocketMQMessageBytes fits a broker's default maxMessageSize.
	rocketMQMessageBytes = 4<<20 - change.RecordOverhead
)

var (
	namespaceForm = regexp.MustCompile(fmt.Sprintf(`^[a-zA-Z0-9_-]{0,%d}$`, longestNamespace))
	// A subscription separates tags with ||, and trims them.
	illegalInTag = regexp.MustCompile(`[\x00-\x20|{}]|^\*$`)
)

// room is the length that the namespace leaves to a topic's name.
func (r RocketMQ) room() int {
	if r.Namespace == "" {
		return longestRocketMQName
	}
	return longestRocketMQName - len(r.Namespace+"%")
}

// fitQueue adapts the names of topics, and the default of messages.max_bytes, to the queue.
func (p *Pipeline) fitQueue(hasMaxBytes bool) {
	p.Messages.maxBytesGiven = hasMaxBytes
	if !p.RocketMQ.On() {
		return
	}
	p.Topics = p.Topics.WithNaming(rules.RocketMQNaming(p.RocketMQ.room()))
	if !p.Messages.InsistsOnMaxBytes() {
		p.Messages.MaxBytes = rocketMQMessageBytes
	}
}

func (p Pipeline) validateRocketMQ() error {
	r := p.RocketMQ
	tag := strings.NewReplacer("{database}", "d", "{table}", "t").Replace(r.Tag)
	switch {
	case !r.On() && !reflect.DeepEqual(r, RocketMQ{}):
		return errors.New("rocketmq.name_servers is empty; give at least one host:port, or remove the section")
	case !r.On():
		return nil
	case !reflect.DeepEqual(p.Kafka, defaultPipeline().Kafka):
		return errors.New("kafka and rocketmq exclude each other; keep one of the sections")
	case !namespaceForm.MatchString(r.Namespace):
		return fmt.Errorf("rocketmq.namespace must be at most %d of letters, digits, '_' and '-'", longestNamespace)
	case illegalInTag.MatchString(tag) || len(r.Tag) > longestTag:
		return fmt.Errorf("rocketmq.tag must be at most %d bytes without spaces or '|', must not be '*', and may use {database} and {table}", longestTag)
	case (r.AccessKey == "") != (r.SecretKey == ""):
		return errors.New("rocketmq.access_key and secret_key go together; give both or neither")
	case strings.Contains(p.Name, ".") || len(rules.StateTopic(p.Name, "marks")) > r.room():
		return fmt.Errorf("name %q becomes part of a RocketMQ topic, so it must be at most %d characters without a dot", p.Name, r.room()-len(rules.StateTopic("", "marks")))
	case p.Dispatch.Topic != "":
		return errors.New("dispatch.topic needs Kafka, for the topic that it reads and for those that it writes; remove it, or the section rocketmq")
	}
	return p.refuseKafkaTopicSettings()
}

func (p Pipeline) refuseKafkaTopicSettings() error {
	const cause = "have no meaning on RocketMQ, whose brokers decide retention and replicas for all their topics; remove them"
	if p.Topics.Replication > 0 || len(p.Topics.Settings) > 0 {
		return errors.New("topics.replication and topics.settings " + cause)
	}
	if i := slices.IndexFunc(p.Topics.Rules, func(r rules.Rule) bool { return r.Replication > 0 || len(r.Settings) > 0 }); i >= 0 {
		return fmt.Errorf("topics.rules[%d].replication and settings %s", i, cause)
	}
	return nil
}
