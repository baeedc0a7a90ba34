package stored_test

import (
	"testing"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/tests/assert"
)

func TestAJournalThatHasForgottenItsFirstStatement(t *testing.T) {
	entries := change.Entries{"statement/1/": []byte(`{"version":1,"value":{"number":1,"seq":7,"kind":4,"subject":{"database":"shop","table":"a"},"sql":"CREATE"}}`)}
	journal, err := catalog.JournalOf(entries)
	assert.NoError(t, err)
	last := journal.Last()
	assert.Equal(t, last, catalog.Statement{Number: 1, Seq: 7, Kind: change.CreateTable, Subject: change.TableName{Database: "shop", Table: "a"}, SQL: "CREATE"})
	for range catalog.JournalLength {
		last = last.Then(entries, last.Seq+2, change.TruncateTable, change.Statement{})
	}
	journal, err = catalog.JournalOf(entries)
	assert.NoError(t, err)
	assert.Equal(t, len(journal), catalog.JournalLength)
	assert.Equal(t, journal.Forgotten(), 7)
}
