package snapshot

import (
	"encoding/json"
	"slices"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/database"
	"binrelay/shared/fault"
)

// chunk is the result of one read.
type chunk struct {
	database.Chunk
	cells      change.Cells
	definition *change.Definition
	// repaid counts the owed keys that were read again. It is 0 for a chunk of new rows after the cursor.
	repaid int
	// fingerprints has one for each row, if the table has no key. paced is then how many messages they gave.
	fingerprints []fingerprint
	paced        int
	// meets is the snapshot's condition, or nil.
	meets func(change.RowChange) bool
	// failure is a permanent error of the read. It fails the snapshot, unless DDL came during the read.
	failure error
	speed   int64

	// low is the number of the low watermark's stop, and reshaped is the window's count. Both are from before the read.
	low, reshaped int
	// passed tests whether a position is past the high watermark. due is set once the stream is.
	passed func(json.RawMessage) bool
	due    bool
	// outcome tells the copier, once, what became of the chunk.
	outcome chan outcome
}

type outcome uint8

const (
	sent outcome = iota
	// void says that the chunk must be read again, because DDL came or the window ran out of memory.
	void
	// crowded says that too many of the rows would have to be read again.
	crowded
)

// checkSize refuses a row whose values alone exceed messages.max_bytes. Such a row would
// make the route handler stop the live changes too, and again at every start.
func (c *chunk) checkSize(settings config.Messages) error {
	// A transform may leave the row or its large value out, so only the handler can tell.
	if settings.DeadLetterTopic != "" || c.definition.Treatment != nil || len(c.cells.Text) <= int(settings.MaxBytes) {
		return nil
	}
	columns := len(c.definition.Columns)
	for i := range c.Rows {
		size := 0
		for column := range columns {
			text, _ := c.cells.At(i*columns + column)
			size += len(text)
		}
		if size > int(settings.MaxBytes) && c.wants(i*columns) {
			return fault.Permanentf("a row has %d bytes, more than messages.max_bytes (%d); "+
				"raise that limit, drop the large column in topics.rules, or set messages.dead_letter_topic to go on without the row", size, settings.MaxBytes)
		}
	}
	return nil
}

// send fills an empty batch with the waiting chunk, and moves the snapshot past it.
func (w *window) send(batch *change.Batch, p *plan) {
	c, j := w.waiting, w.job
	w.waiting = nil
	switch {
	case c.reshaped == w.reshaped && c.failure != nil:
		p.end(j, catalog.SnapshotFailed, c.failure.Error())
		return
	case c.reshaped == w.reshaped && w.round != nil && !w.round.spoiled:
		w.sendCounted(c, batch, p)
		c.outcome <- sent
		return
	case c.reshaped != w.reshaped || w.round != nil || c.low < w.floor:
		c.outcome <- void
		return
	}
	owed := slices.Concat(j.Owed[c.repaid:], w.sift(c, batch))
	if !fits(owed) {
		batch.Changes = batch.Changes[:0]
		c.outcome <- crowded
		return
	}
	c.fill(batch, j.name)
	if j.Filter != "" {
		j.Sent += int64(len(batch.Changes))
	}
	if c.repaid == 0 {
		j.Cursor, j.AtEnd, j.Rows, j.Speed = c.Last, c.End, j.Rows+int64(c.Rows), c.speed
		if c.definition.Treatment == nil {
			j.admitted = c.Last
		} else if c.Admitted != nil {
			j.admitted = c.Admitted
		}
	}
	j.Owed, j.Reason, p.unsaved[j] = owed, "", true
	w.finished = j.AtEnd && len(owed) == 0
	c.outcome <- sent
}

// fill gives the chunk's cells to a batch that has changes for them.
func (c *chunk) fill(batch *change.Batch, name change.TableName) {
	if len(batch.Changes) > 0 {
		batch.Tables = append(batch.Tables, change.Table{Name: name, Definition: c.definition})
		batch.Cells, c.cells = c.cells, batch.Cells
	}
}

// wants reports whether the row that begins at a cell meets the snapshot's condition.
func (c *chunk) wants(first int) bool {
	return c.meets == nil || c.meets(change.RowChange{Row: c.cells.Row(first)})
}

// sift adds to the batch the chunk's rows that have not changed since the low watermark.
// It returns the keys of the changed rows whose change lacked some columns.
func (w *window) sift(c *chunk, batch *change.Batch) (owed [][][]byte) {
	key, now := keyColumnsOf(c.definition, w.unique), time.Now().Unix()
	for i := range c.Rows {
		first := i * len(c.definition.Columns)
		if len(w.notes) > 0 {
			row := c.cells.Row(first)
			if n, changed := w.notes[key.join(row, row)]; changed {
				if !n.whole {
					owed = append(owed, key.cut(row, row))
				}
				continue
			}
		}
		if !c.wants(first) {
			continue
		}
		batch.Changes = append(batch.Changes, change.Change{
			Kind: change.Insert, Snapshot: true, Joined: len(batch.Changes) > 0, Index: int32(first), Time: now,
		})
	}
	return owed
}
