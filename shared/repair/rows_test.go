package repair

import (
	"slices"
	"strconv"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/transform"
)

// evenIDs keeps the rows whose first column is even, and only that column.
type evenIDs struct{}

func (evenIDs) Apply(in *change.Batch) (*change.Batch, error) {
	table := in.Tables[0]
	table.Definition = &change.Definition{Columns: table.Definition.Columns[:1]}
	out := &change.Batch{Tables: []change.Table{table}}
	for _, c := range in.Changes {
		row, _ := in.Images(c)
		text, state := row.At(0)
		if id, _ := strconv.Atoi(string(text)); id%2 == 0 {
			c.Index = int32(out.Cells.Len())
			out.Changes, out.Cells.Text = append(out.Changes, c), append(out.Cells.Text, text...)
			out.Cells.Close(state)
		}
	}
	return out, nil
}

func TestScannedRowsPassThroughTheTransforms(t *testing.T) {
	const count = 2*chunkRows + 10
	table := change.Table{Name: change.TableName{Database: "shop", Table: "orders"}, Definition: &change.Definition{Columns: []change.Column{{Name: "id"}, {Name: "note"}}}}
	chain := transform.Chain{evenIDs{}}
	sent, err := SentDefinitions(chain, []change.Table{{}, table})
	if err != nil || len(sent) != 1 || len(sent[table.Name].Columns) != 1 {
		t.Fatalf("the sent definitions are %v: %v", sent, err)
	}
	var got, want []string
	rows := func(visit func(change.Row) error) (err error) {
		for id := 0; id < count && err == nil; id++ {
			cells := change.Cells{Text: strconv.AppendInt(nil, int64(id), 10)}
			cells.Close(change.Present)
			cells.Close(change.Null)
			err = visit(cells.Row(0))
		}
		return err
	}
	for id := 0; id < count; id += 2 {
		want = append(want, strconv.Itoa(id))
	}
	err = Transformed(chain, table, rows)(func(row change.Row) error {
		id, _ := row.At(0)
		got = append(got, string(id))
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d rows, want the %d even ones: %v", len(got), len(want), err)
	}
}
