package hide_test

import (
	"fmt"
	"log/slog"
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
	"binrelay/shared/transform"
	"binrelay/shared/transform/internal/hide"
	"binrelay/shared/transform/treat"
	"binrelay/tests/assert"
)

var tableA, tableB = change.TableName{Database: "d", Table: "a"}, change.TableName{Database: "d", Table: "b"}

func under(t *testing.T, name change.TableName, entry rules.Transform) change.Table {
	t.Helper()
	read, _, err := treat.Subject{Name: name, Entries: []rules.Entry{{Transform: entry}}}.Project(
		&change.Definition{Columns: []change.Column{{Name: "id", Type: "int"}, {Name: "user", Type: "int"}}, PrimaryKey: []string{"id"}})
	assert.NoError(t, err)
	return change.Table{Name: name, Definition: read}
}

// term runs one batch under a new leader, and commits its entries.
func term(t *testing.T, stored change.Entries, key config.Secret, tables ...change.Table) error {
	t.Helper()
	pipeline := config.Pipeline{Transforms: make(rules.Transforms, 1), Hashing: config.Hashing{Key: key}}
	hider, err := hide.New(transform.Setup{Pipeline: pipeline, Stored: stored, Log: slog.New(slog.DiscardHandler)})
	assert.NoError(t, err)
	out, err := hider.Apply(&change.Batch{Tables: tables, Catalog: change.Entries{}})
	if err == nil {
		stored.Apply(out.Catalog)
	}
	return err
}

func TestARenameDoesNotHideAChangedKey(t *testing.T) {
	stored, entry := change.Entries{}, rules.Transform{Hash: []string{"id"}}
	assert.NoError(t, term(t, stored, "one", under(t, tableA, entry), change.Table{Name: tableB, Renamed: change.Renamed{From: tableA}}))
	catalog.Pins.Put(stored, tableB, &change.Pin{Topic: "t"})
	assert.Contains(t, fmt.Sprint(term(t, stored, "two", under(t, tableB, entry))), "hashing.key has changed")
	assert.NoError(t, term(t, stored, "one", under(t, tableB, entry)))
}

func TestARenameIntoAFilterIsABreak(t *testing.T) {
	stored, entry := change.Entries{}, rules.Transform{}
	assert.NoError(t, entry.Where.UnmarshalText([]byte("id > 1")))
	assert.NoError(t, term(t, stored, "", under(t, tableA, rules.Transform{}), change.Table{Name: tableB, Renamed: change.Renamed{From: tableA}}, under(t, tableB, entry)))
	breaks, err := catalog.Breaks.All(stored)
	assert.NoError(t, err)
	assert.Equal(t, len(breaks), 1)
}

func TestABranchsKeyCountsAndTheRemedyNamesWhoSharesItsTopic(t *testing.T) {
	stored, entry, branch := change.Entries{}, rules.Transform{Hash: []string{"user"}}, tableA
	branch.Branch = "eu"
	assert.NoError(t, term(t, stored, "one", under(t, tableA, entry)))
	catalog.Pins.Put(stored, tableA, &change.Pin{Topic: "t", Key: []string{"id"}, KeyFrom: change.PrimaryKey})
	catalog.Pins.Put(stored, branch, &change.Pin{Topic: "t", Key: []string{"user"}, KeyFrom: change.RuleKey})
	catalog.Pins.Put(stored, tableB, &change.Pin{Topic: "t"})
	assert.Contains(t, fmt.Sprint(term(t, stored, "two", under(t, tableA, entry))), "and move to other partitions", "(d.a, d.b)")
}
