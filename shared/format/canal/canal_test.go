package canal

import (
	"cmp"
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
)

const null, absent = "<null>", "<absent>"

func image(values ...string) change.Row {
	cells := &change.Cells{}
	for _, value := range values {
		state, special := map[string]change.State{null: change.Null, absent: change.Absent}[value]
		if !special {
			cells.Text = append(cells.Text, value...)
		}
		cells.Close(state)
	}
	return cells.Row(0)
}

// table has the columns a, b, c and so on, of which the first keyed are the key.
func table(t *testing.T, database string, keyed int, typed bool, columns ...change.Column) *Table {
	t.Helper()
	definition := &change.Definition{Columns: columns}
	for i := range columns {
		columns[i].Name, columns[i].Type = string(rune('a'+i)), cmp.Or(columns[i].Type, "varchar")
		if i < keyed {
			definition.PrimaryKey = append([]string{columns[i].Name}, definition.PrimaryKey...)
		}
	}
	prepared, err := NewTable(change.TableName{Database: database, Table: "orders"}, definition, definition.PrimaryKey, typed)
	if err != nil {
		t.Fatal(err)
	}
	return prepared
}

// The expected partitions were observed from Canal. An empty database hashes to 0, as with database.hash=false.
func TestPartitionsAreCanals(t *testing.T) {
	for _, c := range []struct {
		database string
		key      []string
		want     [3]int32
	}{
		{"shop", []string{"1"}, [3]int32{2, 1, 7}},
		{"", []string{"1"}, [3]int32{1, 0, 1}},
		{"shop", []string{"18446744073709551615"}, [3]int32{0, 2, 3}},
		{"shop", []string{"42", "abc"}, [3]int32{0, 0, 10}},
		{"shop", []string{"中😀"}, [3]int32{0, 0, 6}},
		{"", []string{"polygenelubricants"}, [3]int32{2, 2, 0}},
		{"shop", []string{null}, [3]int32{1, 6, 6}},
		{"shop", nil, [3]int32{1, 6, 6}},
	} {
		orders := table(t, c.database, len(c.key), false, make([]change.Column, len(c.key))...)
		row := &RowChange{Row: image(c.key...)}
		if got := [3]int32{orders.Partition(row, 3), orders.Partition(row, 7), orders.Partition(row, 16)}; got != c.want {
			t.Errorf("%q %q: partitions %v, want %v", c.database, c.key, got, c.want)
		}
	}
}

func TestHashUsesCanalsSpelling(t *testing.T) {
	for _, c := range []struct {
		column       change.Column
		ours, canals string
	}{
		{change.Column{Type: "decimal", Scale: 2}, "5.00", "5.0"},
		{change.Column{Type: "decimal", Scale: 2}, "100.10", "100.10"},
		{change.Column{Type: "decimal", Scale: 10}, "5.0000000000", "5.000000000"},
		{change.Column{Type: "decimal", Scale: 9}, "5.000000000", "5.000000000"},
		{change.Column{Type: "decimal"}, "500", "500"},
		{change.Column{Type: "binary"}, "a\xe9\x00\x00", "aé"},
		{change.Column{Type: "varbinary"}, "a\x00", "a\x00"},
	} {
		if hashOf(c.column)([]byte(c.ours)) != column.JavaHash([]byte(c.canals)) {
			t.Errorf("%s %q does not hash as %q", c.column.Type, c.ours, c.canals)
		}
	}
}

func wantParts(t *testing.T, message []byte, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(message), part) {
			t.Errorf("no %s in %s", part, message)
		}
	}
}

func TestSQLTypeFollowsTheLastRow(t *testing.T) {
	orders := table(t, "shop", 0, false, change.Column{Type: "int", Unsigned: true}, change.Column{Type: "bigint", Unsigned: true},
		change.Column{Type: "set"}, change.Column{Type: "json"}, change.Column{Type: "blob"})
	usual := RowChange{Row: image("2147483647", "9", "1", "{}", "\xff")}
	unusual := RowChange{Row: image("2147483648", "18446744073709551615", null, null, null)}
	stamp := &Stamp{Kind: change.Insert}
	wantParts(t, orders.AppendRows(nil, stamp, []RowChange{unusual, usual}), `"sqlType":{"a":4,"b":-5,"c":-7,"d":12,"e":2004}`, `"e":"ÿ"`, `"pkNames":null`)
	wantParts(t, orders.AppendRows(nil, stamp, []RowChange{usual, unusual}), `"sqlType":{"a":-5,"b":3,"c":2004,"d":1111,"e":2004}`)
}

func TestOldHoldsWhatChanged(t *testing.T) {
	orders := table(t, "shop", 2, false, make([]change.Column, 4)...)
	stamp := &Stamp{Kind: change.Update}
	toNull := RowChange{Before: image("1", "2", "", "x"), Row: image("1", "2", null, "x")}
	other := RowChange{Before: image("3", "4", "c", null), Row: image("3", "4", "c", "d")}
	partial := RowChange{Before: image("1", "2", absent, absent), Row: image(absent, absent, "new", absent)}
	wantParts(t, orders.AppendRows(nil, stamp, []RowChange{toNull}), `"old":[{"c":""}]`, `"pkNames":["a","b"]`)
	wantParts(t, orders.AppendRows(nil, stamp, []RowChange{toNull, other}), `"old":[{"c":"","d":"x"},{"c":"c","d":null}]`)
	wantParts(t, orders.AppendRows(nil, stamp, []RowChange{partial}), `"data":[{"a":"1","b":"2","c":"new"}]`, `"old":[{}]`)
	wantParts(t, orders.AppendKey(nil, &partial), `{"database":"shop","table":"orders","key":{"a":"1","b":"2"}}`)
	if orders.MovesKey(&partial) {
		t.Error("a key that a partial image leaves out counts as changed")
	}
}

func TestTypedValues(t *testing.T) {
	labels := []string{`a"`, "b", "c"}
	orders := table(t, "shop", 1, true, change.Column{Type: "int"}, change.Column{Type: "double"}, change.Column{Type: "year"},
		change.Column{Type: "enum", Labels: labels}, change.Column{Type: "enum", Labels: labels}, change.Column{Type: "set", Labels: labels})
	row := RowChange{Row: image("-1", "1.0E7", "0000", "1", "0", "5")}
	wantParts(t, orders.AppendRows(nil, &Stamp{Kind: change.Insert}, []RowChange{row}), `{"a":-1,"b":1.0E7,"c":0,"d":"a\"","e":"","f":"a\",c"}`)
	wantParts(t, orders.AppendKey(nil, &row), `"key":{"a":"-1"}`)
}
