package audit

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/kafka"
	"binrelay/shared/leader"
)

// annotate commits what edit makes of each step that still stands during a hold.
func (r *run) annotate(ctx context.Context, g guard, due []Finding, edit func(guard, Finding, *amendment)) []Finding {
	taken, err := r.amend(ctx, g.scene, due, func(ctx context.Context, s *scene, m *amendment) error {
		var now guard
		now, m.taken = r.recheck(ctx, s, due)
		for _, f := range m.taken {
			edit(now, f, m)
		}
		return nil
	})
	r.failed(err, due...)
	return taken
}

func (r *run) adopt(ctx context.Context, g guard, due []Finding) {
	r.took(r.annotate(ctx, g, due, func(now guard, f Finding, m *amendment) {
		m.note(f.Topic, note{TopicID: now.topics[f.Topic].id()})
	}))
}

func (r *run) flag(ctx context.Context, g guard, due []Finding) {
	r.took(r.annotate(ctx, g, due, func(now guard, f Finding, m *amendment) {
		h := now.held[f.Topic]
		h.note.Flag = &flag{now.now.UTC(), h.sighting}
		m.note(f.Topic, h.note)
	}))
}

// retire commits the topics as retired, and only then deletes them. The relay
// may take one back after leader.DeletionWindow, so no deletion is asked for later.
func (r *run) retire(ctx context.Context, g guard, due []Finding) {
	defer func() { r.deletions -= len(due) }() // also if the outcome stays unknown
	doomed := kadm.TopicDetails{}
	var decided time.Time
	taken := r.annotate(ctx, g, due, func(now guard, f Finding, m *amendment) {
		h := now.held[f.Topic]
		for name, pin := range h.pins {
			pin.Retired = true
			m.pin(name, pin)
		}
		m.pin(change.Tombstone(f.Topic), change.Pin{Topic: f.Topic, TopicID: h.id(), Retired: true})
		h.note.Retired = cmp.Or(h.note.Retired, now.now.UTC())
		m.note(f.Topic, h.note)
		doomed[f.Topic], decided = h.TopicDetail, time.Now()
	})
	if len(taken) == 0 {
		return
	}
	failures := kafka.DeleteAll(ctx, r.client, doomed, decided.Add(leader.DeletionWindow))
	var refused []Finding
	for _, f := range taken {
		err := failures[f.Topic]
		if r.failed(err, f); err == nil {
			r.took([]Finding{f})
		} else if fault.IsPermanent(err) {
			refused = append(refused, f)
		}
	}
	if len(refused) == 0 {
		return
	}
	if err := r.reinstate(ctx, g.scene, refused, decided); err != nil {
		r.log.Warn("topics that Kafka would not delete stay marked as retired until their next change", "error", err)
	}
}

// reinstate takes back topics that Kafka has refused to delete, and strikes their deletion from the history.
func (r *run) reinstate(ctx context.Context, old *scene, refused []Finding, decided time.Time) error {
	return r.amender.Prune(ctx, time.Duration(r.pipeline.Audit.Hold), func(ctx context.Context) (change.Entries, error) {
		s, err := r.resurvey(ctx, old, refused)
		if err != nil {
			return nil, err
		}
		m, held := amendment{changes: change.Entries{}}, s.holdings()
		for _, f := range refused {
			h := held[f.Topic]
			if h == nil {
				continue
			}
			for name, pin := range h.pins {
				m.pin(name, pin)
			}
			catalog.Pins.Put(m.changes, change.Tombstone(f.Topic), nil)
			h.note.Retired = time.Time{}
			m.note(f.Topic, h.note)
			for key, event := range s.ledger.events {
				if event.Topic == f.Topic && event.Action == Delete && !event.Time.Before(decided) {
					storedEvents.Put(m.changes, key, nil)
				}
			}
		}
		return m.changes, nil
	})
}
