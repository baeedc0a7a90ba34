package capture

import (
	"context"
	"errors"
	"maps"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/change"
	"binrelay/shared/charset"
	"binrelay/shared/fault"
	"binrelay/shared/transform/treat"
)

// writer decodes a committed transaction into the outbox, across as many batches as it takes.
type writer struct {
	reader *Reader
	// out is valid only during finish.
	out *draft

	// step ends the transaction that is being written.
	step *binlog.Step
	// seen counts its changes by table, and sent those that an earlier leader has sent.
	seen, sent map[change.TableName]int
	// changes and cells are the batch's lengths when it last matched the position. An error cuts it back to them.
	changes, cells int

	// tellsEvents says that the format sends details of binlog events, such as their offsets.
	tellsEvents bool
	event       change.Event
	// lastRow indexes the transaction's latest row in the batch.
	lastRow int
}

// finish writes the committed transaction, if any, and moves the position past
// the step. After an error the batch still matches the position.
func (w *writer) finish(ctx context.Context, step *binlog.Step, committed *transaction, catalog change.Entries) error {
	return w.reader.outbox.Write(func(out *draft) error {
		w.out = out
		if committed != nil && committed.spool.size() > 0 {
			if err := w.write(ctx, step, committed); err != nil {
				return err
			}
		}
		// The catalog changes only at the end, because a leader that resumes within the transaction applies its DDL again.
		maps.Copy(out.Batch.Catalog, catalog)
		out.Position.finish(step)
		return nil
	})
}

func (w *writer) write(ctx context.Context, step *binlog.Step, t *transaction) error {
	if len(t.statements) > 0 && w.reader.Pipeline.Messages.Traits().Journals {
		// The leader numbers such DDL ahead of the batch's rows, so it must begin its batch.
		if err := w.out.AwaitRoom(ctx, w.out.Limit()+1); err != nil {
			return err
		}
	}
	w.step, w.sent = step, nil
	clear(w.seen)
	if len(w.out.Position.Partial) > 0 {
		w.sent = w.out.Position.sentOf(step.Transaction())
	}
	if w.tellsEvents {
		w.beginEvents(step, t)
	}
	w.noteLengths()
	defer w.undoUnnoted() // after an error or a panic
	err := t.spool.each(func(e entry) error {
		if w.out.Size() >= w.out.Limit() && !w.keepsOpen(t, e) {
			if err := w.handOver(ctx); err != nil {
				return err
			}
		}
		if e.isStatement() {
			w.writeStatement(t.statements[e.ref], e)
			return nil
		}
		return w.writeRows(ctx, t.feeds[e.ref], e)
	})
	if err == nil {
		w.markCommit()
		w.noteLengths()
	}
	return err
}

func (w *writer) undoUnnoted() {
	w.out.Batch.Changes = w.out.Batch.Changes[:w.changes]
	w.out.Batch.Cells.Truncate(w.cells)
}

// handOver records in the position how much of the transaction is in batches, and waits until the leader takes the batch.
func (w *writer) handOver(ctx context.Context) error {
	counts := maps.Clone(w.seen)
	for name, sent := range w.sent {
		counts[name] = max(counts[name], sent)
	}
	id := ""
	if w.reader.Pipeline.Messages.Transactions {
		id = w.event.TransactionID()
	}
	w.out.Position.setSent(w.step.Transaction(), id, counts)
	w.lastRow = noRow
	defer w.noteLengths()
	return w.out.AwaitRoom(ctx, 1)
}

func (w *writer) noteLengths() {
	w.changes, w.cells = len(w.out.Batch.Changes), w.out.Batch.Cells.Len()
}

func (w *writer) writeRows(ctx context.Context, f *feed, e entry) error {
	event, err := f.open(e)
	if err != nil {
		return w.undecodable(f, err)
	}
	if event.Partial() {
		if err := w.reader.checkPartial(f.name, &event); err != nil {
			return err
		}
	}
	first, preceding := w.seen[f.name], w.event.Preceding
	batch, seen, sent := w.out.Batch, first, w.sent[f.name]
	batch.Cells.Text = slices.Grow(batch.Cells.Text, len(e.body)) // at once, or a large value would be copied again and again
	next := change.Change{Table: w.out.IndexOf(f, f.name, f.definition), Time: int64(e.time), GTIDs: w.step.After.GTIDs}
	for ; event.More(); seen++ {
		next.Index = int32(batch.Cells.Len())
		if next.Kind, err = f.decodeRow(&event, &batch.Cells); err != nil {
			return w.undecodable(f, err)
		}
		if seen < sent || next.Kind == 0 {
			batch.Cells.Truncate(int(next.Index))
			continue
		}
		if next.Joined && w.overfull() && w.dividesEvents() {
			w.seen[f.name] = seen
			if err := w.carryOver(ctx, f, &next); err != nil {
				return err
			}
			batch = w.out.Batch
		}
		if !next.Joined {
			w.event.Preceding = preceding + uint64(seen-first)
			next.Event = w.addEvent(e)
		}
		if !f.isOutbox {
			w.lastRow = len(batch.Changes)
		}
		batch.Changes = append(batch.Changes, next)
		w.out.Overhead += w.overheadOf(f, &next)
		next.Joined = true
	}
	w.event.Preceding, w.seen[f.name] = preceding+uint64(seen-first), seen
	return nil
}

// overfull reports whether the batch must end even within an event. Events of the usual 8 KiB stay whole.
func (w *writer) overfull() bool {
	const leastRoom, mostRoom = 256 << 10, 4 << 20
	limit := w.out.Limit()
	return w.out.Size() >= limit+min(max(limit, leastRoom), mostRoom)
}

// dividesEvents is false if packed messages can be sent twice. An event might be divided elsewhere
// the second time, and a consumer that drops the repeat by its number would lose the extra rows.
func (w *writer) dividesEvents() bool {
	return !w.reader.Pipeline.Messages.Pack || w.reader.Pipeline.ExactlyOnce()
}

// carryOver ends the batch before the row that was just decoded, and moves its cells to the next batch.
// The row must be decoded first, because only then is it certain that the batch's last row does not end the transaction.
func (w *writer) carryOver(ctx context.Context, f *feed, row *change.Change) error {
	var carried change.Cells
	copyCells(&carried, &w.out.Batch.Cells, int(row.Index))
	w.out.Batch.Cells.Truncate(int(row.Index))
	if err := w.handOver(ctx); err != nil {
		return err
	}
	row.Joined, row.Table, row.Index = false, w.out.IndexOf(f, f.name, f.definition), int32(w.out.Batch.Cells.Len())
	copyCells(&w.out.Batch.Cells, &carried, 0)
	return nil
}

func copyCells(to, from *change.Cells, first int) {
	for i := first; i < from.Len(); i++ {
		text, state := from.At(i)
		to.Text = append(to.Text, text...)
		to.Close(state)
	}
}

func (w *writer) overheadOf(f *feed, row *change.Change) int {
	const packedShare = 4 // a packed row repeats only its columns' names
	overhead := f.overhead + len(row.GTIDs)
	if row.Joined && w.reader.Pipeline.Messages.Pack {
		return overhead / packedShare
	}
	return overhead
}

func (w *writer) writeStatement(st statement, e entry) {
	batch := w.out.Batch
	batch.Statements = append(batch.Statements, st.Statement)
	for _, table := range st.tables {
		w.seen[table.Name]++
		if w.seen[table.Name] <= w.sent[table.Name] {
			continue
		}
		batch.Changes = append(batch.Changes, change.Change{
			Kind: st.kind, Table: w.out.Add(table), Index: int32(len(batch.Statements) - 1),
			Event: w.addEvent(e), Time: int64(e.time), GTIDs: w.step.After.GTIDs,
		})
		w.out.Overhead += messageOverhead + len(st.SQL)
	}
}

func (w *writer) undecodable(f *feed, err error) error {
	remedy := "drop the column in topics.rules, or exclude the table"
	switch {
	case errors.Is(err, charset.ErrUnmapped):
		remedy = "set mysql.accept_unmapped_text: true to send a '?' as SELECT does"
	case errors.Is(err, treat.ErrPartial):
		remedy = "make that session use binlog_row_image=FULL; to go on, exclude the table"
	}
	return fault.Permanentf("cannot decode a row of table %q in the transaction at %s: %w; %s, or %s", f.name, w.step.Before, err, remedy, binlog.StepOver)
}
