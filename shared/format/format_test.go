package format

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/format/debezium"
	"binrelay/shared/format/maxwell"
)

var variants = map[string]config.Messages{
	"canal":    {},
	"typed":    {Values: config.TypedValues},
	"protobuf": {Format: config.CanalProtobuf},
	"maxwell":  {Format: config.Maxwell, Maxwell: maxwell.Options{DDL: true}},
	"plain":    {Format: config.Maxwell, Maxwell: maxwell.Options{PlainSnapshots: true}},
	"debezium": {Format: config.Debezium},
	"iso":      {Format: config.Debezium, Debezium: debezium.Options{Decimals: debezium.StringDecimals, Times: debezium.ISOTimes}},
	"connect":  {Format: config.Debezium, Debezium: debezium.Options{Decimals: debezium.DoubleDecimals, Times: debezium.ConnectTimes}},
}

func unhex(text string) string {
	raw, _ := hex.DecodeString(text)
	return string(raw)
}

const (
	wkbPoint = "0101000000000000000000f83f00000000000000c0"
	null     = "<null>"
)

// samples gives cells by column, and for those that a variant loses what it reads back.
var samples = []struct {
	column change.Column
	cells  []string
	lost   map[string]string
}{
	{change.Column{Type: "bigint", Unsigned: true}, []string{"0", "18446744073709551615"}, nil},
	{change.Column{Type: "year"}, []string{"0000", "2155"}, nil},
	{change.Column{Type: "bit", Length: 1}, []string{"0", "1"}, nil},
	{change.Column{Type: "bit", Length: 13}, []string{"0", "4097"}, nil},
	{change.Column{Type: "float"}, []string{"-0.0", "0.1", "1.0E-4", "3.40282E38"}, nil},
	{change.Column{Type: "decimal", Scale: 2}, []string{"0.00", "1.27", "1.28", "-1.28", "-1.29", "99.00"}, nil},
	{change.Column{Type: "decimal"}, []string{"-" + strings.Repeat("9", 65)}, map[string]string{"connect": "-1" + strings.Repeat("0", 65)}},
	{change.Column{Type: "decimal"}, []string{"9223372036854775808"}, map[string]string{"connect": "9223372036854776000"}},
	{change.Column{Type: "decimal", Scale: 8}, []string{"0.00000000", "-0.00000012"}, nil},
	{change.Column{Type: "varchar"}, []string{"", "null", "\"\\\x00\n界😀", strings.Repeat("x", 20000)}, nil},
	{change.Column{Type: "blob"}, []string{"", "\x00\xff\"", strings.Repeat("\x80", 100)}, nil},
	{change.Column{Type: "vector"}, []string{unhex("cdcccc3d000000c0")}, nil},
	{change.Column{Type: "json"}, []string{`{"a": [1, 2.0, "é"]}`, `"text"`, "18446744073709551615"}, nil},
	{change.Column{Type: "json"}, []string{"null"}, map[string]string{"maxwell": null, "plain": null}},
	{change.Column{Type: "enum", Labels: []string{"2", `1"`}}, []string{"1", "2"}, nil},
	{change.Column{Type: "enum", Labels: []string{"a"}}, []string{"0"}, map[string]string{"maxwell": null, "plain": null}},
	{change.Column{Type: "set", Labels: []string{"a", "b", "c"}}, []string{"0", "5"}, nil},
	{change.Column{Type: "date"}, []string{"0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"}, nil},
	{change.Column{Type: "date"}, []string{"0000-00-00", "2023-02-29"}, map[string]string{"debezium": null, "iso": null, "connect": null}},
	{change.Column{Type: "time", Scale: 1}, []string{"-838:59:59.0", "-00:00:00.1", "23:59:59.9"}, nil},
	{change.Column{Type: "datetime", Scale: 3}, []string{"1582-10-10 12:00:00.001", "9999-12-31 23:59:59.999"}, nil},
	{change.Column{Type: "datetime", Scale: 6}, []string{"1969-12-31 23:59:59.999999"}, map[string]string{"connect": "1969-12-31 23:59:59.999000"}},
	{change.Column{Type: "timestamp", Scale: 2}, []string{"2038-01-19 03:14:07.10"}, nil},
	{change.Column{Type: "geometry"}, []string{
		unhex("00000000" + wkbPoint), unhex("00000000010400000002000000" + wkbPoint + wkbPoint),
		unhex("00000000010700000002000000" + wkbPoint + "010700000000000000"), "no geometry",
	}, nil},
	{change.Column{Type: "point"}, []string{unhex("e6100000" + wkbPoint)}, map[string]string{"maxwell": unhex("00000000" + wkbPoint), "plain": unhex("00000000" + wkbPoint)}},
}

func image(values ...string) change.Row {
	cells := &change.Cells{}
	for _, value := range values {
		if value == null {
			cells.Close(change.Null)
		} else {
			cells.Text = append(cells.Text, value...)
			cells.Close(change.Present)
		}
	}
	return cells.Row(0)
}

func shown(text []byte, state change.State) string {
	return [...]string{string(text), null, "<absent>"}[state]
}

var name = change.TableName{Database: "d", Table: "表"}

func written(tb testing.TB, settings config.Messages, definition *change.Definition, stamp Stamp, row change.RowChange) *kgo.Record {
	tb.Helper()
	table, err := New(settings).NewTable(change.Table{Name: name, Definition: definition})
	if err != nil {
		tb.Fatal(err)
	}
	return &kgo.Record{
		Key: table.AppendKey(nil, &row), Value: table.AppendRows(nil, &stamp, []change.RowChange{row}),
		Headers: []kgo.RecordHeader{{Key: SeqHeader, Value: []byte("7")}},
	}
}

func withKey(c change.Column) *change.Definition {
	c.Name = "v"
	return &change.Definition{Columns: []change.Column{{Name: "id", Type: "int"}, c}, PrimaryKey: []string{"id"}}
}

func TestCellsReadBackOrAreKnownToBeLost(t *testing.T) {
	for variant, settings := range variants {
		reader := NewReader(settings)
		for _, sample := range samples {
			definition := withKey(sample.column)
			for _, cell := range sample.cells {
				want, lost := sample.lost[variant]
				if !lost {
					want = cell
				}
				if carry := reader.Lossy(definition.Columns[1]); carry == nil && lost || carry != nil && shown(carry([]byte(cell))) != want {
					t.Errorf("%s: Lossy does not foresee that %s %.40q becomes %.40q", variant, sample.column.Type, cell, want)
				}
				for _, row := range [][2]string{{cell, null}, {null, cell}, {cell, cell}} {
					record := written(t, settings, definition, Stamp{Kind: change.Update}, change.RowChange{Before: image("1", row[0]), Row: image("1", row[1])})
					m, err := reader.Read(record)
					if err != nil {
						t.Fatalf("%s: %v: %.300q", variant, err, record.Value)
					}
					rows, err := m.Images(definition)
					if err != nil {
						t.Fatalf("%s: %v: %.300q", variant, err, record.Value)
					}
					expected := map[string]string{cell: want, null: null}
					if before, after := shown(rows[0].Before.At(1)), shown(rows[0].At(1)); before != expected[row[0]] || after != expected[row[1]] {
						t.Errorf("%s: %s %.40q reads back as %.40q, %.40q", variant, sample.column.Type, row, before, after)
					}
				}
			}
		}
	}
}

func TestEnvelopesReadBack(t *testing.T) {
	definition := withKey(change.Column{Type: "varchar"})
	for variant, settings := range variants {
		for _, stamp := range []Stamp{{Kind: change.Insert}, {Kind: change.Insert, Snapshot: true}, {Kind: change.Delete}, {Kind: change.DropTable}} {
			stamp.Logged = 1700000000
			record, want := &kgo.Record{}, fmt.Sprintln(stamp.Kind, name, 7, stamp.Logged, stamp.Snapshot, "", []string{"id", "v"})
			f := New(settings)
			switch {
			case !stamp.Kind.IsDDL():
				record = written(t, settings, definition, stamp, change.RowChange{Row: image("1", "x")})
			case f.Tells(stamp.Kind):
				record.Value = f.AppendStatement(nil, &stamp, change.Statement{Subject: name, SQL: "DROP \"t\""})
				want = fmt.Sprintln(stamp.Kind, name, 0, stamp.Logged, false, "DROP \"t\"", []string{})
			default:
				continue
			}
			// Under other settings, as after a change of format.
			m, err := NewReader(config.Messages{}).Read(record)
			if err != nil {
				t.Fatalf("%s: %v: %q", variant, err, record.Value)
			}
			if got := fmt.Sprintln(m.Kind, m.Table, m.Seq, m.Time, m.Snapshot, m.SQL, m.Columns()); got != want {
				t.Errorf("%s: got %swant %s", variant, got, want)
			}
		}
	}
}

func TestStrangersAreRefusedUnquoted(t *testing.T) {
	for _, value := range []string{"", "secret", `{"secret"`, `{"secret":1}`, `{"type":"secret"}`, `{"type":"INSERT","data":["secret"]}`, `{"op":"secret"}`} {
		if _, err := NewReader(config.Messages{}).Read(&kgo.Record{Value: []byte(value)}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", value, err)
		}
	}
}

// A function is sent cells by a stranger, and a reader is given any bytes.
func FuzzNothingPanics(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.cells[0])
		for _, settings := range variants {
			f.Add(string(written(f, settings, withKey(sample.column), Stamp{Kind: change.Insert}, change.RowChange{Row: image("1", sample.cells[0])}).Value))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, settings := range variants {
			m, err := NewReader(settings).Read(&kgo.Record{Value: []byte(text)})
			for _, sample := range samples {
				definition := withKey(sample.column)
				written(t, settings, definition, Stamp{Kind: change.Insert}, change.RowChange{Row: image("1", text)})
				if err == nil {
					_, _ = m.Images(definition)
				}
			}
		}
	})
}
