package decide

import (
	"bytes"
	"maps"
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/queue"
)

// Search finds the offset, in one partition, of a message from another. Offsets cannot
// be calculated: markers, aborted batches, retention and compaction all shift them.
type Search struct {
	wanted *change.Record
	seq    uint64
	// twin is the offset of the same message, and successor that of the first with a higher number; or -1.
	twin, successor int64
}

// NewSearch looks for the wanted message.
func NewSearch(wanted *change.Record) *Search {
	seq, _ := wanted.Seq()
	return &Search{wanted, seq, -1, -1}
}

// See takes the partition's messages in order.
func (s *Search) See(record *change.Record) {
	if s.twin >= 0 {
		return
	}
	seq, _ := record.Seq()
	// A broker that stamps messages itself gives the copy another time.
	restamped := record.Restamped || s.wanted.Restamped
	if seq == s.seq && (restamped || record.Time.Equal(s.wanted.Time)) &&
		bytes.Equal(record.Key, s.wanted.Key) && bytes.Equal(record.Value, s.wanted.Value) {
		s.twin = record.Offset
	} else if s.seq > 0 && seq > s.seq && s.successor < 0 {
		s.successor = record.Offset
	}
}

// At is the offset of the message or, if it is gone, of what followed it.
// Without either it is 0, which may repeat messages but skips none.
func (s *Search) At() int64 {
	if s.twin >= 0 {
		return s.twin
	}
	return max(0, s.successor)
}

// After is the offset that follows the message.
func (s *Search) After() int64 {
	if s.twin >= 0 {
		return s.twin + 1
	}
	return s.At()
}

// SameMove reports whether the topics and the groups' offsets are still those that the copy was made for.
func (g Guard) SameMove(f Finding, before Guard) bool {
	sameTopic := func(name string) bool {
		was, is := before.Survey.Topics[name], g.Survey.Topics[name]
		return was.ID == is.ID && was.Partitions == is.Partitions
	}
	sameOffsets := func(a, b *queue.Subscription) bool { return maps.Equal(a.Offsets, b.Offsets) }
	return sameTopic(f.Topic) && sameTopic(f.Plan.Target) && maps.EqualFunc(before.Evidence.Readers[f.Topic], g.Evidence.Readers[f.Topic], sameOffsets)
}

// DropPassed removes the offsets that a group has already passed in the new topic, as after a move that was cut short.
func (g Guard) DropPassed(byGroup map[string][]queue.Offset) {
	for group, offsets := range byGroup {
		byGroup[group] = slices.DeleteFunc(offsets, func(o queue.Offset) bool {
			there := g.Evidence.Readers[o.Topic][group]
			return there != nil && there.Offsets[o.Partition].At > o.At
		})
	}
}

// RetentionToCarry returns the old topic's values for those of the new topic's settings that differ, and that
// the rule leaves open. At the broker's defaults the copy could lose messages that the old topic keeps.
func (s *Survey) RetentionToCarry(f Finding, current map[string]string) map[string]string {
	rule, old, carried := s.Settings.Topics.For(f.Plan.Tables[0].Name), s.Topics[f.Topic].Settings, map[string]string{}
	for key, value := range current {
		if _, ruled := rule.Settings[key]; !ruled && old[key] != value {
			carried[key] = old[key]
		}
	}
	return carried
}
