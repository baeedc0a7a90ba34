package protocol

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"binrelay/shared/config"
	"binrelay/shared/format/debezium"
)

// Fingerprint stands for the settings from which the handlers decide topics and
// messages. It is a list of section=digest, so that a difference can be named.
type Fingerprint string

// FingerprintOf depends on the settings' values, not on how a file writes them.
func FingerprintOf(pipeline config.Pipeline) Fingerprint {
	sections := []string{digest("topics", pipeline.Topics), digest("messages", pipeline.Messages)}
	if r := pipeline.RocketMQ; r.On() {
		sections = append(sections, digest("rocketmq", []string{r.Cluster, r.Namespace, r.Tag}))
	} else {
		sections = append(sections, digest("kafka.delivery", pipeline.Kafka.Delivery))
	}
	// The registry's address is left out, since the functions may reach it by another.
	if pipeline.Messages.Traits().Fetch != nil {
		sections = append(sections, digest("registry.subjects", cmp.Or(pipeline.Registry.Subjects, debezium.TopicSubjects)))
	}
	return Fingerprint(strings.Join(sections, ","))
}

// Differences names the sections in which other is unlike f.
func (f Fingerprint) Differences(other Fingerprint) []string {
	var sections []string
	theirs := strings.Split(string(other), ",")
	for own := range strings.SplitSeq(string(f), ",") {
		if !slices.Contains(theirs, own) {
			section, _, _ := strings.Cut(own, "=")
			sections = append(sections, section)
		}
	}
	return sections
}

func digest[T any](section string, settings T) string {
	// Unlike JSON, YAML writes an empty list and a missing one alike.
	text, err := yaml.Marshal(settings)
	if err != nil {
		panic(fmt.Sprintf("%T cannot be written as YAML: %v", settings, err)) // a fault of the type, not of any input
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%s=%x", section, sum[:8])
}
