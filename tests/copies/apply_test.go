package copies_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

var skipRemedy = regexp.MustCompile(`add (\d+) to apply.skip_ddl`)

func TestApplyFollowsDDLInOrderOrStopsAtIt(t *testing.T) {
	t.Parallel()
	onEachVersion(t, "", func(s *copied) {
		s.withTarget("").start()
		s.Exec("CREATE TABLE parent (id int PRIMARY KEY)", `CREATE TABLE t (id int NOT NULL, a varchar(9) DEFAULT 'x' COMMENT 'it''s', b int, parent int,
			PRIMARY KEY (id), KEY by_b (b), CONSTRAINT up FOREIGN KEY (parent) REFERENCES parent (id)) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4`)
		s.fill("t", 1, 30, "#, 'gone', #, NULL")
		s.Exec("TRUNCATE t")
		s.fill("t", 10, 40, "#, 'a#', #, NULL")
		s.Exec("ALTER TABLE t ADD c decimal(5,2) NOT NULL DEFAULT -1.5 AFTER id, ADD (d bit(3) DEFAULT b'101', e enum('p','q') DEFAULT 'q')",
			"UPDATE t SET c = id WHERE id % 2", "ALTER TABLE t DROP FOREIGN KEY up", "ALTER TABLE t DROP a, CHANGE b a bigint, DROP INDEX by_b, ALGORITHM=COPY",
			"CREATE UNIQUE INDEX by_a ON t (a)", "UPDATE t SET a = a + 1 ORDER BY a DESC", "CREATE TABLE next LIKE t", "INSERT INTO next SELECT * FROM t WHERE id < 20",
			"RENAME TABLE t TO previous, next TO t", "DELETE FROM previous WHERE id < 20", "DROP TABLE parent", "CREATE TABLE picked AS SELECT id FROM t")
		s.apply(0)
		s.wantEqual("t", "previous", "picked")
		s.wantInTarget("SHOW TABLES", "picked", "previous", "t")

		var skipped []string
		for _, step := range []struct{ source, byHand, reason string }{
			{"ALTER TABLE t ADD twice bigint AS (a * 2) STORED", "ALTER TABLE t ADD twice bigint AS (a * 2) STORED", "is generated"},
			{"ALTER TABLE t ADD born datetime DEFAULT CURRENT_TIMESTAMP", "ALTER TABLE t ADD born datetime", "source's session or clock"},
			{"RENAME TABLE picked TO spare, previous TO picked, spare TO previous", "RENAME TABLE picked TO spare, previous TO picked, spare TO previous", "still to do"},
		} {
			if step.reason == "is generated" && s.MySQL.Version == rig.MariaDB118 {
				continue // which logs no generated column of an update
			}
			s.Exec(step.source, "UPDATE t SET a = a + 100")
			log := s.apply(1)
			s.WantText(log, step.source, step.reason)
			s.target.Exec(step.byHand)
			skipped = append(skipped, skipRemedy.FindStringSubmatch(log)[1])
			s.Configure("apply: {skip_ddl: [" + strings.Join(skipped, ", ") + "]}")
		}
		s.apply(0)
		s.wantEqual("t", "previous", "picked")

		s.Configure("apply: {ddl: stop}")
		s.Exec("TRUNCATE t")
		s.WantText(s.apply(1), "TRUNCATE t", "apply.ddl is stop")
		s.wantInTarget("SELECT COUNT(*) FROM t", "10")
	})
}

func TestAnAlterIsNotRepeatedAfterACrash(t *testing.T) {
	// Not parallel: it locks the offsets on the shared target.
	s := onFirstVersion(t, "").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, a int, b int)", "INSERT INTO t VALUES (1, 2, 3)")
	s.apply(0)
	s.Exec("ALTER TABLE t CHANGE a b int, CHANGE b a int")
	s.CatchUp(s.Relay)
	// While the offsets are locked, the applier can run the ALTER but cannot record it.
	blocker := s.session(s.targetServer())
	blocker.Exec("BEGIN")
	blocker.Query("SELECT * FROM binrelay.applied_offsets WHERE pipeline = '" + s.Name + "' FOR UPDATE")
	applier := s.Launch("apply")
	rig.WaitFor(t, "the ALTER", func() bool { return strings.Contains(applier.Log(), "followed DDL") })
	applier.Kill()
	blocker.Exec("ROLLBACK")
	s.apply(0)
	s.wantInTarget("SELECT a, b FROM t", "3 2")
}

func TestNamesAndValuesStayText(t *testing.T) {
	t.Parallel()
	onEachVersion(t, "", func(s *copied) {
		const table, column = "`t``; DROP TABLE bystander; -- {table}`", "`c?``) VALUES (1); /* '`"
		const text = `'x''); DROP TABLE bystander; -- \\'`
		s.withTarget("").start().target.Exec("CREATE TABLE bystander (id int)")
		s.Exec(fmt.Sprintf("CREATE TABLE %s (%s varchar(60) PRIMARY KEY, `select` enum(%[3]s, '?') DEFAULT %[3]s) COMMENT %[3]s", table, column, text))
		for _, value := range []string{text, `'\\'`, `'?'`, `''' OR 1=1 -- '`, `'\0\Z'`, `'%'`} {
			s.Exec(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, column, value))
		}
		s.Exec(fmt.Sprintf("ALTER TABLE %s ADD `new``, DROP ``select` varchar(60) DEFAULT %s", table, text),
			fmt.Sprintf(`DELETE FROM %s WHERE %s IN (''' OR 1=1 -- ', '%%')`, table, column))
		s.apply(0)
		s.wantEqual(table)
		s.wantInTarget("SELECT COUNT(*) FROM bystander", "0")
		s.verify(0)
	})
}

func TestTablesAndColumnsAreMapped(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "")
	s.withTarget(`apply: {tables: [{from: 'DB\.shard\d', to: copy_DB.merged, rename_columns: {n: amount}, drop_columns: [secret]}]}`)
	for _, table := range []string{"shard1", "shard2", "unmapped"} {
		s.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY, n int, secret text, e enum('a','b'))")
	}
	s.start().Exec("INSERT INTO shard1 VALUES (1, 10, 's', 'a')", "INSERT INTO unmapped VALUES (9, 9, '', 'a')", "INSERT INTO shard2 VALUES (2, 123456, 's', 'b')")
	for _, step := range []struct{ reason, repair string }{
		{"no such table", "CREATE TABLE merged (id int, e enum('b','a'), own int DEFAULT 7) ENGINE=MyISAM"},
		{"has no transactions", "ALTER TABLE merged ENGINE=InnoDB"},
		{`no column "amount"`, "ALTER TABLE merged ADD amount varchar(2) UNIQUE"},
		{"source's labels", "ALTER TABLE merged MODIFY e enum('a','b','c')"},
		{"no primary key", "ALTER TABLE merged ADD PRIMARY KEY (id)"},
		{"the target answered 1406", "ALTER TABLE merged MODIFY amount int"},
	} {
		s.WantText(s.apply(1), step.reason)
		s.target.Exec(step.repair)
	}
	s.apply(0)
	s.target.Exec("UPDATE merged SET own = 8")
	s.Exec("ALTER TABLE shard1 ADD f int", "ALTER TABLE shard2 ADD f int", "UPDATE shard2 SET f = 5", "INSERT INTO shard1 VALUES (3, 123456, '', 'a', 0)")
	if log := s.apply(1); !strings.Contains(log, "apply.conflicts") || strings.Contains(log, "123456") {
		t.Errorf("a unique value that is taken gives:\n%s", log)
	}
	s.target.Exec("ALTER TABLE merged DROP INDEX amount")
	s.Exec("TRUNCATE shard1")
	s.WantText(s.apply(1), "other tables share its target")
	s.wantInTarget("SELECT id, amount, e, own, f FROM merged ORDER BY id", "1 10 a 8 NULL", "2 123456 b 8 5", "3 123456 a 7 0")
	s.wantInTarget("SHOW TABLES", "merged")
}

func TestApplyRefusesTheSourcesOwnTables(t *testing.T) {
	t.Parallel()
	onEachVersion(t, "", func(s *copied) {
		s.start().Exec("CREATE TABLE t (n int)", "INSERT INTO t VALUES (1)")
		s.Configure(fmt.Sprintf("apply: {address: %q}", strings.Replace(s.MySQL.Addr, "127.0.0.1", "localhost", 1)))
		s.WantText(s.apply(1), "source's own captured tables")
		s.Configure(fmt.Sprintf(`apply: {tables: [{from: '%s\.t', to: mysql.t}]}`, s.DB))
		s.WantText(s.apply(1), "own state")

		s.Configure(fmt.Sprintf(`apply: {tables: [{from: '%s\.t', to: 'beside_{database}.t'}]}`, s.DB))
		s.apply(0)
		s.target = s.SQL
		s.wantInTarget("SELECT * FROM t UNION ALL SELECT * FROM beside_"+s.DB+".t", "1", "1")
	})
}

// A table without a key shows every row that is lost or repeated.
func TestAppliersThatAreKilledLoseAndRepeatNothing(t *testing.T) {
	// Not parallel: it kills the shared target.
	s := onFirstVersion(t, "").withTarget("apply: {batch_rows: 20}").start()
	s.Exec("CREATE TABLE bag (n int)", "CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE)")
	s.apply(0)
	stop := s.churn(30, "INSERT INTO bag VALUES (#), (@), (#)", "DELETE FROM bag WHERE n = # LIMIT 1", "REPLACE INTO t VALUES (#, @)",
		"UPDATE IGNORE t SET u = @ WHERE id = #", "UPDATE IGNORE t SET id = @ WHERE id = #", "DO SLEEP(0.005)")
	progress := func() string {
		return spell(s.target.Query("SELECT SUM(next_offset) FROM binrelay.applied_offsets WHERE pipeline = '" + s.Name + "'")[0])
	}
	awaitProgress := func() {
		before := progress()
		rig.WaitFor(t, "the target to move", func() bool { return progress() != before })
	}
	active := s.Launch("apply")
	for range 4 {
		awaitProgress()
		standby := s.Launch("apply")
		rig.WaitFor(t, "a standby", func() bool { return strings.Contains(standby.Log(), "standing by") })
		active.Kill()
		active = standby
	}
	awaitProgress()
	s.targetServer().Kill(t)
	s.targetServer().Start(t)
	s.target = s.session(s.targetServer())
	s.target.Exec("USE copy_" + s.DB)
	awaitProgress()
	stop()

	s.Exec("CREATE TABLE late (id int PRIMARY KEY)", "INSERT INTO late VALUES (1)")
	rig.WaitFor(t, "the new table", func() bool { return s.target.Try("SELECT 1 FROM late") == nil && len(contents(s.target, "late")) == 1 })
	s.wantEqual("bag", "t", "late")

	admin, topic := s.Kafka.Admin(t), s.Prefix+s.DB+".bag"
	if _, err := admin.UpdatePartitions(t.Context(), 5, topic); err != nil {
		t.Fatal(err)
	}
	rig.WaitFor(t, "the group to have read all five partitions", func() bool {
		ends, _ := admin.ListEndOffsets(t.Context(), topic)
		group, _ := admin.FetchOffsets(t.Context(), "binrelay."+s.Name+".apply")
		behind := func(o kadm.OffsetResponse) bool { return o.Topic == topic && o.At != ends[topic][o.Partition].Offset }
		return len(group[topic]) == 5 && len(ends[topic]) == 5 && !slices.ContainsFunc(group.Sorted(), behind)
	})
	active.Stop()
}

func TestApplyStopsWhereRetentionHasPassedIt(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "topics: {partitions: 1}").withTarget("apply: {state_database: copy_DB}")
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	s.start().Exec("INSERT INTO t VALUES (1), (2), (3)")
	admin, topic := s.Kafka.Admin(t), s.Prefix+s.DB+".t"
	topics, err := admin.ListTopics(t.Context(), topic)
	assert.NoError(t, err)
	// The stored form, which every later release must read.
	for _, statement := range []string{
		"CREATE TABLE t (id int PRIMARY KEY)",
		`CREATE TABLE applied_offsets (pipeline varbinary(100) NOT NULL, topic varbinary(249) NOT NULL, topic_partition int NOT NULL,
			topic_id varbinary(32) NOT NULL, next_offset bigint NOT NULL, PRIMARY KEY (pipeline, topic, topic_partition))`,
		`CREATE TABLE applied_tables (pipeline varbinary(100) NOT NULL, source_database varbinary(256) NOT NULL, source_table varbinary(256) NOT NULL,
			seq bigint unsigned NOT NULL, altering varbinary(100) NOT NULL, PRIMARY KEY (pipeline, source_database, source_table))`,
		fmt.Sprintf("INSERT INTO applied_offsets VALUES ('%s', '%s', 0, '%s', 2)", s.Name, topic, topics[topic].ID),
	} {
		s.target.Exec(statement)
	}
	s.apply(0)
	s.wantInTarget("SELECT id FROM t", "3")

	s.Exec("INSERT INTO t VALUES (4)")
	s.CatchUp(s.Relay)
	ends, err := admin.ListEndOffsets(t.Context(), topic)
	if err == nil {
		_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	}
	assert.NoError(t, err)
	s.Exec("INSERT INTO t VALUES (5)")
	s.WantText(s.apply(1), "retention has passed it")
	s.Configure("apply: {accept_lost_messages: true}")
	s.WantExit(0, "snapshot", s.DB+".t")
	s.apply(0)
	s.wantEqual("t")
}
