package formats

import (
	"regexp"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestAnOldTruncateDoesNotEmptyATargetFromADump(t *testing.T) {
	f := withFormat(t, withSchemas, "http://127.0.0.1:1")
	f.Configure("apply: {accept_lost_messages: true}")
	f.Begin()
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "TRUNCATE t", "INSERT INTO t VALUES (1)")
	f.RelayAll()
	admin := f.Kafka.Admin(t)
	ends, err := admin.ListEndOffsets(t.Context(), f.Topic("DB.t"))
	assert.NoError(t, err)
	_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	assert.NoError(t, err)
	f.Exec("CREATE DATABASE DB_copy", "CREATE TABLE DB_copy.t LIKE t", "INSERT INTO DB_copy.t SELECT * FROM t")

	said := f.Run("apply --once", 1, "may be newer than it")
	wantCopied(f, "t")
	f.Configure("apply: {skip_ddl: [" + regexp.MustCompile(`add (\d+) to apply.skip_ddl`).FindStringSubmatch(said.Stdout + said.Stderr)[1] + "]}")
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
