package apply

import (
	"context"

	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
)

// cursor is the feed's cursor in one partition, with what the applier knows of that partition.
type cursor struct {
	*feed.Cursor
	// first says that the target has not read the partition before.
	first bool
	// seq is the sequence number of the last message that was taken.
	seq uint64
	// met is that of the last message that was read, whether or not its table is copied.
	met uint64
	// metOthers is the same for each other pipeline that writes here, by its name.
	metOthers map[string]uint64
	// warned says that the log has told of another program's messages here.
	warned bool
}

func (s *session) cursorOf(c *feed.Cursor) *cursor {
	return s.cursors[partition{c.Topic.Name, c.Number}]
}

// meetOther notes that the message in hand, which is another pipeline's, was read.
func (c *cursor) meetOther() {
	if c.metOthers == nil {
		c.metOthers = map[string]uint64{}
	}
	c.metOthers[c.Head().Writer] = c.Head().Seq
}

// followsMet reports whether the message in hand is the next after the last that was read of its pipeline.
func (c *cursor) followsMet() bool {
	head := c.Head()
	return c.met+1 == head.Seq || c.metOthers[head.Writer]+1 == head.Seq
}

// admit takes a message that lacks this pipeline's name only if it concerns the
// target, and was written by the first release or under a former name of the pipeline.
func (s *session) admit(ctx context.Context, c *feed.Cursor) (bool, error) {
	head := c.Head()
	if head.Seq == 0 {
		if own := s.cursorOf(c); !own.warned {
			s.log.Warn("passing over messages that binrelay did not write", "first", c.Origin())
			own.warned = true
		}
		return false, nil
	}
	if counts, known := s.writers[head.Writer]; known && !counts {
		return false, nil
	}
	m, unreadable := s.decode(c)
	s.cursorOf(c).meetOther()
	if unreadable == nil && (m == nil || !s.concerns(m, s.source.Read.Message(m, s.view.Pins))) {
		return false, nil
	}
	if head.Writer != "" {
		if former, err := s.isFormerName(ctx, head.Writer); err != nil || !former {
			return false, err
		}
	}
	return true, unreadable
}

// decode returns nil for what is no notice in the dead-letter topic, where a dispatcher puts what it could not read.
func (s *session) decode(c *feed.Cursor) (*message.Message, error) {
	m, err := c.Message()
	if err != nil && !c.HasDeadLetters() {
		return nil, fault.Permanentf("the message at %s cannot be read: %w; to pass it, raise next_offset in %s of the target", c.Origin(), err, s.stateTable(offsetsTable))
	}
	if m != nil && m.Tombstone {
		return s.inPlaceOfDelete(c, m)
	}
	return m, nil
}
