package copies_test

import (
	"strings"
	"testing"

	"binrelay/tests/assert"
)

// In each of these tables a repair would make the topic equal, and leave a consumer with too many rows or too few.
func TestARepairLeavesAloneTheRowsThatItCannotCount(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, quickRepairs)
	s.Configure(`topics: {rules: [{tables: 'DB\.compacted', settings: {cleanup.policy: compact}}]}`)
	s.Configure(`messages: {format: maxwell}`)
	s.Exec("CREATE TABLE older (n int)", "INSERT INTO older VALUES (1)")
	s.start().Exec("CREATE TABLE compacted (n int)", "CREATE TABLE unkeyed (n int NOT NULL, UNIQUE KEY u (n))",
		"INSERT INTO unkeyed VALUES (1)", "INSERT INTO older VALUES (2)")
	s.CatchUp(s.Relay)
	s.Run("snapshot DB.unkeyed", 0)
	s.Exec("ALTER TABLE unkeyed DROP INDEX u")
	s.unlogged("INSERT INTO compacted VALUES (1)", "DELETE FROM older WHERE n = 2")
	s.CatchUp(s.Relay)
	before := len(s.Records())

	reports := s.verify(3, "--repair")
	assert.Contains(t, strings.Join(reports["older"].Notes, "\n"), "consumers may have the missing rows already")
	assert.Contains(t, strings.Join(reports["compacted"].Notes, "\n"), "its topic is compacted")
	assert.Contains(t, strings.Join(reports["unkeyed"].Notes, "\n"), "a key that the table no longer has")
	assert.Equal(t, reports["older"].Summary(), "1 missing, 0 extra, 0 different (1 row in MySQL), after a repair: 0 inserted, 0 updated, 1 deleted")
	assert.Equal(t, len(s.Records()), before+1)
}
