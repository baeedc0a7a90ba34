package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/fault"
	"binrelay/shared/format"
	"binrelay/shared/repair"
)

// mostChanged bounds the rows that a watch notes, at about 20 bytes each.
const mostChanged = 1 << 20

var errReshaped = fault.Permanentf("DDL has changed the table; run the repair again")

// watch is one part of a table's repair. The repairer's lock guards the fields from changed on.
type watch struct {
	control.Watch
	name  change.TableName
	began time.Time
	// open ends when the watch does.
	open  context.Context
	close context.CancelFunc
	seed  maphash.Seed

	// changed has the identities of the rows that were sent since the watch began.
	changed map[uint64]struct{}
	lossy   repair.Losses
	// mend is nil until verify has named the rows. reading says that Work has taken it up.
	mend    *control.Mend
	reading bool
	// remedies wait for the stream to pass the high watermark. passed is nil until the rows are read.
	remedies []*remedy
	passed   func(json.RawMessage) bool
	// sent is the definition of their messages.
	sent *change.Definition
}

// remedy is the changes for one identity. They are sent together, in this order, or not at all.
type remedy struct {
	identity uint64
	deletes  []edit
	writes   []edit
	// times is how often they are still to be sent. It is above 1 only in a table without a key.
	times int
}

// edit is one change.
type edit struct {
	kind change.Kind
	// images are the row, and ahead of it for an update the row as it was before.
	images [][]control.Cell
}

func newWatch(name change.TableName, asked control.Watch, messages config.Messages) *watch {
	w := &watch{Watch: asked, name: name, began: time.Now(), seed: maphash.MakeSeed(), changed: map[uint64]struct{}{}}
	w.lossy = repair.LossesOf(format.NewReader(messages), asked.Columns)
	w.open, w.close = context.WithCancel(context.Background())
	return w
}

// fits reports whether messages of this definition are what verify has compared.
func (w *watch) fits(sent *change.Definition) bool {
	isColumn := func(i int) bool { return 0 <= i && i < len(w.Columns) }
	return 0 <= w.Unique && w.Unique <= len(w.Key) && !slices.ContainsFunc(w.Key, func(i int) bool { return !isColumn(i) }) &&
		slices.EqualFunc(w.Columns, sent.Columns, func(a, b change.Column) bool { return a.Name == b.Name && a.Type == b.Type })
}

// identity digests a key without what a consumer may ignore: the columns that only choose a topic
// or a partition, and the case and trailing spaces that most collations do not tell apart.
func (w *watch) identity(key []byte) uint64 {
	if w.Unique == 0 {
		return maphash.Bytes(w.seed, key)
	}
	var folded []byte
	for i, part := range w.uniqueParts(key) {
		if w.Columns[w.Key[i]].Charset != "" {
			part = bytes.ToLower(bytes.TrimRight(part, " "))
		}
		folded = repair.AppendPart(folded, part)
	}
	return maphash.Bytes(w.seed, folded)
}

func (w *watch) uniqueParts(key []byte) [][]byte {
	parts := repair.Parts(key)
	return parts[:min(len(parts), w.Unique)]
}

// note takes a batch that is about to be sent. An error ends the watch.
func (w *watch) note(batch *change.Batch) error {
	fitting := make([]bool, len(batch.Tables))
	for i, table := range batch.Tables {
		fitting[i] = table.Name == w.name && table.Definition != nil && w.fits(table.Definition)
	}
	for _, c := range batch.Changes {
		if batch.Tables[c.Table].Name != w.name {
			continue
		}
		if c.Kind.IsDDL() || !fitting[c.Table] {
			return errReshaped
		}
		var row change.RowChange
		row.Row, row.Before = batch.Images(c)
		if !w.noteRow(row.At) || c.Kind == change.Update && !w.noteRow(row.Before.At) {
			return errors.New("a change was logged without the columns that tell its row from the others")
		}
	}
	if len(w.changed) > mostChanged {
		return fmt.Errorf("more than %d of its rows changed while they were read; repair it at a quieter time", mostChanged)
	}
	return nil
}

func (w *watch) noteRow(row repair.Cells) bool {
	key, complete := repair.AppendKey(nil, w.Key[:w.Unique], len(w.Columns), w.lossy.ReadBack(row))
	w.changed[w.identity(key)] = struct{}{}
	return complete
}

// take returns a batch of the next remedies, or nil if none is left.
func (w *watch) take(limit int) *change.Batch {
	batch := &change.Batch{Tables: []change.Table{{Name: w.name, Definition: w.sent}}}
	overhead, now := w.sent.Overhead(), time.Now().Unix()
	isFull := func() bool { return len(batch.Cells.Text)+overhead*len(batch.Changes) >= limit }
	for len(w.remedies) > 0 && !isFull() {
		next := w.remedies[0]
		_, overtaken := w.changed[next.identity]
		next.times--
		if overtaken || next.times <= 0 {
			w.remedies = w.remedies[1:]
		}
		if overtaken {
			continue
		}
		for _, e := range slices.Concat(next.deletes, next.writes) {
			// In a table with a key the insert is an upsert, as a snapshot's is.
			c := change.Change{Kind: e.kind, Snapshot: e.kind == change.Insert && w.Unique > 0, Index: int32(batch.Cells.Len()), Time: now}
			batch.Changes = append(batch.Changes, c)
			for _, cell := range slices.Concat(e.images...) {
				batch.Cells.Text = append(batch.Cells.Text, cell.Text...)
				batch.Cells.Close(cell.State)
			}
		}
	}
	if len(batch.Changes) == 0 {
		return nil
	}
	return batch
}
