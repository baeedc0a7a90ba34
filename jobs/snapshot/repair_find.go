package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/control"
	"binrelay/shared/database"
	"binrelay/shared/format"
	"binrelay/shared/repair"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

const (
	// mostFound bounds the bytes of the rows that are read for one watch. verify asks again for the rest.
	mostFound = 16 << 20
	// keysAtOnce is small, since the rows may be large.
	keysAtOnce = 50
)

// findings are MySQL's rows for the fixes of a watch, as messages would have them.
type findings struct {
	w     *watch
	lossy repair.Losses
	// named has the identities of the fixes. unread has those with a row that was not kept.
	named, unread map[uint64]bool
	// scanning says that add gets every row of the table.
	scanning bool
	rows     map[string]*foundRow
	bytes    int
	key      []byte
}

type foundRow struct {
	cells  []control.Cell
	copies int
}

func newFindings(w *watch, messages config.Messages) *findings {
	f := &findings{
		w: w, lossy: repair.LossesOf(format.NewReader(messages), w.Columns),
		named: map[uint64]bool{}, unread: map[uint64]bool{}, rows: map[string]*foundRow{},
	}
	for _, fix := range w.mend.Fixes {
		f.named[w.identity(fix.Key)] = true
	}
	return f
}

// source finds the rows by their keys. It reads the whole table if the messages do not have a key as MySQL has it.
func (f *findings) source(ctx context.Context, table *database.Table, definition *change.Definition) repair.Rows {
	w, columns, plan := f.w, len(definition.Columns), treat.PlanOf(definition)
	f.scanning = w.Unique == 0 || !slices.EqualFunc(w.Key[:w.Unique], table.Key(), func(i int, name string) bool {
		return strings.EqualFold(w.Columns[i].Name, name) && f.lossy[i] == nil && (plan == nil || plan.HidingOf(name).Action == rules.Filter)
	})
	if f.scanning {
		return repair.Scan(ctx, table, columns, &repair.Throttle{Rate: w.mend.Rate})
	}
	return func(visit func(change.Row) error) error {
		var cells change.Cells
		for fixes := range slices.Chunk(w.mend.Fixes, keysAtOnce) {
			var keys [][][]byte
			for _, fix := range fixes {
				keys = append(keys, w.uniqueParts(fix.Key))
			}
			cells.Truncate(0)
			rows, err := table.Find(keys, &cells)
			for i := 0; i < rows && err == nil; i++ {
				err = visit(cells.Row(i * columns))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (f *findings) add(row change.Row) error {
	f.key, _ = repair.AppendKey(f.key[:0], f.w.Key, len(f.w.Columns), f.lossy.ReadBack(row.At)) // SELECT gives every cell
	identity := f.w.identity(f.key)
	switch known := f.rows[string(f.key)]; {
	case f.scanning && !f.named[identity]:
	case known != nil && f.w.Unique == 0:
		known.copies++
	case known != nil:
	case f.bytes > mostFound:
		f.unread[identity] = true
	default:
		cells, size := repair.Clone(len(f.w.Columns), row.At)
		f.rows[string(f.key)], f.bytes = &foundRow{cells, 1}, f.bytes+size
	}
	return nil
}

// remedies compares MySQL's rows with the topic's. Deletes come first, since they may free a unique value.
func (f *findings) remedies() []*remedy {
	var all []*remedy
	byIdentity := map[uint64]*remedy{}
	remedyOf := func(key []byte) *remedy {
		identity := f.w.identity(key)
		if byIdentity[identity] == nil {
			byIdentity[identity] = &remedy{identity: identity, times: 1}
			all = append(all, byIdentity[identity])
		}
		return byIdentity[identity]
	}
	for _, fix := range f.w.mend.Fixes {
		row, r := cmp.Or(f.rows[string(fix.Key)], &foundRow{}), remedyOf(fix.Key)
		delete(f.rows, string(fix.Key))
		switch {
		case fix.Copies > 0 && len(fix.Stale) != len(f.w.Columns): // a malformed request
		case row.copies < fix.Copies:
			r.deletes = append(r.deletes, edit{change.Delete, [][]control.Cell{filled(fix.Stale, nil)}})
			r.times = fix.Copies - row.copies
		case row.copies > fix.Copies:
			r.writes = append(r.writes, edit{change.Insert, [][]control.Cell{row.cells}})
			r.times = row.copies - fix.Copies
		case row.copies > 0 && f.w.Unique > 0 && !f.isSame(fix.Stale, row.cells):
			r.writes = append(r.writes, edit{change.Update, [][]control.Cell{filled(fix.Stale, row.cells), row.cells}})
		}
	}
	// The rows that are left share a key with an extra row, as 'A' does with 'a'. A consumer may take its delete for theirs.
	for key, row := range f.rows {
		r := remedyOf([]byte(key))
		r.writes = append(r.writes, edit{change.Insert, [][]control.Cell{row.cells}})
	}
	all = slices.DeleteFunc(all, func(r *remedy) bool { return f.unread[r.identity] })
	slices.SortStableFunc(all, func(a, b *remedy) int { return cmp.Compare(len(b.deletes), len(a.deletes)) })
	return all
}

func (f *findings) isSame(stale, now []control.Cell) bool {
	readBack := f.lossy.ReadBack(func(i int) ([]byte, change.State) { return now[i].Text, now[i].State })
	for i, cell := range stale {
		if text, state := readBack(i); state != cell.State || !bytes.Equal(text, cell.Text) {
			return false
		}
	}
	return true
}

// filled gives a topic's row every cell, since not every format can leave one out.
// An unknown cell is that of the new row, or NULL if there is none.
func filled(stale, now []control.Cell) []control.Cell {
	for i, cell := range stale {
		switch {
		case cell.State != change.Absent:
		case now != nil:
			stale[i] = now[i]
		default:
			stale[i].State = change.Null
		}
	}
	return stale
}
