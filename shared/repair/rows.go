package repair

import (
	"context"
	"slices"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/transform"
	"binrelay/shared/wait"
)

const chunkRows, chunkBytes = 4000, 4 << 20

// Rows visits rows of a table. A row is valid only during its visit.
type Rows func(visit func(change.Row) error) error

// Scan gives all of a table's rows, which have so many columns, at the throttle's speed.
func Scan(ctx context.Context, table *database.Table, columns int, throttle *Throttle) Rows {
	return func(visit func(change.Row) error) (err error) {
		slowly := func(row change.Row) error {
			throttle.Pass(ctx)
			return visit(row)
		}
		if len(table.Key()) == 0 {
			return table.Each(slowly)
		}
		// Read in chunks, so that no long SELECT delays DDL or InnoDB's purge.
		var cells change.Cells
		for chunk, limit := (database.Chunk{}), 100; !chunk.End && err == nil; limit = min(2*chunk.Rows, chunkRows) {
			cells.Truncate(0)
			chunk, err = table.Chunk(chunk.Last, database.Limit{Rows: limit, Bytes: chunkBytes}, &cells)
			for i := 0; i < chunk.Rows && err == nil; i++ {
				err = slowly(cells.Row(i * columns))
			}
		}
		return err
	}
}

// Throttle limits how many rows or messages are read in a second. It is not safe for concurrent use.
type Throttle struct {
	// Rate is 0 for no limit.
	Rate int
	// due is when the rows so far may have been read.
	due time.Time
}

// Pass counts a row, and waits if the reader is ahead. It waits no more once ctx has ended.
func (t *Throttle) Pass(ctx context.Context) {
	const slack = 50 * time.Millisecond
	if t.Rate <= 0 {
		return
	}
	now := time.Now()
	if earliest := now.Add(-slack); t.due.Before(earliest) {
		t.due = earliest // a pause earns no burst
	}
	t.due = t.due.Add(time.Second / time.Duration(t.Rate))
	if ahead := t.due.Sub(now); ahead > slack {
		wait.For(ctx, ahead)
	}
}

// Transformed gives the table's rows as a snapshot would send them.
func Transformed(chain transform.Chain, table change.Table, rows Rows) Rows {
	if len(chain) == 0 {
		return rows
	}
	return func(visit func(change.Row) error) error {
		batch := &change.Batch{Catalog: change.Entries{}}
		flush := func() error {
			defer batch.Reset()
			batch.Tables = append(batch.Tables, table)
			out, err := chain.Apply(batch)
			for i := 0; err == nil && i < len(out.Changes); i++ {
				row, _ := out.Images(out.Changes[i])
				err = visit(row)
			}
			return err
		}
		err := rows(func(row change.Row) error {
			batch.Changes = append(batch.Changes, change.Change{Kind: change.Insert, Snapshot: true, Index: int32(batch.Cells.Len())})
			for column := range table.Definition.Columns {
				text, state := row.At(column)
				batch.Cells.Text = append(batch.Cells.Text, text...)
				batch.Cells.Close(state)
			}
			if len(batch.Changes) < chunkRows && len(batch.Cells.Text) < chunkBytes {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return flush()
	}
}

// SentDefinitions returns, by table, the definitions that the transforms give the messages.
func SentDefinitions(chain transform.Chain, tables []change.Table) (map[change.TableName]*change.Definition, error) {
	defined := slices.DeleteFunc(slices.Clone(tables), func(t change.Table) bool { return t.Definition == nil })
	out, err := chain.Apply(&change.Batch{Tables: defined, Catalog: change.Entries{}})
	if err != nil {
		return nil, err
	}
	sent := map[change.TableName]*change.Definition{}
	for _, t := range out.Tables {
		sent[t.Name] = t.Definition
	}
	return sent, nil
}
