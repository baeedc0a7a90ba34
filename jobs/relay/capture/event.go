package capture

import (
	"binrelay/jobs/relay/binlog"
	"binrelay/shared/change"
)

// beginEvents notes what the events of a transaction share.
func (w *writer) beginEvents(step *binlog.Step, t *transaction) {
	w.event = change.Event{File: t.file, XID: step.XID, ServerID: step.ServerID, ThreadID: step.ThreadID, GTID: step.GTID()}
	w.event.Began, w.event.Committed = t.began, int64(step.Time)
	w.lastRow = noRow
}

const noRow = -1

// addEvent gives the value of Change.Event for an entry's changes.
func (w *writer) addEvent(e entry) int32 {
	if !w.tellsEvents {
		return 0
	}
	w.event.Offset, w.event.Length = e.offset, uint64(e.length)
	w.out.Batch.Events = append(w.out.Batch.Events, w.event)
	return int32(len(w.out.Batch.Events))
}

// keepsOpen reports whether a full batch must take one more entry. A transaction's last row gets the
// Commit flag, so the batch cannot end until an entry shows that another row follows.
func (w *writer) keepsOpen(t *transaction, e entry) bool {
	if !w.tellsEvents || w.lastRow == noRow {
		return false
	}
	if e.isStatement() {
		return true
	}
	f := t.feeds[e.ref]
	return w.seen[f.name] < w.sent[f.name] || f.isOutbox && !w.overfull() || !f.sendsAny(e)
}

func (w *writer) markCommit() {
	if w.tellsEvents && w.lastRow != noRow {
		w.out.Batch.Changes[w.lastRow].Commit = true
	}
}

// sendsAny reports whether the entry has a row to send, or a fault that writing it will report.
func (f *feed) sendsAny(e entry) bool {
	event, err := f.open(e)
	if err == nil && f.periods == nil && (f.plan == nil || !f.plan.Filters()) {
		return event.More() && !f.skipped[event.Kind()] // without decoding, which would copy a large row
	}
	var cells change.Cells
	for err == nil && event.More() {
		var kind change.Kind
		if kind, err = f.decodeRow(&event, &cells); kind != 0 {
			return true
		}
		cells.Truncate(0)
	}
	return err != nil
}
