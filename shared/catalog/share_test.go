package catalog_test

import (
	"fmt"
	"maps"
	"reflect"
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
)

const shapes catalog.Section[[]string] = "table"

func shard(i int) change.TableName { return change.TableName{Database: "#d", Table: fmt.Sprint(i)} }

func TestSharingChangesNoValue(t *testing.T) {
	values := map[change.TableName]*[]string{shard(-1): {"alone"}}
	for i := range 40 {
		values[shard(i)] = &[]string{"id", fmt.Sprint(i % 2)}
	}
	entries := change.Entries{}
	shapes.PutAll(entries, values)
	var cache catalog.Cache[[]string]
	check := func(stored int) {
		t.Helper()
		entries.Apply(shapes.Share(entries))
		if again := shapes.Share(entries); len(entries) != stored || len(again) > 0 {
			t.Errorf("%d entries, want %d; sharing again changes %d", len(entries), stored, len(again))
		}
		all, allErr := shapes.All(entries)
		cached, err := cache.All(shapes, entries)
		if err != nil || allErr != nil || len(all) != len(values) || !reflect.DeepEqual(cached, values) || cached[shard(1)] != cached[shard(3)] {
			t.Fatalf("read %v and %v (%v, %v), want %v", all, cached, allErr, err, values)
		}
		for name, want := range values {
			if one, err := shapes.One(entries, name); err != nil || !reflect.DeepEqual(one, want) || !reflect.DeepEqual(all[name], *want) {
				t.Errorf("%s is %v and %v (%v), want %v", name, one, all[name], err, want)
			}
		}
	}
	check(41 + 2)

	// DDL on every other shard leaves their old definition unused.
	for i := 0; i < 40; i += 2 {
		values[shard(i)] = &[]string{"id", "altered", fmt.Sprint(i)}
		shapes.Put(entries, shard(i), values[shard(i)])
	}
	check(41 + 1)
}

// The sample is frozen: every later release must read it.
func TestStoredReferenceOpens(t *testing.T) {
	entries := change.Entries{
		"table/d/t":   []byte(`{"version":2,"value":{"same_as":"0f3a"}}`),
		"table/#0f3a": []byte(`{"version":1,"value":["id"]}`),
	}
	all, err := shapes.All(entries)
	if want := (map[change.TableName][]string{{Database: "d", Table: "t"}: {"id"}}); err != nil || !reflect.DeepEqual(all, want) {
		t.Errorf("read %v (%v), want %v", all, err, want)
	}
	maps.DeleteFunc(entries, func(key string, _ []byte) bool { return key == "table/#0f3a" })
	if _, err := shapes.All(entries); err == nil {
		t.Error("a reference to nothing is read")
	}
}
