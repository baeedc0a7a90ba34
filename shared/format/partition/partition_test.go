package partition

import (
	"strings"
	"testing"

	"binrelay/shared/change"
)

var (
	orders = change.TableName{Database: "shop", Table: "orders"}
	shape  = &change.Definition{PrimaryKey: []string{"id"}, Columns: []change.Column{
		{Name: "id", Type: "bigint", Unsigned: true}, {Name: "price", Type: "decimal", Scale: 8}, {Name: "code", Type: "binary", Length: 3},
		{Name: "state", Type: "enum", Labels: []string{"new", "paid"}}, {Name: "at", Type: "datetime", Scale: 3}, {Name: "note", Type: "varchar"},
	}}
)

func pinOf(hash, column string) change.Pin {
	pin := change.Pin{Hash: hash, Partitions: 9973, Key: []string{column}, KeyFrom: change.RuleKey}
	if column == "id" {
		pin.KeyFrom = change.PrimaryKey
	}
	return pin
}

func place(t *testing.T, pin change.Pin, value string) int32 {
	t.Helper()
	partition, err := Of(orders, pin, shape, []string{value})
	if err != nil {
		t.Fatal(err)
	}
	return partition
}

// Pins store these names, so none may ever place a row elsewhere.
func TestHashesAreFrozen(t *testing.T) {
	for hash, want := range map[string]int32{
		"canal%10000": 3529415 % 10000 % 9973, "canal-table%19999": 1008770331 % 19999 % 9973, "canal-key%10000": 49,
		"canal": 3529415 % 9973, "canal-key": 49, "canal-table": 1008770331 % 9973, "partition:12": 12,
		"maxwell:database": 3529462 % 9973, "maxwell:table": 1008770331 % 9973, "maxwell:primary_key": 49,
		"maxwell-murmur3:primary_key": 6986, "debezium": 5115, "debezium:string:iso": 5115,
	} {
		if got := place(t, pinOf(hash, "id"), "1"); got != want || Check(hash) != nil {
			t.Errorf("%s: partition %d, want %d; %v", hash, got, want, Check(hash))
		}
	}
}

func TestTypedValuesHashAsTheirPeersSpellThem(t *testing.T) {
	for _, c := range []struct{ hash, column, typed, spelled string }{
		{"canal", "price", "5", "5.0"},
		{"canal", "code", "0x61", "a"},
		{"canal", "state", "paid", "2"},
		{"canal", "at", "2024-01-02", "2024-01-02 00:00:00.000"},
		{"maxwell:table", "price", "5", "5.00000000"},
		{"maxwell:table", "price", "0", "0E-8"},
		{"maxwell:table", "price", "-0.00000012", "-1.2E-7"},
		{"maxwell:table", "state", "2", "paid"},
		{"maxwell:table", "note", "", "orders"},
	} {
		if place(t, pinOf(c.hash, c.column), c.typed) != place(t, pinOf(c.hash, "note"), c.spelled) {
			t.Errorf("%s: %s %q does not hash as %q", c.hash, c.column, c.typed, c.spelled)
		}
	}
}

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		hash  string
		count int32
		want  string
	}{
		{"canal", 6, "canal%6"}, {"canal", 8, "canal"}, {"canal", 3, "canal"}, {"debezium", 6, "debezium"},
		{"partition:5", 6, "partition:1"}, {"partition:3", 6, "partition:3"},
	} {
		if got := Wrap(c.hash, c.count, 4); got != c.want {
			t.Errorf("%s over %d, on 4 partitions: %s, want %s", c.hash, c.count, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, hash := range []string{"", "Canal", "canal%", "canal%0", "canal%06", "debezium%6", "partition:", "partition:-1", "partition:01", "maxwell", "maxwell:", "maxwell:column", "debezium:", "debezium:a:b"} {
		if Check(hash) == nil {
			t.Errorf("%q passes", hash)
		}
	}
	for want, c := range map[string]struct {
		hash   string
		values []string
	}{
		"a value for each": {"canal", nil}, "no value for the column": {"canal", []string{"x"}},
		"not among its": {"partition:9973", nil}, "other than its row": {"maxwell:random", nil},
	} {
		if _, err := Of(orders, pinOf(c.hash, "id"), shape, c.values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", c.hash, err, want)
		}
	}
}
