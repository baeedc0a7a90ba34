// Package hide carries out the plans of package treat: it hashes, masks and drops columns, and filters
// the rows of snapshots. The binlog's reader has filtered the live changes already, since only there
// is it known which row is the last of its transaction.
package hide

import (
	"bytes"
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
	if !slices.ContainsFunc(h.plans, func(plan *treat.Plan) bool { return plan != nil }) {
		return batch, nil
	}
	h.out.Reset()
	out := *batch
	out.Tables, out.Changes, out.Cells = append(h.out.Tables, batch.Tables...), h.out.Changes, h.out.Cells
	for i := range out.Tables {
		out.Tables[i].Definition = out.Tables[i].Definition.Sent()
	}
	h.out = out
	h.copyChanges(batch)
	return &h.out, nil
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
			if plan == nil || len(plan.Hidden) == 0 {
				h.copyImages(row, before, len(batch.Tables[c.Table].Definition.Columns))
			} else {
				h.hideImages(plan, row, before)
			}
		}
		c.Joined = joined
		h.out.Changes, joined = append(h.out.Changes, c), true
	}
}

func (h *hider) copyImages(row, before change.Row, columns int) {
	if before != (change.Row{}) {
		h.out.Cells.AppendCells(before, 0, columns)
	}
	h.out.Cells.AppendCells(row, 0, columns)
}

func (h *hider) hideImages(plan *treat.Plan, row, before change.Row) {
	sentBefore := h.out.Cells.Row(h.out.Cells.Len())
	if before != (change.Row{}) {
		h.hideImage(plan, change.RowChange{Row: before}, change.Row{})
	}
	h.hideImage(plan, change.RowChange{Row: row, Before: before}, sentBefore)
}

// hideImage appends one image. If it is an update's new one, sentBefore is what became of the old one.
func (h *hider) hideImage(plan *treat.Plan, image change.RowChange, sentBefore change.Row) {
	cells, columns := &h.out.Cells, plan.Read().Columns
	first, next := cells.Len(), 0
	for i := range plan.Hidden {
		hidden := &plan.Hidden[i]
		cells.AppendCells(image.Row, next, hidden.Index)
		next = hidden.Index + 1
		if hidden.Action == rules.Drop {
			continue
		}
		text, state := image.Row.At(hidden.Index)
		switch {
		case state != change.Present:
		case image.Before != (change.Row{}) && has(image.Before, hidden.Index, text): // which saves a hash
			sent, _ := sentBefore.At(cells.Len() - first)
			cells.Text = append(cells.Text, sent...)
		default:
			cells.Text = h.appendHidden(cells.Text, &hidden.Use, &columns[hidden.Index], text)
		}
		cells.Close(state)
	}
	cells.AppendCells(image.Row, next, len(columns))
}

func has(row change.Row, column int, text []byte) bool {
	own, state := row.At(column)
	return state == change.Present && bytes.Equal(own, text)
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
