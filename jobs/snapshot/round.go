package snapshot

import (
	"maps"

	"binrelay/shared/change"
)

// mostValues bounds the values that a round remembers, which then take about 25 MiB.
const mostValues = 300_000

// share is the values whose fingerprints end in certain bits. The zero share has all.
type share struct{ mask, bits uint64 }

func (s share) has(f fingerprint) bool { return f[0]&s.mask == s.bits }

// task is what one round is to settle: a share of the values, or only some of those.
type task struct {
	share
	only map[fingerprint]bool
}

func (t task) has(f fingerprint) bool { return t.share.has(f) && (t.only == nil || t.only[f]) }

// value is what a round knows of the rows that have one fingerprint.
type value struct {
	// told is how many copies the topic had when the round was anchored. present is how many the first scan found.
	told, present int32
	// level sums the later changes, the round's own inserts included, and lowest is the least that it has been.
	// So max(told, -lowest) of the view's copies are in the topic, or have been deleted since.
	level, lowest int32
	// met counts the copies that the scan has come to, and sent those that it has sent.
	met, sent int32
	// stop is that of the last change before the round was anchored, or 0.
	stop int
	// unsure says that the counts cannot be compared. owed says that the view has such a row, which a later round must settle.
	unsure, owed bool
}

// phase is how far a round has come.
type phase uint8

const (
	// opening lasts until the stream has passed the view.
	opening phase = iota
	// counting lasts while the topic is read.
	counting
	sending
)

// round is one pass over a table without a key, in one consistent view. Such a table is a multiset, whose rows
// cannot be upserted. So the round sends, of each value, only as many copies as the topic lacks. Whatever cuts a round
// off, the next one counts again, and neither doubles nor loses a row. The lock of the stream guards a round.
type round struct {
	task
	// clears says that the round sends a delete for each row instead, which leaves a consumer with none.
	clears bool
	phase  phase
	// anchor is the last sequence number at the position where the stream had passed the view.
	anchor uint64
	values map[fingerprint]value
	// shed has the shares that were given up for lack of memory.
	shed []task
	// printer is for the live changes.
	printer *printer
	// spoiled says that a change could not be noted. partial says that it lacked a column.
	spoiled, partial bool
}

// put may leave the value to another round.
func (r *round) put(f fingerprint, v value) {
	r.values[f] = v
	for len(r.values) > mostValues {
		bit := r.mask + 1
		r.mask |= bit
		r.shed = append(r.shed, task{share{r.mask, r.bits | bit}, r.only})
		maps.DeleteFunc(r.values, func(f fingerprint, _ value) bool { return !r.share.has(f) })
	}
}

// noteChange follows one live change of the table.
func (r *round) noteChange(batch *change.Batch, c change.Change, stop int) {
	if !r.printer.reads(batch.Tables[c.Table].Definition) {
		r.spoiled = true
		return
	}
	row, before := batch.Images(c)
	note := func(row change.Row, copies int32) {
		f, whole := r.printer.ofRow(row)
		if whole {
			r.note(f, copies, stop)
		} else {
			r.spoiled, r.partial = true, true
		}
	}
	if c.Kind == change.Update {
		note(before, -1)
	}
	if c.Kind == change.Delete {
		note(row, -1)
	} else {
		note(row, 1)
	}
}

// note records that the value has gained or lost a copy.
func (r *round) note(f fingerprint, copies int32, stop int) {
	if !r.has(f) || r.clears && copies < 0 {
		return
	}
	v, known := r.values[f]
	switch {
	case r.clears:
		v.level++
	case r.phase == opening:
		v.stop = stop
	case r.phase == sending && !known:
		v.unsure = true // some copies may have been sent, of which nothing is remembered
	default:
		v.level += copies
		v.lowest = min(v.lowest, v.level)
	}
	r.put(f, v)
}

// anchorAt is called once the stream has passed the view. The view may or may not have the changes after the stop low.
func (r *round) anchorAt(seq uint64, low int) {
	r.anchor, r.phase = seq, counting
	for f, v := range r.values {
		v.unsure = v.stop > low
		r.values[f] = v
	}
	for f := range r.only {
		if _, known := r.values[f]; !known && r.has(f) {
			r.put(f, value{}) // so that a change while it is sent does not put it off again
		}
	}
}

// isFutile reports whether all the values that the round is to settle have changed again.
func (r *round) isFutile() bool {
	for _, v := range r.values {
		if !v.unsure {
			return false
		}
	}
	return r.only != nil
}

// tell counts a row of the topic. As for a consumer, deleting a row that is not there does nothing.
func (r *round) tell(f fingerprint, copies int32) {
	if !r.has(f) {
		return
	}
	v := r.values[f]
	v.told = max(0, v.told+copies)
	if v == (value{}) && r.only == nil {
		delete(r.values, f)
	} else {
		r.put(f, v)
	}
}

// forgetTold follows a statement that has emptied the table.
func (r *round) forgetTold() {
	for f, v := range r.values {
		v.told = 0
		r.values[f] = v
	}
}

// find counts a row of the first scan.
func (r *round) find(f fingerprint) {
	if v := r.values[f]; v.told > 0 {
		v.present++
		r.values[f] = v
	}
}

// strays counts the topic's rows that the first scan has not found.
func (r *round) strays() (rows int) {
	for _, v := range r.values {
		if !v.unsure {
			rows += int(max(0, v.told-v.present))
		}
	}
	return rows
}

// meet returns how many messages to send now for one row of the view.
func (r *round) meet(f fingerprint) (messages int32) {
	v, known := r.values[f]
	switch {
	case !r.has(f):
		return 0
	case !known:
		return 1
	case r.clears:
		messages, v.level = 1+v.level, 0 // the copies that were inserted since must go too
	case v.unsure:
		v.owed = true
	default:
		v.met++
		if v.met > max(v.told, -v.lowest)+v.sent {
			messages, v.sent, v.level = 1, v.sent+1, v.level+1
		}
	}
	r.values[f] = v
	return messages
}

// owed returns the values that a finished round leaves to the next.
func (r *round) owed() map[fingerprint]bool {
	owed := map[fingerprint]bool{}
	for f, v := range r.values {
		if v.owed {
			owed[f] = true
		}
	}
	return owed
}
