package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
)

const (
	acceptLoss = "set apply.accept_lost_messages: true to go on, and send the rows afresh with `binrelay snapshot`"
	// metadataLag is how long a broker may not know of a new topic.
	metadataLag = 5 * time.Second
)

// openCursors looks at the topics that the mapped tables have, and at those that they have left.
// It returns the first, with the partitions that they must have.
func (s *session) openCursors(ctx context.Context) (wanted map[string]int32, err error) {
	wanted = map[string]int32{}
	for name, target := range s.targets {
		if pin := s.view.Pins[name]; !pin.Retired {
			if err := s.checkTarget(name, target); err != nil {
				return nil, err
			}
			wanted[pin.Topic] = max(wanted[pin.Topic], pin.Partitions)
		}
	}
	if topic := s.pipeline.Messages.DeadLetterTopic; topic != "" {
		wanted[topic] = 1
	}
	topics := maps.Clone(wanted)
	for at := range s.stored.offsets {
		topics[at.topic] = wanted[at.topic]
	}
	extents, err := kafka.Extents(ctx, s.client, slices.Collect(maps.Keys(topics))...)
	if err != nil {
		return nil, err
	}
	cursors := make(map[place]*cursor, len(extents))
	for _, extent := range extents {
		if topic := extent.Topic; len(topic.Partitions) < int(wanted[topic.Topic]) {
			continue
		}
		at := place{extent.Topic.Topic, extent.Partition}
		if cursors[at], err = s.cursorAt(at, extent); err != nil {
			return nil, err
		}
	}
	s.cursors = cursors
	s.countReadAhead()
	return wanted, s.checkPresence(wanted)
}

func (s *session) cursorAt(at place, extent kafka.Extent) (*cursor, error) {
	stored, known := s.stored.offsets[at]
	intact := stored.topicID == extent.Topic.ID.String() && stored.next >= extent.Start && stored.next <= extent.End
	if c := s.cursors[at]; c != nil && intact {
		c.Extent = extent
		return c, nil
	}
	c := &cursor{Extent: extent, topicID: extent.Topic.ID.String(), next: extent.Start, deadLetters: at.topic == s.pipeline.Messages.DeadLetterTopic}
	s.unmirrored = true
	switch {
	case intact:
		c.next = stored.next
	case known && !s.settings.AcceptLostMessages:
		return nil, fault.Permanentf("partition %d of topic %s no longer holds offset %d, where the target stands: retention has passed it, or the topic was deleted; %s",
			at.partition, at.topic, stored.next, acceptLoss)
	case known:
		s.log.Warn("the target lacks the messages that are gone from this partition; `binrelay snapshot` sends the rows afresh",
			"topic", at.topic, "partition", at.partition, "from_offset", extent.Start)
	default:
		former := s.formerOffsets[at]
		c.first = former.topicID != c.topicID || former.next < extent.Start
	}
	return c, nil
}

// checkPresence sets s.missing if a wanted topic is not there. The other topics are applied meanwhile only if the loss is accepted.
func (s *session) checkPresence(wanted map[string]int32) error {
	absent := slices.DeleteFunc(slices.Sorted(maps.Keys(wanted)), func(topic string) bool { return s.cursors[place{topic, 0}] != nil })
	if len(absent) == 0 {
		s.missing, s.missingSince = nil, time.Time{}
		return nil
	}
	if s.missingSince.IsZero() {
		s.missingSince = time.Now()
	}
	if time.Since(s.missingSince) < metadataLag {
		return fmt.Errorf("topic %s does not show its %d partitions yet", absent[0], wanted[absent[0]])
	}
	told := s.missing != nil
	s.missing = fault.Permanentf("topic %s is missing, or lacks partitions, so the target may lack its messages; restart the relay, which makes it again, "+
		"and then %s; or leave its tables out of apply.tables", absent[0], acceptLoss)
	if !s.settings.AcceptLostMessages {
		return s.missing
	}
	if !told {
		s.log.Warn("going on without a topic", "error", s.missing)
	}
	return nil //nolint:nilerr // the loss is accepted, and --once tells of it at the end
}

// checkUnblocked finds a message without a pipeline's name that waits for a number which this pipeline
// has not given out. It is another pipeline's, and would hold back the rest of its partition.
func (s *session) checkUnblocked(ctx context.Context, once bool) error {
	var furthest *cursor
	for _, c := range s.cursors {
		if c.head != nil && (furthest == nil || c.head.Seq > furthest.head.Seq) {
			furthest = c
		}
	}
	// Without transactions a message comes before its mark.
	exactly := s.pipeline.ExactlyOnce()
	if furthest == nil || !exactly && !once {
		return nil
	}
	mark, err := s.marks.LastMark(ctx, catalog.Whole)
	if err != nil || furthest.head.Seq <= mark.Seq {
		return err
	}
	return fault.Permanentf("the message at %s has binrelay.seq %d, but pipeline %s has sent only %d, so an earlier release wrote table %q there for another pipeline; "+
		"give each its own topics, or raise next_offset in %s of the target past such messages",
		furthest.origin(), furthest.head.Seq, s.pipeline.Name, mark.Seq, furthest.head.Table, s.stateTable(offsetsTable))
}

// listed names a few of the tables.
func listed(names []change.TableName) string {
	const most = 5
	slices.SortFunc(names, change.TableName.Compare)
	text := "table"
	if len(names) > 1 {
		text = "tables"
	}
	for i, name := range names[:min(len(names), most)] {
		if i > 0 {
			text += ","
		}
		text += fmt.Sprintf(" %q", name)
	}
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
