// Package hide carries out the plans of package treat: it hashes, masks and drops columns, and filters
// the rows of snapshots. The binlog's reader has filtered the live changes already, since only there
// is it known which row is the last of its transaction.
package hide

import (
	"slices"
	"unicode/utf8"

	"binrelay/shared/change"
	"binrelay/shared/rules"
	"binrelay/shared/transform"
	"binrelay/shared/transform/treat"
)

type hider struct {
	ledger *ledger
	hasher *treat.Hasher
	// out has the last batch's result. It shares no cells with that batch, so it contains no hidden value.
	out   change.Batch
	plans []*treat.Plan
	// labels is kept here so that it is not allocated for each cell.
	labels []byte
}

// New returns nil if there are no transforms, and none were in force earlier.
func New(setup transform.Setup) (transform.Transform, error) {
	records, err := treat.Records.All(setup.Stored)
	if err != nil || len(setup.Pipeline.Transforms)+len(records) == 0 {
		return nil, err
	}
	h := &hider{hasher: treat.NewHasher(string(setup.Pipeline.Hashing.Key))}
	h.ledger, err = newLedger(setup, records)
	return h, err
}

// Apply implements transform.Transform.
func (h *hider) Apply(batch *change.Batch) (*change.Batch, error) {
	h.plans = h.plans[:0]
	for _, table := range batch.Tables {
		plan := treat.PlanOf(table.Definition)
		if plan != nil && plan.Err != nil {
			return nil, plan.Err
		}
		h.plans = append(h.plans, plan)
	}
	if err := h.ledger.note(batch); err != nil {
		return nil, err
	}
	out := batch
	if h.mustCopy(batch) {
		h.out.Reset()
		own := h.out
		own.Tables = append(own.Tables, batch.Tables...)
		h.out = *batch
		h.out.Tables, h.out.Changes, h.out.Cells = own.Tables, own.Changes, own.Cells
		h.out.Cells.Text = slices.Grow(own.Cells.Text, len(batch.Cells.Text)) // at once, not by repeated copies
		h.copyChanges(batch)
		out = &h.out
	}
	for i := range out.Tables {
		out.Tables[i].Definition = out.Tables[i].Definition.Sent()
	}
	return out, nil
}

// mustCopy is false if the batch has no value to hide, and no row that is yet to be filtered.
func (h *hider) mustCopy(batch *change.Batch) bool {
	return slices.ContainsFunc(h.plans, func(plan *treat.Plan) bool { return plan != nil && len(plan.Hidden) > 0 }) ||
		slices.ContainsFunc(batch.Changes, func(c change.Change) bool { return c.Snapshot && h.plans[c.Table] != nil })
}

func (h *hider) copyChanges(batch *change.Batch) {
	joined := true // whether every change since the last one that was kept is joined to the one before
	for _, c := range batch.Changes {
		joined = joined && c.Joined
		if !c.Kind.IsDDL() {
			plan := h.plans[c.Table]
			row, before := batch.Images(c)
			if c.Snapshot && plan != nil && !plan.Admits(row) {
				continue
			}
			c.Index = int32(h.out.Cells.Len())
			columns := batch.Tables[c.Table].Definition.Columns
			if c.Kind == change.Update {
				h.copyImage(plan, columns, before)
			}
			h.copyImage(plan, columns, row)
		}
		c.Joined = joined
		h.out.Changes, joined = append(h.out.Changes, c), true
	}
}

// copyImage appends a row as it is sent. The plan may be nil.
func (h *hider) copyImage(plan *treat.Plan, columns []change.Column, row change.Row) {
	cells, next := &h.out.Cells, 0
	for i := 0; plan != nil && i < len(plan.Hidden); i++ {
		hidden := &plan.Hidden[i]
		cells.AppendCells(row, next, hidden.Index)
		next = hidden.Index + 1
		if hidden.Action == rules.Drop {
			continue
		}
		text, state := row.At(hidden.Index)
		if state == change.Present {
			cells.Text = h.appendHidden(cells.Text, &hidden.Use, &columns[hidden.Index], text)
		}
		cells.Close(state)
	}
	cells.AppendCells(row, next, len(columns))
}

func (h *hider) appendHidden(dst []byte, use *rules.Use, column *change.Column, text []byte) []byte {
	if use.Action == rules.Mask {
		return append(dst, use.Text...)
	}
	if len(column.Labels) > 0 {
		h.labels = column.AppendLabels(h.labels[:0], text)
		text = h.labels
	}
	if use.Action == rules.Hash {
		return h.hasher.Append(dst, text)
	}
	for range utf8.RuneCount(text) - use.Count {
		_, size := utf8.DecodeRune(text)
		dst, text = append(dst, '*'), text[size:]
	}
	return append(dst, text...)
}
