package apply

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/feed"
	"binrelay/shared/format/message"
)

const acceptStale = "set apply.accept_lost_messages: true to go on, and find the rows that should be gone with `binrelay verify --target`"

// inPlaceOfDelete returns the delete that a tombstone stands for, unless the delete itself was just applied.
// Compaction removes a delete long before its tombstone, so an applier that was behind finds only that.
func (s *session) inPlaceOfDelete(c *feed.Cursor, tombstone *message.Message) (*message.Message, error) {
	if tombstone.Erased == nil {
		return tombstone, nil
	}
	erased := *tombstone.Erased
	tables := []change.TableName{erased.Table}
	if erased.Table == (change.TableName{}) { // Debezium's keys name no table
		tables = s.tablesOn(c.Topic.Name)
	}
	passed := func(name change.TableName) bool { return s.applied(name)+1 >= tombstone.Seq }
	_, compacted := s.expiry.kept[c.Topic.Name]
	switch {
	case s.cursorOf(c).followsMet() || !slices.ContainsFunc(tables, s.maps) || slices.ContainsFunc(tables, passed):
	case len(tables) == 1:
		erased.Table, erased.Seq = tables[0], tombstone.Seq
		return &erased, nil
	case compacted:
		return nil, fault.Permanentf("compaction has removed the delete before the tombstone at %s, whose key does not tell which of %s it is from; %s",
			c.Origin(), listed(tables), acceptStale)
	}
	return tombstone, nil
}

func (s *session) tablesOn(topic string) (tables []change.TableName) {
	for name, pin := range s.view.Pins {
		if pin.Topic == topic && !pin.Retired {
			tables = append(tables, name)
		}
	}
	return tables
}

// cacheKey keeps the statements for a key alone apart from those for whole rows, since the two kinds of message alternate.
func cacheKey(m *message.Message) change.TableName {
	if m.Tombstone {
		return m.Table.On("tombstones")
	}
	return m.Table
}

const (
	deleteRetention = "delete.retention.ms"
	// expiryRefresh is how often the topics' settings are read, and the note of being caught up is written.
	expiryRefresh = time.Minute
)

// expiry watches that no tombstone is compacted away before it is read, which would leave its row in the target for ever.
type expiry struct {
	// kept has, by compacted topic, how long it keeps a tombstone.
	kept     map[string]time.Duration
	lookedAt time.Time
	// caughtUp is when the last whole round began, or else the first round.
	caughtUp time.Time
	// topic may lose an unread tombstone from the deadline on. It is empty if none can.
	topic    string
	deadline time.Time
}

// watchTombstones sets the deadline for the round that begins.
func (s *session) watchTombstones(ctx context.Context, topics []string) error {
	e, settings := &s.expiry, s.pipeline.Messages
	if s.settings.AcceptLostMessages || s.pipeline.RocketMQ.On() || !settings.Tombstones && !settings.Traits().Tombstones || len(topics) == 0 {
		return nil
	}
	if time.Since(e.lookedAt) > expiryRefresh {
		found, err := s.queue.Settings(ctx, topics, "cleanup.policy", deleteRetention)
		if err != nil && !fault.IsPermanent(s.queue.Explain(err)) {
			return err
		}
		if err != nil && e.lookedAt.IsZero() {
			s.log.Warn("cannot tell whether compaction removes tombstones before they are applied", "error", err)
		}
		e.kept, e.lookedAt = keptTombstones(found), time.Now()
	}
	if noted := s.applied(noteOn(currentNote, "")); e.caughtUp.IsZero() && noted > 0 {
		e.caughtUp = time.Unix(int64(noted), 0)
	}
	// The note goes with the first batch, since a first round may be cut short and go on days later.
	if e.caughtUp.IsZero() && len(e.kept) > 0 {
		e.caughtUp = time.Now()
		s.pending.reach(noteOn(currentNote, ""), uint64(e.caughtUp.Unix()))
	}
	e.topic = ""
	for at, c := range s.cursors {
		kept, compacted := e.kept[at.topic]
		atRisk, since := compacted && c.Offset() < c.End, e.caughtUp
		// The target has no row of a partition that it has yet to begin.
		if s.stored.offsets[at].next == 0 {
			since = time.Now()
		}
		// The note may be a refresh behind, which must not stop an applier that only restarts.
		if deadline := since.Add(max(kept, 2*expiryRefresh)); atRisk && (e.topic == "" || deadline.Before(e.deadline)) {
			e.topic, e.deadline = at.topic, deadline
		}
	}
	return nil
}

func keptTombstones(settings map[string]map[string]string) map[string]time.Duration {
	kept := map[string]time.Duration{}
	for topic, own := range settings {
		millis, err := strconv.ParseInt(own[deleteRetention], 10, 64)
		if err == nil && strings.Contains(own["cleanup.policy"], "compact") {
			kept[topic] = time.Duration(min(millis, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
		}
	}
	return kept
}

// check is called before each commit.
func (e *expiry) check() error {
	if e.topic == "" || time.Now().Before(e.deadline) {
		return nil
	}
	return fault.Permanentf("the target was last up to date at %s, and the compacted topic %s keeps a tombstone for only %s (%s), so deletes may be lost; %s",
		e.caughtUp.UTC().Format(time.RFC3339), e.topic, e.kept[e.topic], deleteRetention, acceptStale)
}

// noteCaughtUp records that all which was sent before a time is applied.
func (s *session) noteCaughtUp(ctx context.Context, began time.Time) error {
	note := noteOn(currentNote, "")
	s.expiry.caughtUp, s.expiry.topic = began, ""
	// A note that exists is kept current whatever the settings, since they may change back.
	if len(s.expiry.kept) == 0 && !s.hasNote(note) || began.Sub(time.Unix(int64(s.applied(note)), 0)) < expiryRefresh {
		return nil
	}
	s.pending.reach(note, uint64(began.Unix()))
	return s.commit(ctx)
}
