package verify

import (
	"slices"

	"binrelay/shared/change"
	"binrelay/shared/transform"
)

// sentDefinitions returns, by table, the definitions that the transforms give the messages.
func sentDefinitions(chain transform.Chain, tables []change.Table) (map[change.TableName]*change.Definition, error) {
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

// rowSource visits a table's rows. A row is valid only during its visit.
type rowSource func(visit func(change.Row) error) error

// transformed gives the table's rows as a snapshot would send them.
func transformed(chain transform.Chain, table change.Table, rows rowSource) rowSource {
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
