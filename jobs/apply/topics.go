package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/queue"
)

const (
	acceptLoss = "set apply.accept_lost_messages: true to go on, and send the rows afresh with `binrelay snapshot`"
	// metadataLag is how long a broker may not know of a new topic.
	metadataLag = 5 * time.Second
)

// openCursors gives the feed a cursor in each partition of the copied tables' topics, and of their old
// topics that have stored offsets. It returns the present topics, with the partition count that each must have.
func (s *session) openCursors(ctx context.Context) (wanted map[string]int32, err error) {
	wanted = map[string]int32{}
	for name, target := range s.targets {
		if pin := s.view.Pins[name]; pin.Routing != nil {
			return nil, fault.Permanentf("table %q is an outbox or is routed by a column, so no topic has its whole history; "+
				"leave it out of apply.tables, or copy it with a second pipeline that does not route it", name)
		} else if !pin.Retired {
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
	partitions, err := s.queue.Partitions(ctx, catalog.Whole, slices.Collect(maps.Keys(topics))...)
	if err != nil {
		return nil, err
	}
	cursors := map[partition]*cursor{}
	var all []*feed.Cursor
	for _, topic := range slices.Sorted(maps.Keys(partitions)) {
		if len(partitions[topic]) < int(wanted[topic]) {
			continue
		}
		for _, p := range partitions[topic] {
			c, err := s.cursorIn(p)
			if err != nil {
				return nil, err
			}
			cursors[partition{topic, p.Number}], all = c, append(all, c.Cursor)
		}
	}
	s.cursors = cursors
	s.feed.Use(all...)
	return wanted, s.checkPresence(wanted)
}

func (s *session) cursorIn(p queue.Partition) (*cursor, error) {
	at := partition{p.Topic.Name, p.Number}
	stored, known := s.stored.offsets[at]
	intact := stored.topicID == p.Topic.ID && stored.next >= p.Start && stored.next <= p.End
	if c := s.cursors[at]; c != nil && intact {
		c.Partition = p
		return c, nil
	}
	s.unmirrored = true
	switch {
	case intact:
		return &cursor{Cursor: s.feed.Cursor(p, stored.next)}, nil
	case known && !s.settings.AcceptLostMessages:
		return nil, fault.Permanentf("partition %d of topic %s no longer holds offset %d, where the target stands: retention has passed it, or the topic was deleted; %s",
			at.number, at.topic, stored.next, acceptLoss)
	case known:
		s.log.Warn("the target lacks the messages that are gone from this partition; `binrelay snapshot` sends the rows afresh",
			"topic", at.topic, "partition", at.number, "from_offset", p.Start)
	}
	former := s.formerOffsets[at]
	return &cursor{Cursor: s.feed.Cursor(p, p.Start), first: !known && (former.topicID != p.Topic.ID || former.next < p.Start)}, nil
}

// checkPresence sets s.missing if a wanted topic is not there. The other topics are applied meanwhile only if the loss is accepted.
func (s *session) checkPresence(wanted map[string]int32) error {
	absent := slices.DeleteFunc(slices.Sorted(maps.Keys(wanted)), func(topic string) bool { return s.cursors[partition{topic, 0}] != nil })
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

// checkUnblocked fails at a message that lacks this pipeline's name, and has a sequence number that this pipeline
// has not given out. Another pipeline wrote such a message, and it would block the rest of its partition.
func (s *session) checkUnblocked(ctx context.Context, once bool) error {
	var furthest *cursor
	for _, c := range s.cursors {
		if head := c.Head(); head != nil && head.Writer != s.pipeline.Name && (furthest == nil || head.Seq > furthest.Head().Seq) {
			furthest = c
		}
	}
	// Without transactions a message comes before its mark.
	if furthest == nil || !s.pipeline.ExactlyOnce() && !once {
		return nil
	}
	mark, err := s.state.LastMark(ctx, catalog.Whole)
	if err != nil || furthest.Head().Seq <= mark.Seq {
		return err
	}
	m, err := furthest.Message()
	if err != nil {
		return err
	}
	return fault.Permanentf("the message at %s has binrelay.seq %d, but pipeline %s has sent only %d, so an earlier release wrote table %q there for another pipeline; "+
		"give each its own topics, or raise next_offset in %s of the target past such messages",
		furthest.Origin(), m.Seq, s.pipeline.Name, mark.Seq, m.Table, s.stateTable(offsetsTable))
}

// listed names a few of the tables.
func listed(names []change.TableName) string {
	const most = 5
	slices.SortFunc(names, change.TableName.Compare)
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name.String()))
	}
	if len(names) == 1 {
		return "table " + quoted[0]
	}
	text := "tables " + strings.Join(quoted, ", ")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
