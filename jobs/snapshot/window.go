package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

const (
	// maxNoted bounds the memory for changed keys. Beyond it the notes are dropped, and the current chunk is read again.
	maxNoted = 24 << 20
	// perNote estimates the bytes of a map entry, without its key.
	perNote = 80
)

// window notes the keys of one table that have changed since the low watermark. The lock of its stream guards it.
type window struct {
	job *job
	// open ends when the snapshot does.
	open  context.Context
	close context.CancelFunc

	// stops are the ends of the live batches since the low watermark, oldest first. narrow makes the first the low watermark.
	stops []stop
	// floor is the number of the last stop whose changes are missing from notes. No chunk is read until SELECT sees that stop.
	floor int
	// notes has the last change of each key, and noted estimates its bytes.
	notes map[string]note
	noted int
	// reshaped counts the table's DDL and the snapshot's restarts. A chunk that was begun under an older count is discarded.
	reshaped int
	// unique names the key by which a table without a primary key is read, once the copier has found one.
	unique []string
	// round takes the place of notes while a table without any key is read.
	round *round
	// seq is the last sequence number that is committed.
	seq uint64
	// finished says that the last rows are in a batch. The snapshot ends with the next, so that its end vouches for them.
	finished bool
	// numbered says that the job's Seq has been set.
	numbered bool
	// waiting is the chunk that waits for the stream to pass its high watermark.
	waiting *chunk
}

// stop is the end of a live batch.
type stop struct {
	number   int
	position json.RawMessage
	at       time.Time
}

// note is a key's last change.
type note struct {
	stop int
	// whole says that the change was a delete or carried every column, so the row need not be read again.
	whole bool
}

func newWindow(j *job, position json.RawMessage) *window {
	w := &window{job: j, numbered: j.Rows > 0 || j.Filter != "" || j.Cleared != nil, stops: []stop{{0, position, j.changedAt}}, notes: map[string]note{}}
	w.open, w.close = context.WithCancel(context.Background())
	return w
}

func (w *window) last() stop { return w.stops[len(w.stops)-1] }

// note records the keys that a live batch changes, and whether the waiting chunk is now due.
func (w *window) note(batch *change.Batch, position json.RawMessage, p *plan) {
	if last := w.last(); len(batch.Changes) > 0 || !bytes.Equal(position, last.position) {
		w.stops = append(w.stops, stop{last.number + 1, position, w.job.changedAt})
	}
	if w.round != nil && w.round.phase != opening {
		w.stops = slices.Delete(w.stops, 0, len(w.stops)-1) // the round needs no more low watermarks
	}
	keys := make([]keyColumns, len(batch.Tables))
	for i, table := range batch.Tables {
		if table.Name == w.job.name && table.Definition != nil {
			keys[i] = keyColumnsOf(table.Definition, w.unique)
		}
	}
	for _, c := range batch.Changes {
		switch {
		case batch.Tables[c.Table].Name != w.job.name:
		case c.Kind.IsDDL():
			w.reshaped++
		case w.round != nil:
			w.round.noteChange(batch, c, w.last().number)
		case keys[c.Table] != nil:
			w.noteRow(batch, c, keys[c.Table], p)
		}
	}
	if w.waiting != nil && !w.waiting.due {
		w.waiting.due = w.waiting.passed(position)
	}
}

// readBy sets the unique key. The changes so far were not noted by it, so SELECT must see them before a chunk counts.
func (w *window) readBy(unique []string) {
	if !slices.Equal(unique, w.unique) {
		w.unique, w.notes, w.noted, w.floor = unique, map[string]note{}, 0, w.last().number
	}
}

func (w *window) noteRow(batch *change.Batch, c change.Change, key keyColumns, p *plan) {
	row, before := batch.Images(c)
	if c.Kind != change.Update {
		before = row
	}
	if w.unique != nil && !key.isIn(before) && !w.job.State.Ended() {
		p.end(w.job, catalog.SnapshotFailed, "a change was logged without the columns of its unique key; give it a primary key, or write to it with binlog_row_image=FULL")
	}
	if w.job.State.Ended() {
		return
	}
	oldKey, newKey := key.join(before, before), key.join(row, before)
	whole := c.Kind == change.Delete || complete(row, len(batch.Tables[c.Table].Definition.Columns))
	if oldKey != newKey {
		w.put(oldKey, true)
	}
	// The row may have moved behind the cursor, where no chunk will find it.
	if oldKey != newKey && !whole {
		w.job.Owed, p.unsaved[w.job] = append(w.job.Owed, key.cut(row, before)), true
		if !fits(w.job.Owed) {
			p.restart(w.job, "too many keys were changed by updates that were logged without all their columns")
			w.reshaped++
		}
	}
	w.put(newKey, whole)
}

func complete(row change.Row, columns int) bool {
	for i := range columns {
		if _, state := row.At(i); state == change.Absent {
			return false
		}
	}
	return true
}

func (w *window) put(key string, whole bool) {
	if _, known := w.notes[key]; !known {
		w.noted += perNote + len(key)
	}
	w.notes[key] = note{w.last().number, whole}
	if w.noted > maxNoted {
		w.notes, w.noted, w.floor = map[string]note{}, 0, w.last().number
	}
}

// narrow makes the latest stop that SELECT sees the low watermark, and forgets the changes up to it.
// It returns false if SELECT sees no stop at or after the floor.
func (w *window) narrow(visible func(stop) bool) bool {
	for i, seen := range slices.Backward(w.stops) {
		if seen.number < w.floor {
			break
		}
		if !visible(seen) {
			continue
		}
		w.stops = slices.Delete(w.stops, 0, i)
		maps.DeleteFunc(w.notes, func(key string, n note) bool {
			if n.stop <= seen.number {
				w.noted -= perNote + len(key)
			}
			return n.stop <= seen.number
		})
		return true
	}
	return false
}

// due says that the waiting chunk may be sent at the stream's present position.
func (w *window) due() bool { return w.waiting != nil && w.waiting.due }
