package snapshot

import (
	"maps"
	"math/rand/v2"
	"testing"

	"binrelay/tests/assert"
)

// multiset counts the copies of each value. Taking one that is not there does nothing.
type multiset map[fingerprint]int32

func (m multiset) add(f fingerprint, copies int32) {
	if m[f] += copies; m[f] <= 0 {
		delete(m, f)
	}
}

type logged struct {
	fingerprint
	copies int32
}

// world is a table without a key, its topic and a consumer.
type world struct {
	*rand.Rand
	table, consumer multiset
	topic           []logged
	round           *round
}

func (w *world) send(f fingerprint, copies int32) {
	w.topic = append(w.topic, logged{f, copies})
	w.consumer.add(f, copies)
}

// write makes a few live changes.
func (w *world) write() {
	for range w.IntN(3) {
		f, copies := fingerprint{w.Uint64N(12)}, int32(1)
		if w.table[f] > 0 && w.IntN(2) == 0 {
			copies = -1
		}
		w.table.add(f, copies)
		w.send(f, copies)
		w.round.note(f, copies, 1)
	}
}

// pass makes a round under writes, and reports whether it came to its end. The topic counts from the message at floor.
func (w *world) pass(r *round, floor int) bool {
	w.round = r
	w.write()
	view := maps.Clone(w.table)
	w.write()
	r.anchorAt(uint64(len(w.topic)), 0)
	w.write()
	copies := int32(-1)
	if !r.clears {
		copies = 1
		for _, m := range w.topic[floor:r.anchor] {
			r.tell(m.fingerprint, m.copies)
		}
	}
	r.phase = sending
	var rows []fingerprint
	for n := range uint64(12) {
		for range view[fingerprint{n}] {
			rows = append(rows, fingerprint{n})
		}
	}
	w.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	for _, f := range rows {
		if w.IntN(2*len(rows)) == 0 {
			return false
		}
		for range r.meet(f) {
			w.send(f, copies)
		}
		w.write()
	}
	return true
}

func TestRoundsNeitherDoubleNorLoseARow(t *testing.T) {
	for seed := range uint64(400) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), table: multiset{}, consumer: multiset{}}
		replaces := seed%2 == 1
		for range 20 {
			f := fingerprint{w.Uint64N(12)}
			w.table.add(f, 1)
			if replaces && w.IntN(2) == 0 {
				w.consumer.add(f, 1) // from a message that has expired
			}
		}
		floor := 0
		for replaces {
			floor = len(w.topic)
			replaces = !w.pass(&round{clears: true, values: map[fingerprint]value{}}, 0)
		}
		for next := (task{}); next.only == nil || len(next.only) > 0; {
			r := &round{task: next, values: map[fingerprint]value{}}
			next = task{} // a crash forgets what was owed
			if w.pass(r, floor) {
				next.only = r.owed()
			}
		}
		if !maps.Equal(w.consumer, w.table) {
			t.Fatalf("seed %d: the consumer has %v, and the table %v", seed, w.consumer, w.table)
		}
	}
}

func TestARoundLeavesToOthersWhatItCannotRemember(t *testing.T) {
	r := &round{values: map[fingerprint]value{}}
	const count = 2*mostValues + 2
	for n := range uint64(count) {
		r.tell(fingerprint{n}, 1)
	}
	assert.Equal(t, len(r.shed), 2)
	for n := range uint64(count) {
		f, owners := fingerprint{n}, 0
		for _, other := range [...]task{r.task, r.shed[0], r.shed[1]} {
			if other.has(f) {
				owners++
			}
		}
		if owners != 1 || r.has(f) != (r.values[f].told == 1) {
			t.Fatalf("value %d is in %d tasks, and is known as %+v", n, owners, r.values[f])
		}
	}
}
