package change_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"binrelay/shared/change"
)

// rowsOf makes one event of NULL rows in a table with the column.
func rowsOf(column change.Column, gtids string, count int) *change.Batch {
	batch := &change.Batch{Mark: sampleMark, Tables: sampleTables()[:1]}
	batch.Tables[0].Definition = &change.Definition{Columns: []change.Column{column}}
	for i := range count {
		batch.Changes = append(batch.Changes, change.Change{Kind: change.Insert, Joined: i > 0, Index: int32(i), GTIDs: gtids})
		batch.Cells.Close(change.Null)
	}
	return batch
}

func TestABatchThatExpandsTooFarIsRefused(t *testing.T) {
	long, plain := strings.Repeat("x", 200_000), change.Column{Name: "v", Type: "int", FullType: "int"}
	longFile := rowsOf(plain, "", 10_000)
	longFile.Events = []change.Event{{File: long}}
	for i := range longFile.Changes {
		longFile.Changes[i].Event = 1
	}
	for name, batch := range map[string]*change.Batch{
		"a long name":      rowsOf(change.Column{Name: long}, "", 10_000),
		"a long label":     rowsOf(change.Column{Name: "v", Type: "enum", Labels: []string{long}}, "", 10_000),
		"a long GTID set":  rowsOf(plain, long, 10_000),
		"a long file name": longFile,
		"countless rows":   rowsOf(plain, "", 1_400_000),
	} {
		if _, err := change.ParseBatch(wireOf(t, batch, roomy)); !errors.Is(err, change.ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}

	back := sampleBatch()
	back.Changes = []change.Change{{Kind: change.AlterTable}, {Kind: change.AlterTable, Index: 1}, {Kind: change.AlterTable}}
	if _, err := change.ParseBatch(wireOf(t, back, roomy)); err == nil || !strings.Contains(err.Error(), "statement 0 is out of order") {
		t.Errorf("a statement that comes again: %v", err)
	}
}

func TestDenseJSONIsRefusedBeforeItIsDecoded(t *testing.T) {
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }
	table := func(columns string) string {
		return `{"name":{"database":"d"},"definition":{"columns":` + columns + `}}`
	}
	for name, text := range map[string]string{
		"tables":            `{"tables":` + list("{}", 400_000) + "}",
		"null tables":       `{"tables":` + list("null", 600_000) + "}",
		"pins":              `{"pins":` + list("{}", 400_000) + "}",
		"columns":           `{"tables":[` + table(list("null", 70_000)) + "]}",
		"columns of tables": `{"tables":` + list(table(list("{}", 1000)), 400) + "}",
		"null columns":      `{"tables":` + list(table(list("null", 1000)), 400) + "}",
		"labels":            `{"tables":` + list(table(`[{"labels":`+list(`""`, 60_000)+"}]"), 50) + "}",
	} {
		if _, err := change.ParseOrder([]byte(text)); !errors.Is(err, change.ErrTooLarge) {
			t.Errorf("%s: %.200v", name, err)
		}
	}
}

func TestTheLargestCallsOfARelayPass(t *testing.T) {
	// Packed rows count a quarter, and a batch ends 4 MiB after the highest functions.batch.
	packed := rowsOf(change.Column{Name: "v", Type: "int", FullType: "int"}, "", 1)
	packed = rowsOf(packed.Tables[0].Definition.Columns[0], "", (68<<20)/(packed.Size()/4))

	drop := &change.Batch{Mark: sampleMark, Statements: []change.Statement{{SQL: "DROP DATABASE d /*" + strings.Repeat(",{", 100_000) + `\"*/`}}}
	for i := range 100_000 {
		drop.Tables = append(drop.Tables, change.Table{Name: change.TableName{Database: "d", Table: fmt.Sprint(i)}, Gone: true})
		drop.Changes = append(drop.Changes, change.Change{Kind: change.DropDatabase, Table: int32(i)})
	}
	for _, batch := range []*change.Batch{packed, drop} {
		if _, err := change.ParseBatch(wireOf(t, batch, roomy)); err != nil {
			t.Error(err)
		}
	}

	narrow := &change.Definition{Columns: slices.Repeat([]change.Column{{Name: "a", Type: "int", FullType: "int"}}, 16)}
	order := change.Order{Tables: slices.Repeat([]change.Table{{Name: sampleName, Definition: narrow}}, 20_000)}
	labels := &change.Definition{Columns: []change.Column{{Name: "e", Type: "enum", Labels: slices.Repeat([]string{"a"}, 65_535)}}}
	order.Tables = append(order.Tables, change.Table{Name: sampleName, Definition: labels})
	text, err := json.Marshal(order)
	if err == nil {
		_, err = change.ParseOrder(text)
	}
	if err != nil {
		t.Error(err)
	}
}
