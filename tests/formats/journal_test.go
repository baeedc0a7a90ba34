package formats

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"binrelay/shared/catalog"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestOldDDLDoesNotChangeATargetFromADump(t *testing.T) {
	f := withFormat(t, withSchemas, "http://127.0.0.1:1")
	f.Configure("apply: {accept_lost_messages: true}")
	f.Begin()
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v int)", "TRUNCATE t", "ALTER TABLE t DROP v", "ALTER TABLE t ADD v int", "INSERT INTO t VALUES (1, 1)")
	f.RelayAll()
	admin := f.Kafka.Admin(t)
	ends, err := admin.ListEndOffsets(t.Context(), f.Topic("DB.t"))
	assert.NoError(t, err)
	_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	assert.NoError(t, err)
	f.Exec("CREATE DATABASE DB_copy", "CREATE TABLE DB_copy.t LIKE t", "INSERT INTO DB_copy.t SELECT * FROM t")

	var skipped []string
	for _, statement := range []string{"TRUNCATE", "DROP v"} {
		said := f.Run("apply --once", 1, statement, "may be newer than it")
		wantCopied(f, "t")
		skipped = append(skipped, regexp.MustCompile(`add (\d+) to apply.skip_ddl`).FindStringSubmatch(said.Stdout + said.Stderr)[1])
		f.Configure("apply: {skip_ddl: [" + strings.Join(skipped, ", ") + "]}")
	}
	f.Run("apply --once", 0)
	wantCopied(f, "t")
}

func TestVerifyKnowsATruncateUnderAFormerName(t *testing.T) {
	f := withFormat(t, withSchemas, "http://127.0.0.1:1")
	f.Begin()
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)", "TRUNCATE t", "INSERT INTO t VALUES (2)")
	f.RelayAll()
	f.Configure("apply: {former_names: [" + f.Name + "]}")
	f.Name = rig.Unique("p")
	f.Configure("name: " + f.Name)
	t.Cleanup(func() { f.Kafka.DeleteTopics(t, "_binrelay."+f.Name+".") })
	relay := f.Start()
	f.Exec("INSERT INTO t VALUES (3)")
	f.CatchUp(relay)
	f.Run("verify DB.t", 0)
}

func TestATargetThatFellBehindTheJournalStops(t *testing.T) {
	rig.Thorough(t)
	f := withFormat(t, withSchemas, "http://127.0.0.1:1")
	f.Begin()
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	f.RelayAll()
	f.Run("apply --once", 0)
	f.Exec("TRUNCATE t")
	for i := range catalog.JournalLength {
		f.Exec(fmt.Sprintf("ALTER TABLE t COMMENT '%d'", i))
	}
	f.RelayAll()
	f.Run("apply --once", 1, "is no longer known")
}
