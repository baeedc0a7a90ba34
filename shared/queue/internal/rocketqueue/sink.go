package rocketqueue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/queue"
	"binrelay/shared/rocketmq"
)

// sink implements queue.Sink. All that it remembers is a cache.
type sink struct {
	*connection
	marks marks
	// brokers is nil before the first write and after Reset. limit is the most that they take at once.
	brokers rocketmq.Brokers
	limit   int
	// current is the id of the mark that this sink wrote last. lanes holds only for a batch that follows it.
	current string
	lanes   map[laneName]*lane
	// unpinned has the queues of the topics without a table, once they have been looked up.
	unpinned map[string][]change.Slot
	// block has the properties of the latest messages in the lanes, and properties those of the message in hand.
	block, properties rocketmq.Properties

	// mu guards ledAt, which says when each broker last passed checkLeads.
	mu    sync.Mutex
	ledAt map[string]time.Time
}

// Fence ends nobody. Earlier leaders stop once they see this one's first mark.
func (s *sink) Fence(ctx context.Context) (change.Head, error) {
	s.Reset()
	found, err := s.marks.survey(ctx)
	// A topic that was made once may only seem missing, while its broker is away.
	for _, name := range s.settings.Unpinned() {
		if err != nil || slices.Contains(found.last.Unpinned, name) {
			continue
		}
		if err = queue.Ensure(ctx, s, queue.Spec{Name: name, Partitions: 1}); err != nil && name == s.settings.DeadLetterTopic {
			err = fmt.Errorf("messages.dead_letter_topic: %w", err)
		}
	}
	return change.Head{Mark: found.last.Mark, ByBroker: found.byBroker, MarksExpired: found.hasRun && found.last.ID == ""}, err
}

func (s *sink) Catalog(context.Context) (change.Entries, error) { return nil, errInRedis }

func (s *sink) Current(_ context.Context, expected string) (change.Mark, error) {
	return change.Mark{ID: expected}, nil
}

func (s *sink) Begin(ctx context.Context, batch *change.Batch) (_ queue.Write, err error) {
	if s.lanes == nil || batch.Follows != s.current {
		s.lanes, s.ledAt = map[laneName]*lane{}, map[string]time.Time{}
	}
	s.current = ""
	w := &write{sink: s, ctx: ctx, batch: batch, layouts: map[string][]change.Slot{}}
	isNew := func(slot change.Slot) bool { return s.brokers[slot.Broker].Address == "" }
	refresh := s.brokers == nil
	for i := range batch.Tables {
		if to := &batch.Tables[i].Placement; len(w.layouts[to.Topic]) < int(to.Partitions) {
			w.layouts[to.Topic] = to.Queues.Slots()
			refresh = refresh || slices.ContainsFunc(w.layouts[to.Topic], isNew)
		}
	}
	if !refresh {
		return w, nil
	}
	if s.brokers, err = s.client.Brokers(ctx); err == nil {
		s.limit, err = s.connection.limit(ctx, s.brokers)
	}
	return w, err
}

func (s *sink) Healthy(ctx context.Context, _ *change.Batch) bool {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := s.marks.survey(ctx)
	return err == nil
}

func (s *sink) Reset() { s.brokers, s.lanes, s.unpinned = nil, nil, nil }

// leadCheck is how long a look at a broker's marks holds. It is shorter than any lease, so a leader that wakes from a pause looks again.
const leadCheck = 250 * time.Millisecond

// checkLeads fails if the broker has a later mark than the batch's, or has lost an earlier
// one. It cannot stop a request that is already on its way.
func (s *sink) checkLeads(ctx context.Context, broker rocketmq.Broker, batch *change.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(s.ledAt[broker.Name]) < leadCheck {
		return nil
	}
	last, _, err := s.marks.latestOn(ctx, broker)
	if err != nil {
		return err
	}
	if cmp.Or(cmp.Compare(last.Term, batch.Mark.Term), cmp.Compare(last.Batch, batch.Number)) > 0 {
		return &queue.OutdatedError{Current: last.Mark}
	}
	if batch.Mark.LostBy(broker.Name, last.Mark) {
		return fmt.Errorf("broker %s lacks a mark that it had acknowledged", broker.Name) // the next term reports the loss
	}
	s.ledAt[broker.Name] = now
	return nil
}
