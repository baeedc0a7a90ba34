package dispatch

import (
	"encoding/json"
	"fmt"
	"slices"

	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// identity tells a topic from any other, and from an earlier one of its name.
type identity struct {
	Cluster string `json:"cluster"`
	Topic   string `json:"topic"`
	TopicID string `json:"topic_id"`
}

// position is how far a topic has been read. Its JSON form is stored.
type position struct {
	identity
	// Offsets holds, by partition, the next offset to read.
	Offsets []int64 `json:"offsets"`
}

const acceptLoss = "set dispatch.accept_lost_messages: true for one start, to go on with what the topic holds"

func decodePosition(encoded []byte) (stored position, err error) {
	if len(encoded) > 0 && (json.Unmarshal(encoded, &stored) != nil || stored.Topic == "") {
		return stored, fault.Permanentf("the stored position is not one in a Kafka topic, so the name belongs to a different source; choose another name")
	}
	return stored, nil
}

// Clone implements outbox.Position.
func (p position) Clone() position { return position{p.identity, slices.Clone(p.Offsets)} }

func (p position) started() bool { return p.Topic != "" }

func (d *Dispatcher) checkIdentity(stored position, topic central) error {
	switch {
	case stored.started() && (stored.Cluster != topic.Cluster || stored.Topic != topic.Topic):
		return fault.Permanentf("the name belongs to a different source, topic %s of cluster %s, not %s of %s; correct dispatch.topic, or choose another name",
			stored.Topic, stored.Cluster, topic.Topic, topic.Cluster)
	case !topic.exists() && !stored.started():
		return fault.Permanentf("dispatch.topic %s does not exist; correct the name, or create the topic", topic.Topic)
	case !topic.exists():
		// Not permanent: the broker that answered may lag.
		return fmt.Errorf("dispatch.topic %s no longer exists; if it was deleted, create it again", topic.Topic)
	case stored.started() && stored.TopicID != topic.TopicID && !d.pipeline.Dispatch.AcceptLostMessages:
		return fault.Permanentf("topic %s was deleted and created again, and what had not been read of it is lost; %s", topic.Topic, acceptLoss)
	}
	return nil
}

// resume returns an offset for each of the topic's partitions.
func (d *Dispatcher) resume(stored position, topic central) (position, error) {
	next := position{topic.identity, make([]int64, len(topic.spans))}
	replaced := stored.started() && stored.TopicID != topic.TopicID
	if replaced {
		d.log.Error("the central topic was deleted and created again; reading it from its start", "topic", topic.Topic)
	}
	if !stored.started() || replaced {
		for partition, span := range topic.spans {
			next.Offsets[partition] = span.start
			if !replaced && d.pipeline.Dispatch.Start == config.Latest {
				next.Offsets[partition] = span.stableEnd
			}
		}
		return next, nil
	}
	if len(stored.Offsets) > len(topic.spans) {
		return next, fmt.Errorf("the broker shows only %d of the %d partitions of topic %s", len(topic.spans), len(stored.Offsets), topic.Topic)
	}
	copy(next.Offsets, stored.Offsets) // a new partition is read from 0
	for partition, span := range topic.spans {
		offset := next.Offsets[partition]
		if span.holds(offset) {
			continue
		}
		loss := fmt.Sprintf("partition %d of topic %s must be read from offset %d, but now begins at %d and ends at %d, so messages are lost",
			partition, topic.Topic, offset, span.start, span.end)
		if !d.pipeline.Dispatch.AcceptLostMessages {
			return next, fault.Permanentf("%s; raise the topic's retention, and %s", loss, acceptLoss)
		}
		d.log.Error("going on past lost messages", "cause", loss)
		next.Offsets[partition] = min(max(offset, span.start), span.end)
	}
	return next, nil
}
