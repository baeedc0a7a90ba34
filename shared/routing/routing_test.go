package routing_test

import (
	"log/slog"
	"slices"
	"strconv"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/routing"
	"binrelay/shared/rules"
	"binrelay/tests/assert"
)

const rows = 1000

func router(tb testing.TB, topic string) *routing.Router {
	tb.Helper()
	rule := rules.Rule{Tables: make(rules.Patterns, 1), Topic: topic}
	assert.NoError(tb, rule.Tables[0].UnmarshalText([]byte(".*")))
	return routing.New(rules.Topics{Max: 100, Rules: []rules.Rule{rule}}, slog.New(slog.DiscardHandler))
}

// inserts has a table with the columns id and region, and ten regions.
func inserts() *change.Batch {
	definition := &change.Definition{Columns: []change.Column{{Name: "id", Type: "int"}, {Name: "region", Type: "int"}}}
	batch := &change.Batch{Catalog: change.Entries{}, Tables: []change.Table{{Name: change.TableName{Database: "d", Table: "t"}, Definition: definition}}}
	for i := range rows {
		batch.Changes = append(batch.Changes, change.Change{Kind: change.Insert, Index: int32(batch.Cells.Len())})
		for _, value := range []int{i, i % 10} {
			batch.Cells.Text = strconv.AppendInt(batch.Cells.Text, int64(value), 10)
			batch.Cells.Close(change.Present)
		}
	}
	return batch
}

func TestLeavesABatchAloneUnlessARuleRoutes(t *testing.T) {
	r, batch, pins := router(t, "plain"), inserts(), change.Pins{}
	assert.Equal(t, testing.AllocsPerRun(10, func() { assert.NoError(t, r.Split(batch, pins)) }), 0)
	assert.Equal(t, batch, inserts())
}

func TestARowThatMovesIsCompletedFromItsOldImage(t *testing.T) {
	batch := inserts()
	// The last insert's row becomes an old image, and the new image has only the region.
	update := batch.Changes[rows-1]
	update.Kind, update.Commit = change.Update, true
	batch.Changes = []change.Change{update}
	batch.Cells.Close(change.Absent)
	batch.Cells.Text = append(batch.Cells.Text, '3')
	batch.Cells.Close(change.Present)
	assert.NoError(t, router(t, "{row.region}").Split(batch, change.Pins{}))

	assert.Equal(t, len(batch.Changes), 2)
	for i, want := range []struct {
		kind   change.Kind
		branch string
	}{{change.Delete, "9"}, {change.Insert, "3"}} {
		c := batch.Changes[i]
		row, _ := batch.Images(c)
		id, _ := row.At(0)
		region, _ := row.At(1)
		assert.Lines(t, []string{batch.Tables[c.Table].Name.Branch, string(id), string(region)}, want.branch, "999", want.branch)
		assert.Equal(t, c.Kind, want.kind)
		assert.Equal(t, c.Commit, want.kind == change.Insert)
	}
}

func TestAClaimedBranchGetsOnlyTheStatementsAfterItsFirstRow(t *testing.T) {
	for _, claimed := range []bool{false, true} {
		batch, pins := inserts(), change.Pins{}
		if claimed {
			pins[batch.Tables[0].Name.On("0")] = change.Pin{Topic: "0", Claimed: true}
		}
		alter := change.Change{Kind: change.AlterTable}
		batch.Statements, batch.Changes = []change.Statement{{}}, []change.Change{alter, batch.Changes[0], alter}
		assert.NoError(t, router(t, "{row.region}").Split(batch, pins))
		var branches []string
		for _, c := range batch.Changes {
			branches = append(branches, batch.Tables[c.Table].Name.Branch)
		}
		assert.Lines(t, branches, "", "0", "", "0")
	}
}

func BenchmarkSplit(b *testing.B) {
	for _, topic := range []string{"plain", "{row.region}"} {
		b.Run(topic, func(b *testing.B) {
			r, batch, pins := router(b, topic), inserts(), change.Pins{}
			changes := slices.Clone(batch.Changes)
			for b.Loop() {
				batch.Tables = batch.Tables[:1]
				if batch.Changes[0].Table != 0 {
					copy(batch.Changes, changes)
				}
				assert.NoError(b, r.Split(batch, pins))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
