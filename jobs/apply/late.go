package apply

import (
	"context"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// noteLateStarts records, for each table that is new to the target or has a new
// topic, which of its messages were gone before the target could read them.
func (s *session) noteLateStarts(ctx context.Context) error {
	unread := map[string][]*cursor{}
	for at, c := range s.cursors {
		if c.first {
			c.first, unread[at.topic] = false, append(unread[at.topic], c)
		}
	}
	for name := range s.targets {
		pin, note := s.view.Pins[name], tableNote(lateNote, name)
		isNew := !s.hasNote(note) && s.applied(name) == 0
		if !isNew && len(unread[pin.Topic]) == 0 {
			continue
		}
		var lost uint64
		var err error
		if !pin.Retired {
			lost, err = s.lostBefore(ctx, pin, unread[pin.Topic], isNew && s.view.Renewed[name])
		} else if isNew && pin.Gone == nil {
			lost = s.mark.Seq
		}
		if err != nil {
			return err
		}
		if lost > 0 {
			s.log.Warn("the target lacks messages that were gone before it first read them; `binrelay snapshot` sends the rows afresh",
				"table", name.String(), "topic", pin.Topic)
		}
		s.pending.reach(note, max(lost, s.applied(note)))
	}
	return nil
}

// lostBefore returns the sequence number up to which messages of the pin's topic may be gone, or 0.
// renewed says that the auditor has deleted an earlier topic of the table.
func (s *session) lostBefore(ctx context.Context, pin change.Pin, partitions []*cursor, renewed bool) (lost uint64, err error) {
	var replaced bool
	earliest := s.mark.Seq
	for _, c := range partitions {
		replaced = renewed || s.view.Replaced[c.Topic.ID] || pin.TopicID != c.Topic.ID
		if c.Start == 0 && !replaced {
			continue
		}
		head, err := s.feed.Peek(ctx, c.Cursor)
		if err != nil {
			return 0, err
		}
		before := s.mark.Seq
		if head != nil {
			before = min(before, head.Seq-1)
		}
		earliest = min(earliest, before)
		if c.Start > 0 {
			lost = max(lost, before)
		}
	}
	if replaced {
		lost = max(lost, earliest)
	}
	return lost, nil
}

// hasSnapshotSince reports whether the messages after seq contain every row of the table.
func (s *session) hasSnapshotSince(name change.TableName, seq uint64) bool {
	snapshot := s.view.Snapshots[name]
	return snapshot.Whole() && snapshot.Seq >= seq
}

// checkComplete returns why the target is not known to have all that was sent, after a round that ended well.
func (s *session) checkComplete() error {
	if s.missing != nil || s.settings.AcceptLostMessages {
		return s.missing
	}
	var lacking []change.TableName
	for name := range s.targets {
		if lost := s.applied(tableNote(lateNote, name)); lost > 0 && s.view.Pins.DroppedAt(name).IsZero() && !s.hasSnapshotSince(name, lost) {
			lacking = append(lacking, name)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return fault.Permanentf("all that the topics hold is applied, but messages of %s were gone before the target first read them: "+
		"retention had passed them, or the topic was deleted; send the rows afresh with `binrelay snapshot`, "+
		"or if the target has them already, set apply.accept_lost_messages: true", listed(lacking))
}
