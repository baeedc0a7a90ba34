package copies_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

var (
	repeatsRemedy = regexp.MustCompile(`after: (\d+), through`)
	tailSeq       = regexp.MustCompile(`"seq":(\d+)`)
)

func TestPackedRowsThatPassUniqueValuesOn(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `{messages: {pack: true}, topics: {rules: [{tables: 'DB\.(moving|bag)', key: [owner]}]}}`).withTarget("apply: {batch_rows: 3}").start()
	random := rand.New(rand.NewPCG(3, 4))
	tables := map[string]string{"t": "PRIMARY KEY (id)", "moving": "PRIMARY KEY (id)", "bag": "UNIQUE (id)"}
	for table, key := range tables {
		s.Exec("CREATE TABLE " + table + " (id int, u int UNIQUE, owner int, " + key + ")")
		s.fill(table, 0, 7, "#, #, #")
		// In each statement the rows hand one free value on, and each is changed several times.
		held, free := []int{0, 1, 2, 3, 4, 5, 6, 7}, 8
		for range 10 {
			var rows []string
			for range 30 {
				id := random.IntN(len(held))
				held[id], free = free, held[id]
				rows = append(rows, fmt.Sprintf("(%d, NULL, %d)", id, held[id]+100*random.IntN(5)))
			}
			s.Exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ",") + " ON DUPLICATE KEY UPDATE u = VALUES(owner) % 100, owner = VALUES(owner)")
		}
	}
	s.CatchUp(s.Relay)
	s.Configure("messages: {pack: false}") // the messages count, and not the setting
	s.apply(0)
	s.wantEqual("t", "moving", "bag")

	// A unique key that only the target has is no reason to delete a row.
	s.target.Exec("ALTER TABLE t ADD UNIQUE (owner)")
	s.Exec("UPDATE t SET owner = 1")
	s.WantText(s.apply(1), "apply.conflicts")
	s.wantInTarget("SELECT COUNT(*) FROM t", "8")
}

func TestApplyAfterTheCheckpointWasMoved(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, a int, b int)", "CREATE TABLE bag (n int)", "INSERT INTO bag VALUES (0)", "INSERT INTO t VALUES (0, 1, 2)")
	rewindOver := func(statements ...string) {
		before := s.BinlogEnd()
		s.Exec(statements...)
		s.apply(0)
		s.WantExit(0, "checkpoint", "set", before, "--yes")
	}
	var ranges []string
	skipRepeatsOf := func(table string) {
		log := s.apply(1)
		s.WantText(log, "the checkpoint was moved", s.DB+"."+table)
		s.wantEqual("t", "bag")
		last := s.WantExit(0, "tail", s.DB+"."+table, "--last=1", "--follow=false", "--json").Stdout
		ranges = append(ranges, fmt.Sprintf("{after: %s, through: %s}", repeatsRemedy.FindStringSubmatch(log)[1], tailSeq.FindStringSubmatch(last)[1]))
		s.Configure("apply: {skip_repeats: [" + strings.Join(ranges, ", ") + "]}")
	}
	rewindOver("INSERT INTO t VALUES (1, 1, 2), (2, 1, 2)", "DELETE FROM t WHERE id = 1")
	rewindOver("INSERT INTO bag VALUES (1), (1)")
	skipRepeatsOf("bag")
	rewindOver("ALTER TABLE t CHANGE a b int, CHANGE b a int")
	skipRepeatsOf("t")
	s.Exec("INSERT INTO bag VALUES (1)")
	s.apply(0)
	s.wantEqual("t", "bag")

	s.Relay.Stop()
	s.Exec("INSERT INTO t VALUES (3, 1, 2)")
	s.WantExit(0, "checkpoint", "set", "latest", "--yes")
	s.WantText(s.start().apply(1), "may have been skipped", "apply.accept_lost_messages")
	s.Configure("apply: {accept_lost_messages: true}")
	s.WantExit(0, "snapshot", s.DB+".t")
	s.apply(0)
	s.Configure("apply: {accept_lost_messages: false, skip_repeats: []}")
	s.apply(0)
	s.wantEqual("t", "bag")
}

// asPlainAccount makes the applier use an account that cannot see triggers.
func (s *copied) asPlainAccount() {
	user := rig.Unique("u")
	s.target.Exec("CREATE USER " + user + " IDENTIFIED BY 'secret'")
	s.target.Exec("GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP ON *.* TO " + user)
	s.Configure("apply: {user: " + user + ", password: secret}")
}

func TestTriggersOnTheTarget(t *testing.T) {
	t.Parallel()
	const stamp = "CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW SET NEW.paid = '2020-01-01'"
	onEachVersion(t, "", func(s *copied) {
		s.withTarget("").start()
		for _, statement := range []string{"CREATE TABLE log (id int)", "CREATE TABLE t (id int PRIMARY KEY, paid date)"} {
			s.Exec(statement)
			s.target.Exec(statement)
		}
		s.target.Exec(stamp)
		s.Exec("INSERT INTO t VALUES (1, '2005-05-24')")
		for range 2 {
			s.WantText(s.apply(1), `trigger "stamp"`, "--skip-triggers", "apply.accept_triggers")
		}
		s.target.Exec("DROP TRIGGER stamp")
		s.target.Exec("CREATE TRIGGER noting AFTER INSERT ON t FOR EACH ROW INSERT INTO `log` VALUES (NEW.id)")
		s.WantText(s.apply(1), "writes to another table that is copied")
		s.target.Exec("DROP TRIGGER noting")
		s.target.Exec("CREATE TABLE own (id int)")
		s.target.Exec("CREATE TRIGGER noting AFTER INSERT ON t FOR EACH ROW INSERT INTO own VALUES (NEW.id)")
		s.apply(0)
		s.wantEqual("t")

		s.target.Exec(stamp)
		s.Exec("INSERT INTO t VALUES (2, '2005-05-24')")
		s.WantText(s.apply(0), "WARN", "trigger=stamp")
		s.wantInTarget("SELECT paid FROM t", "2005-05-24", "2020-01-01")
	})
}

func TestTriggersThatTheAccountCannotSee(t *testing.T) {
	t.Parallel()
	onEachVersion(t, "", func(s *copied) {
		s.withTarget("").asPlainAccount()
		s.start().writeSamples(samples(s.MySQL.Version))
		s.Exec("CREATE TABLE t (id int PRIMARY KEY, paid date)")
		s.target.Exec("CREATE TABLE t (id int PRIMARY KEY, paid date)")
		s.target.Exec("CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW SET NEW.paid = '2020-01-01'")
		s.Exec("INSERT INTO t VALUES (1, '2005-05-24')")
		s.WantText(s.apply(1), "trigger", "apply.accept_triggers")
		s.wantEqual("keyed", "bare")
		s.wantInTarget("SELECT * FROM t")
		s.Configure("apply: {accept_triggers: true}")
		s.apply(0)
		s.wantInTarget("SELECT paid FROM t", "2020-01-01")
	})
}

func TestApplyStopsRatherThanRoundOrOverwrite(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "messages: {values: typed}")
	s.withTarget(`apply: {tables: [{from: 'DB\.shard\d', to: copy_DB.merged}, {from: 'DB\..*', to: 'copy_DB.{table}'}]}`).start()
	s.Exec("CREATE TABLE t (a int, b int, price decimal(6,3), at datetime(3), x double, PRIMARY KEY (a, b))")
	s.target.Exec("CREATE TABLE t (a int PRIMARY KEY, b int, price decimal(6,2), at datetime, x float)")
	s.Exec("INSERT INTO t VALUES (1, 1, 1.25, '2020-01-01', 0.1)")
	s.apply(0)
	s.Exec("INSERT INTO t VALUES (1, 2, 1.255, '2020-01-01 00:00:00.5', 0.123456789)")
	for _, step := range []struct{ reason, repair string }{
		{`"price" (decimal(6,2)) would round`, "MODIFY price decimal(6,3)"},
		{`"at" (datetime) would round`, "MODIFY at datetime(3)"},
		{`"x" (float) would round`, "MODIFY x double"},
		{"give the table the source's keys", "DROP PRIMARY KEY, ADD PRIMARY KEY (a, b)"},
	} {
		s.WantText(s.apply(1), step.reason)
		s.target.Exec("ALTER TABLE t " + step.repair)
	}
	s.Exec("CREATE TABLE shard1 (id int PRIMARY KEY, n int)", "CREATE TABLE shard2 LIKE shard1", "INSERT INTO shard1 VALUES (1, 1)")
	s.apply(0)
	s.wantInTarget("SELECT b, price FROM t", "1 1.250", "2 1.255")
	s.Exec("INSERT INTO shard2 VALUES (1, 2)")
	s.WantText(s.apply(1), "shards that share it")
	s.wantInTarget("SELECT n FROM merged", "1")
}

func TestOnceFailsWhileMessagesAreGone(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "topics: {partitions: 1}").withTarget("").start()
	for _, table := range []string{"trimmed", "deleted"} {
		s.Exec("CREATE TABLE "+table+" (id int PRIMARY KEY)", "INSERT INTO "+table+" VALUES (1)")
		s.target.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY)")
	}
	s.CatchUp(s.Relay)
	s.Relay.Stop()
	s.trim("trimmed")
	s.DeleteTopics(s.Prefix + s.DB + ".deleted")
	s.WantText(s.WantExit(1, "apply", "--once").Stderr, s.DB+".deleted is missing")

	s.start().Exec("INSERT INTO trimmed VALUES (2)", "INSERT INTO deleted VALUES (2)")
	for _, table := range []string{"trimmed", "deleted"} {
		s.WantText(s.apply(1), "gone before the target first read them", strconv.Quote(s.DB+"."+table))
		s.WantExit(0, "snapshot", s.DB+"."+table)
	}
	s.apply(0)
	s.wantEqual("trimmed", "deleted")
}

func TestTransactionsShrinkToWhatTheTargetTakes(t *testing.T) {
	// Not parallel: it changes a setting of the shared target.
	s := onFirstVersion(t, "").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, note mediumtext)")
	s.fill("t", 1, 1000, "#, REPEAT('x', 500)")
	limit := s.target.Query("SELECT @@max_binlog_cache_size")[0][0].String
	s.target.Exec("SET GLOBAL max_binlog_cache_size = 65536")
	defer s.target.Exec("SET GLOBAL max_binlog_cache_size = " + limit)
	s.apply(0)
	s.wantEqual("t")
}

func TestAWithheldColumnMayBeRenamedAndChanged(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `topics: {rules: [{tables: 'DB\.t', drop_columns: [password]}]}`).withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, password varchar(9))", "ALTER TABLE t CHANGE password passwd varchar(9)",
		"ALTER TABLE t MODIFY passwd varchar(20), ADD n int", "ALTER TABLE t ALTER passwd SET DEFAULT ''", "INSERT INTO t VALUES (1, 'secret', 2)")
	s.apply(0)
	s.wantInTarget("SELECT * FROM t", "1 2")
}

func TestAnUnfinishedBatchDoesNotShadowWhatFollowsAMove(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "{kafka: {delivery: at-least-once}, topics: {partitions: 1}}").withTarget("").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	s.CatchUp(s.Relay)
	s.Relay.Stop()
	seq, err := strconv.ParseUint(tailSeq.FindStringSubmatch(s.WantExit(0, "checkpoint", "--json").Stdout)[1], 10, 64)
	assert.NoError(t, err)
	s.produceUnnamed(seq+1, 1)
	s.Exec("CREATE DATABASE uncaptured_" + s.DB)
	s.WantExit(0, "checkpoint", "set", "latest", "--yes")
	s.start().Exec("INSERT INTO t VALUES (2)")
	s.apply(0)
	s.wantEqual("t")
}

func TestVerifyHasNoVerdictOnATableThatMySQLDoesNotShow(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "").start()
	s.Exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE hidden LIKE t", "CREATE TABLE dropped LIKE t", "DROP TABLE dropped")
	s.CatchUp(s.Relay)
	s.unlogged("DROP TABLE hidden")
	reports := s.verify(1)
	s.wantUnknown(reports["hidden"], 0, "does not show it")
	if len(reports) != 2 {
		t.Errorf("the reports are %v", reports)
	}
}
