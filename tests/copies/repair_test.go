package copies_test

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"binrelay/jobs/verify"
	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// quickRepairs shortens the wait of a server without GTIDs.
const quickRepairs = "snapshot: {window: 100ms}"

func (s *copied) wantMended(report verify.Report, inserted, updated, deleted int) {
	s.T.Helper()
	want := catalog.Mended{Inserted: inserted, Updated: updated, Deleted: deleted}
	if report.Repaired == nil || report.Repaired.Mended != want || report.Verdict != verify.Equal {
		s.T.Errorf("%s: %s, want %s; %q", report.Table, report.Summary(), want, report.Notes)
	}
}

func TestARepairMendsTopicsAndTheCopyWhileWritesGoOn(t *testing.T) {
	s := onFirstVersion(t, quickRepairs).withTarget(`{hashing: {key: 0123456789abcdef0123456789abcdef},
		transforms: [{tables: 'DB\.person', hash: [email], where: "n < 100"}], topics: {rules: [{tables: 'DB\.(child|coded)', topic: both}]}}`)
	s.target.Exec("CREATE TABLE child (id int PRIMARY KEY, parent int)")
	s.target.Exec("CREATE TABLE person (email char(64) PRIMARY KEY, n int)")
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE, n int)",
		"CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE)",
		"CREATE TABLE person (email varchar(64) PRIMARY KEY, n int)")
	s.target.Exec("CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE, n int)")
	s.start().Exec("CREATE TABLE bag (n int, note text)", "CREATE TABLE coded (code varchar(9) NOT NULL UNIQUE, n int)")
	s.fill("t", 1, 200, "#, #, 0")
	s.fill("child", 1, 10, "#, 100 + # % 5")
	s.fill("bag", 1, 20, "# % 10, 'x'")
	s.fill("coded", 1, 5, "'c#', 0")
	s.fill("person", 1, 5, "'p#@example.com', 0")
	s.apply(0)
	stop := s.churn(20, "UPDATE t SET n = n + 1 WHERE id = # AND SLEEP(0.005) = 0", "INSERT INTO bag VALUES (-#, 'y')", "DELETE FROM bag WHERE n = -# LIMIT 2")
	s.Exec("DELETE FROM t WHERE id = 101")
	s.unlogged("UPDATE t SET code = -1 WHERE id = 50", "UPDATE t SET code = 50 WHERE id = 51", "UPDATE t SET code = 51 WHERE id = 50",
		"UPDATE t SET id = 500 WHERE id = 60", "DELETE FROM bag WHERE n = 3 LIMIT 1", "INSERT INTO bag VALUES (7, 'x'), (7, 'x')",
		"UPDATE coded SET code = 'C1' WHERE code = 'c1'", "UPDATE coded SET n = 1 WHERE code = 'c2'",
		"DELETE FROM person WHERE email LIKE 'p1%'", "UPDATE person SET n = 100 WHERE email LIKE 'p2%'", "UPDATE person SET n = 1 WHERE email LIKE 'p3%'",
		"INSERT INTO person VALUES ('in@example.com', 1), ('out@example.com', 100)")

	applier := s.Launch("apply")
	copies := s.verify(3, "--target")
	s.wantFindings(copies["t"], "different 50 [code] 1", "different 51 [code] 1", "extra 60 [] 1", "missing 500 [] 1")
	s.wantFindings(copies["child"], "extra 1 [] 1", "extra 6 [] 1")
	s.wantFindings(copies["bag"], "extra 3 [] 1", "missing 7 [] 2")

	reports := s.verify(0, "--repair")
	s.wantMended(reports["t"], 1, 2, 1)
	s.wantMended(reports["child"], 0, 0, 2)
	s.wantMended(reports["bag"], 2, 0, 1)
	s.wantMended(reports["coded"], 1, 1, 1)
	s.wantMended(reports["person"], 1, 1, 2)
	s.verify(0, "--target")
	stop()
	applier.Stop()
	s.apply(0)
	s.wantEqual("t", "child", "bag", "coded")
	s.wantInTarget("SELECT n FROM person ORDER BY n", "0", "0", "1", "1")
	sent := s.Records()
	for _, r := range sent {
		if strings.Contains(string(r.Value), "@example.com") {
			t.Errorf("a hashed value was sent: %s", r.Value)
		}
	}
	s.verify(0, "--repair")
	assert.Equal(t, len(s.Records()), len(sent))
	s.Run("audit --history", 0, "DB.child: 0 inserted, 0 updated, 2 deleted")

	s.target.Exec("UPDATE t SET n = -1 WHERE id = 150")
	s.Run("verify --target DB.t", 3, "copy_DB.t in the target: 0 missing, 0 extra, 1 different", "id=150  in n")
	s.Run("verify --target --repair", 2, "none of the others")
	s.Configure("kafka: {delivery: at-least-once}")
	s.Run("verify --repair", 2, "a repair needs kafka.delivery: exactly-once")
}

func TestARepairIsSentOnceThroughAKilledLeader(t *testing.T) {
	t.Parallel()
	const rows = 4000
	s := onFirstVersion(t, quickRepairs)
	s.Configure("functions: {batch: 64KiB}")
	s.start().Exec("CREATE TABLE bag (n int)", "INSERT INTO bag VALUES (0)")
	s.CatchUp(s.Relay)
	s.Exec("SET sql_log_bin = 0")
	s.fill("bag", 1, rows, "# DIV 2")
	client := redis.NewClient(&redis.Options{Addr: s.Redis.Addr})
	defer func() { _ = client.Close() }()
	repairing := s.Launch("verify", "--repair", s.DB+".bag")
	rig.WaitFor(t, "the first rows of the repair", func() bool {
		entries, err := checkpoint.NewStore(client, s.Name).Section(t.Context(), string(catalog.Repairs))
		assert.NoError(t, err)
		stored, _ := catalog.Repairs.One(entries, change.TableName{Database: s.DB, Table: "bag"})
		return stored != nil && stored.Sent.Inserted > 0
	})
	s.Relay.Kill()
	s.start()
	if repairing.Wait() != 0 {
		t.Fatal(repairing.Log())
	}
	s.Run("audit --history", 0, "DB.bag: ")
	kinds := map[string]int{}
	for _, m := range s.Messages() {
		kinds[m.Type]++
	}
	assert.Equal(t, kinds, map[string]int{"CREATE": 1, "INSERT": 1 + rows})
}

func TestARepairReachesRoutedRowsInEveryFormat(t *testing.T) {
	for _, messages := range []string{"pack: true", "format: canal-protobuf", "format: maxwell", "format: debezium"} {
		t.Run(messages, func(t *testing.T) {
			if messages != "format: debezium" {
				rig.Thorough(t)
			}
			t.Parallel()
			s := onFirstVersion(t, quickRepairs)
			s.Configure(`{messages: {` + messages + `}, topics: {partitions: 3, rules: [{tables: 'DB\.t', topic: 't_{row.region}', key: [owner]}]}}`)
			s.start().Exec("CREATE TABLE t (id int PRIMARY KEY, region char(2), owner int, price decimal(6,2), at datetime(6), kind enum('a','b'), raw blob)")
			s.fill("t", 1, 9, "#, 'eu', #, 1.50, '2020-01-02 03:04:05.678901', 'b', x'ff00'")
			s.CatchUp(s.Relay)
			s.unlogged("DELETE FROM t WHERE id = 1", "UPDATE t SET region = 'us' WHERE id = 2", "UPDATE t SET price = 2, kind = 'a' WHERE id = 3", "UPDATE t SET owner = 77 WHERE id = 4")
			report := s.verify(0, "--repair")["t"]
			if messages == "pack: true" {
				s.wantMended(report, 2, 1, 3)
			} else {
				s.wantMended(report, 1, 2, 2)
			}
			s.verify(0)
		})
	}
}

func TestApplyPassesASkipThatARepairHasMadeUpFor(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, quickRepairs).withTarget("")
	s.start().Exec("CREATE TABLE t (id int PRIMARY KEY, card text)", "INSERT INTO t VALUES (1, 'x'), (2, 'x')")
	s.apply(0)
	s.Relay.Stop()
	s.Exec("DELETE FROM t WHERE id = 1")
	s.Run("checkpoint set latest --yes", 0)
	s.start().Exec("INSERT INTO t VALUES (3, '" + fixture.Secret + "')")
	s.WantText(s.apply(1), "verify --repair")
	s.Run("verify --repair DB.t", 0, "equal (2 rows in MySQL), after a repair: 0 inserted, 0 updated, 1 deleted", "extra      id=1")
	s.apply(0)
	s.wantEqual("t")

	// A new mask makes every row differ. The schedule finds that, and sends nothing until the kind is named.
	s.Relay.Stop()
	s.Configure(`{transforms: [{tables: 'DB\.t', mask: {card: '***'}}], audit: {apply: true, schedules: {differs: '@every 1s'}}}`)
	before := len(s.Records())
	s.start().Relay.AwaitLog("0 missing, 0 extra, 2 different", 1)
	assert.Equal(t, len(s.Records()), before)
	s.Run("audit --apply=differs --topic "+s.Topic("DB.t"), 0, "resend", "0 inserted, 2 updated, 0 deleted")
	for _, r := range rig.InSequence(s.Records())[before:] {
		if strings.Contains(string(r.Value), fixture.Secret) {
			t.Errorf("a masked value was sent again: %s", r.Value)
		}
	}
}

func TestARowThatCannotBeSentFailsOnlyItsRepair(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, quickRepairs)
	s.Configure("messages: {max_bytes: 8KiB}")
	s.start().Exec("CREATE TABLE t (id int PRIMARY KEY, v text)")
	s.unlogged("INSERT INTO t VALUES (1, REPEAT('x', 20000))")
	s.CatchUp(s.Relay)
	s.Run("verify --repair DB.t", 3, "1 missing", "(1 row in MySQL)", "it was not repaired", "messages.max_bytes")
	s.Exec("INSERT INTO t VALUES (2, '')")
	s.CatchUp(s.Relay)
	assert.Equal(t, len(s.Messages()), 2)
}
