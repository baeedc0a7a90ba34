package decide

import (
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/queue"
)

// Sighting remembers a topic's last write for when retention has deleted it.
// Sightings are kept in Redis, since an audit that only reports must not change
// the catalog. Losing them makes topics look younger, never older.
type Sighting struct {
	TopicID string `json:"topic_id"`
	Written int64  `json:"written"`
	// LastWrite is the time of the last write, or a later one if the logs could not tell.
	LastWrite time.Time `json:"last_write"`
}

// describes reports whether nothing was written to the topic since the sighting.
func (s Sighting) describes(t Topic) bool {
	return t.measured() && s.TopicID == t.ID && s.Written == t.written()
}

// Sight brings the topic's earlier sighting up to date with its logs.
func (t Topic) Sight(now time.Time) Sighting {
	earlier := t.Sighting
	if earlier.describes(t) || !t.measured() {
		return earlier
	}
	var last time.Time
	for _, log := range t.Logs {
		if log.End > 0 && log.Newest.IsZero() {
			last = now // the partition is emptied, and may have had the last write
		} else if log.Newest.After(last) {
			last = log.Newest
		}
	}
	// A message may carry an older time than that of its writing, as a copy does.
	backdated := earlier.TopicID == t.ID && !last.After(earlier.LastWrite)
	if last.IsZero() || last.After(now) || backdated {
		last = now
	}
	return Sighting{t.ID, t.written(), last.UTC()}
}

// Sightings returns, by topic, the sightings that are worth saving.
func (s *Survey) Sightings() map[string]Sighting {
	sightings := map[string]Sighting{}
	for name, t := range s.Topics {
		if t.Sighting.TopicID == t.ID {
			sightings[name] = t.Sighting
		}
	}
	return sightings
}

const (
	// readerLapse is how long a group may stay away from a topic that is being written before it is forgotten.
	readerLapse = 30 * 24 * time.Hour
	// audienceRefresh is how far the catalog's times may fall behind those in Redis.
	audienceRefresh = 7 * 24 * time.Hour
)

// Audience has, by group, when an audit last saw it on a topic. Kafka drops
// offsets after a week without a commit, and a consumer of a quiet topic has
// nothing to commit. Its JSON form is stored: in Redis by every audit, and in
// the catalog by those that may retire topics.
type Audience map[string]time.Time

// nextAudience joins the audiences and the groups that are present now. It leaves out the
// groups that are confirmed to be stopped, or that have long ignored new messages.
func nextAudience(earlier []Audience, present, stopped []string, lastWrite, now time.Time) Audience {
	next := Audience{}
	for _, a := range earlier {
		for group, seen := range a {
			if seen.After(next[group]) && lastWrite.Sub(seen) <= readerLapse && !slices.Contains(stopped, group) {
				next[group] = seen
			}
		}
	}
	for _, group := range present {
		next[group] = now.UTC()
	}
	return next
}

// outdates reports whether the catalog's copy should be replaced.
func (a Audience) outdates(stored Audience) bool {
	return !maps.EqualFunc(a, stored, func(seen, noted time.Time) bool { return seen.Sub(noted) < audienceRefresh })
}

// NextAudiences joins, by topic, the audiences in the catalog, those that were saved in Redis, and the groups that are present.
func (s *Survey) NextAudiences(saved map[string]Audience, present queue.Readership) map[string]Audience {
	pinned, audiences := map[string]bool{}, map[string]Audience{}
	for _, pin := range s.Ledger.Pins {
		pinned[pin.Topic] = pinned[pin.Topic] || !pin.Retired
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(s.ownedTopics())), maps.Keys(pinned)) {
		t, exists := s.Topics[name]
		var stopped []string
		if s.Scope.Covers(name) {
			stopped = s.Scope.Forget
		}
		next := nextAudience([]Audience{saved[name], s.Ledger.audiences[name]}, present.Groups(name), stopped, t.Sighting.LastWrite, s.Now)
		if len(next) > 0 && (exists || pinned[name]) {
			audiences[name] = next
		}
	}
	return audiences
}

// Tidied returns the changes that save the audiences, and that forget the topics
// which are gone together with their tables. It also names those topics.
func (s *Survey) Tidied() (changes change.Entries, absent []string) {
	changes = change.Entries{}
	for name, a := range s.Audiences {
		if s.Scope.Covers(name) && a.outdates(s.Ledger.audiences[name]) {
			storedAudiences.Put(changes, change.TableName{Database: name}, &a)
		}
	}
	for name := range s.Ledger.audiences {
		if s.Scope.Covers(name) && s.Audiences[name] == nil {
			storedAudiences.Put(changes, change.TableName{Database: name}, nil)
		}
	}

	return changes, s.forgetAbsent(changes)
}

// forgetAbsent adds the changes that forget the topics which are gone together with their tables, and names those topics.
func (s *Survey) forgetAbsent(changes change.Entries) []string {
	// A topic is orphaned if it had pins, and all are forgotten now.
	orphaned, forgotten := map[string]bool{}, map[string]bool{}
	pins := maps.Clone(s.Ledger.Pins)
	maps.DeleteFunc(pins, func(_ change.TableName, pin change.Pin) bool { return !s.Scope.Covers(pin.Topic) })
	for name, pin := range pins {
		t, exists := s.Topics[pin.Topic]
		if pin.Routing != nil && s.spent(name, pin) {
			catalog.Forget(changes, name)
		}
		if name == change.RetirementName(pin.Topic) || pin.Routing != nil {
			continue
		}
		if exists {
			// Other tables have brought the name back.
			if pin.Retired && pin.TopicID != t.ID && s.spent(name, pin) {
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
	for name, n := range s.Ledger.notes {
		if _, exists := s.Topics[name]; exists || !s.Scope.Covers(name) {
			continue
		}
		// If its tables have moved, the note is kept for a while, to recognise the topic if an old consumer creates it again.
		orphan, hadPins := orphaned[name]
		if orphan || !hadPins && s.Now.Sub(n.Retired) >= time.Duration(s.Settings.Audit.IdleAfter) {
			Notes.Put(changes, change.TableName{Database: name}, nil)
			catalog.Pins.Put(changes, change.RetirementName(name), nil)
			forgotten[name] = true
		}
	}
	return slices.Sorted(maps.Keys(forgotten))
}

// spent reports whether a pin on a deleted topic can be removed.
func (s *Survey) spent(name change.TableName, pin change.Pin) bool {
	if pin.Retired {
		return !s.lists(name) || s.longRetired(name, pin) // it only keeps the next start from creating the topic
	}
	// The table may be in the middle of being reloaded from a dump.
	reloading := pin.Gone != nil && s.Now.Sub(pin.Gone.At) < time.Duration(s.Settings.Audit.Grace)
	return s.vacated(name) && !reloading
}
