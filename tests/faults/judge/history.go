package judge

import (
	"fmt"
	"slices"

	"binrelay/tests/faults/load"
)

// checkHistories places the rows that a snapshot or a repair has read among their keys' changes.
func (t *trial) checkHistories(steps []step, merged []*message) {
	histories, messages := map[load.Key][]step{}, map[load.Key][]*message{}
	for _, s := range steps {
		histories[s.Key] = append(histories[s.Key], s)
	}
	beats := map[int64]uint64{}
	for _, m := range merged {
		if m.Table == load.Beats {
			beats[m.ID] = m.seq
		}
		if m.Kind != ddl {
			messages[m.Key] = append(messages[m.Key], m)
		}
		if m.isRead && histories[m.Key] == nil {
			t.charge(&t.Wrong, fmt.Sprintf("a row that never existed: %s", m))
		}
	}
	for key, history := range histories {
		promises := t.story.promisesOf(key.Table)
		r := replay{trial: t, history: history, promises: promises, at: -1}
		for _, m := range messages[key] {
			for len(r.promises) > 0 && beats[r.promises[0].Beat] < m.seq {
				r.checkPromise()
			}
			r.take(m)
		}
		for len(r.promises) > 0 {
			r.checkPromise()
		}
	}
}

// replay follows one key's messages, in the order of their numbers, along its history.
type replay struct {
	*trial
	history []step
	// at is the step that the messages have reached, and has what they have left the consumer with.
	at  int
	has state
	// promises are those still to come. reads counts the rows that were read since the last.
	promises []Promise
	reads    int
}

func (r *replay) take(m *message) {
	shown := state{}
	if m.Kind != load.Delete {
		shown = state{true, m.Row}
	}
	if m.isRead {
		r.checkNeed(m, shown)
		r.place(m, shown)
	} else {
		r.at = max(r.at, m.step)
	}
	r.has = shown
}

// checkNeed allows a snapshot to send each row once, and a repair to send what the topic lacks.
func (r *replay) checkNeed(m *message, shown state) {
	r.reads++
	switch {
	case r.story.Initial && r.story.promisesOf(m.Table) == nil:
		if r.reads > 1 {
			r.charge(&r.Repeated, fmt.Sprintf("repeated by an initial snapshot: %s", m))
		}
	case len(r.promises) == 0:
		r.charge(&r.Wrong, fmt.Sprintf("read while no snapshot or repair ran: %s", m))
	case r.promises[0].Snapshots > 0:
		if r.reads > r.promises[0].Snapshots {
			r.charge(&r.Repeated, fmt.Sprintf("repeated by a snapshot: %s", m))
		}
	case shown == r.has:
		r.charge(&r.Repeated, fmt.Sprintf("repaired though it was right: %s", m))
	case m.Kind == load.Delete && m.Row != r.has.Row, (m.Kind == load.Insert) == r.has.exists:
		r.charge(&r.Wrong, fmt.Sprintf("a repair that does not fit the topic's row %+v: %s", r.has, m))
	}
}

// place demands a state that the row had at or after the last message's, and before the next live change.
func (r *replay) place(m *message, shown state) {
	for i := max(r.at, 0); i < len(r.history); i++ {
		if s := r.history[i]; i > r.at && s.isDue && r.byChange[s.Change] != nil {
			break
		} else if s.after == shown {
			r.at = i
			return
		}
	}
	if slices.ContainsFunc(r.history, func(s step) bool { return s.after == shown }) {
		r.misplace(m, "key, which was then at "+fmt.Sprintf("%+v", r.has))
	} else {
		r.charge(&r.Wrong, fmt.Sprintf("a state that the row never had: %s", m))
	}
}

// checkPromise demands that the consumer has the row as it was when the work began, or as it was later.
func (r *replay) checkPromise() {
	promise := r.promises[0]
	r.promises, r.reads = r.promises[1:], 0
	later := slices.IndexFunc(r.history, func(s step) bool { return s.N > promise.N })
	if later < 0 {
		later = len(r.history)
	}
	if later > 0 && !slices.ContainsFunc(r.history[later-1:], func(s step) bool { return s.after == r.has }) {
		r.charge(&r.Lost, fmt.Sprintf("%+v was not kept: the topic had %+v, after %+v", promise, r.has, r.history[later-1].Entry))
	}
}
