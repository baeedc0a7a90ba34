package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/kafka"
)

// tidy brings the catalog in line with the tables and topics that exist, in a run that may retire topics.
func (r *run) tidy(ctx context.Context, old *scene) error {
	if !r.options.Apply.Allows(config.Idle) || !r.options.covers(config.Idle) || old.mark.ID == "" {
		return nil
	}
	changes, absent := old.tidied()
	if len(changes) == 0 {
		return nil
	}
	err := r.amender.Prune(ctx, time.Duration(r.pipeline.Audit.Hold), func(ctx context.Context) (_ change.Entries, err error) {
		s := *old
		if s.ledger, err = readLedger(ctx, r.store, catalog.Whole); err != nil {
			return nil, err
		}
		// The relay may have pinned a new topic since the survey.
		if changes, absent = s.tidied(); len(absent) == 0 {
			return changes, nil
		}
		// By name, since a list of all topics silently lacks those that the user may not describe.
		found, err := kafka.Describe(ctx, r.client, absent...)
		if err == nil && len(found) > 0 {
			err = errChanged
		}
		return changes, err
	})
	if passing(err) {
		r.log.Warn("the next audit will bring the catalog up to date", "cause", err)
	} else if err != nil {
		return fmt.Errorf("bring the catalog up to date: %w", err)
	}
	return nil
}

// tidied returns the changes that save the audiences, and that forget the topics
// which are gone together with their tables. It also names those topics.
func (s *scene) tidied() (changes change.Entries, absent []string) {
	changes = change.Entries{}
	for name, a := range s.audiences {
		if a.outdates(s.ledger.audiences[name]) {
			storedAudiences.Put(changes, change.TableName{Database: name}, &a)
		}
	}
	for name := range s.ledger.audiences {
		if s.audiences[name] == nil {
			storedAudiences.Put(changes, change.TableName{Database: name}, nil)
		}
	}

	// A topic is orphaned if it had pins, and all are forgotten now.
	orphaned, forgotten := map[string]bool{}, map[string]bool{}
	for name, pin := range s.ledger.pins {
		t, exists := s.topics[pin.Topic]
		if name == change.Tombstone(pin.Topic) {
			continue
		}
		if exists {
			// Other tables have brought the name back.
			if pin.Retired && pin.TopicID != t.id() && s.spent(name, pin) {
				catalog.Forget(changes, name)
			}
			continue
		}
		spent := s.spent(name, pin)
		if spent {
			catalog.Forget(changes, name)
			forgotten[pin.Topic] = true
		}
		others, seen := orphaned[pin.Topic]
		orphaned[pin.Topic] = spent && (others || !seen)
	}
	for name, n := range s.ledger.notes {
		if _, exists := s.topics[name]; exists {
			continue
		}
		// While its tables live elsewhere, old consumers may still resurrect it.
		orphan, hadPins := orphaned[name]
		if orphan || !hadPins && s.now.Sub(n.Retired) >= time.Duration(s.pipeline.Audit.IdleAfter) {
			storedNotes.Put(changes, change.TableName{Database: name}, nil)
			catalog.Pins.Put(changes, change.Tombstone(name), nil)
			forgotten[name] = true
		}
	}
	return changes, slices.Sorted(maps.Keys(forgotten))
}

// spent reports whether a pin on a topic that no longer exists has nothing left to do.
func (s *scene) spent(name change.TableName, pin change.Pin) bool {
	if pin.Retired {
		return !s.lists(name) // it only keeps the next start from creating the topic
	}
	// The table may be in the middle of being reloaded from a dump.
	reloading := pin.Gone != nil && s.now.Sub(pin.Gone.At) < time.Duration(s.pipeline.Audit.Grace)
	return s.vacated(name) && !reloading
}
