package copies_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/jobs/verify"
	"binrelay/tests/assert"
)

func (s *copied) wantFindings(report verify.Report, want ...string) {
	s.T.Helper()
	var got []string
	for _, found := range report.Findings {
		got = append(got, fmt.Sprint(found.Kind, " ", found.Key[report.KeyColumns[0]], " ", found.Columns, " ", found.Rows))
	}
	if !slices.Equal(got, want) {
		s.T.Errorf("%s has the findings %q, want %q; %q", report.Table, got, want, report.Notes)
	}
}

func (s *copied) wantUnknown(report verify.Report, unproven int, note string) {
	s.T.Helper()
	if report.Verdict != verify.Unknown || report.Unproven != unproven || len(report.Findings) > 0 {
		s.T.Errorf("want no verdict on %d rows, got %#v", unproven, report)
	}
	s.WantText(strings.Join(report.Notes, "\n"), note)
}

func TestVerifyFindsWhatWasPlantedWhileWritesGoOn(t *testing.T) {
	// Not parallel: every other relay would have to read its writes.
	onEachVersion(t, "", func(s *copied) {
		s.start().Exec("CREATE TABLE t (id int PRIMARY KEY, n int, note varchar(20))", "CREATE TABLE bag (n int, note text)")
		s.fill("t", 1, 2000, "#, 0, 'row #'")
		s.fill("bag", 1, 50, "# % 25, 'x'")
		s.churn(20, "REPLACE INTO t VALUES (#, @, NULL)", "UPDATE t SET n = n + 1 WHERE id = #", "DELETE FROM t WHERE id = #",
			"UPDATE IGNORE t SET id = @ WHERE id = #", "INSERT INTO bag VALUES (-#, 'y')", "DELETE FROM bag WHERE n = -# LIMIT 2")
		spill := s.T.TempDir()
		s.Env = append(s.Env, "TMPDIR="+spill)
		if rows := s.verify(0, "--memory=8KiB")["t"].Rows; rows < 1980 {
			s.T.Errorf("only %d rows were compared", rows)
		}

		s.unlogged("INSERT INTO t VALUES (5000, 0, '')", "DELETE FROM t WHERE id = 600", "UPDATE t SET note = 'Row 700' WHERE id = 700",
			"UPDATE t SET n = NULL WHERE id = 800", "DELETE FROM bag WHERE n = 24 LIMIT 1", "INSERT INTO bag VALUES (7, 'x'), (7, 'x')")
		reports := s.verify(3, "--memory=8KiB")
		s.wantFindings(reports["t"], "extra 600 [] 1", "different 700 [note] 1", "different 800 [n] 1", "missing 5000 [] 1")
		s.wantFindings(reports["bag"], "missing 7 [] 2", "extra 24 [] 1")
		if left, err := os.ReadDir(spill); err != nil || len(left) > 0 {
			s.T.Errorf("left in TMPDIR: %v, %v", left, err)
		}
		s.WantText(s.Call("verify", s.DB+".t", "--limit=2").Stdout, "1 missing, 1 extra, 2 different", "extra      id=600\n", "different  id=700  in note\n")

		s.Env = append(s.Env, "TMPDIR="+spill+"/absent")
		s.WantText(s.Call("verify", s.DB+".t", "--memory=8KiB").Stderr, "point TMPDIR elsewhere")
		s.WantExit(2, "verify", s.DB+".nothing")
	})
}

func TestVerifyFollowsHistoryInASharedPackedTopic(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, `{messages: {pack: true}, topics: {rules: [{tables: 'DB\.shard\d', topic: shards, key: [owner], drop_columns: [secret]}]}}`).start()
	for _, table := range []string{"shard1", "shard2", "emptied", "remade", "old", "left_", "right_", "altered"} {
		s.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY, owner int, secret int)")
		s.fill(table, 1, 40, fmt.Sprintf("#, # * %d, 0", len(table)))
	}
	s.Exec("UPDATE shard1 SET owner = id DIV 2", "UPDATE shard1 SET id = id + 1 ORDER BY id DESC", "TRUNCATE shard2", "INSERT INTO shard2 VALUES (1, 1, 1)",
		"TRUNCATE emptied", "INSERT INTO emptied VALUES (3, 3, 3)", "CREATE TABLE IF NOT EXISTS emptied (id int)",
		"DROP TABLE remade", "CREATE TABLE remade (code char(3) PRIMARY KEY)", "INSERT INTO remade VALUES ('a')",
		"RENAME TABLE old TO mid", "DELETE FROM mid WHERE id < 5", "ALTER TABLE mid RENAME new", "CREATE TABLE old (id int PRIMARY KEY)",
		"RENAME TABLE left_ TO spare, right_ TO left_, spare TO right_",
		"ALTER TABLE altered DROP secret, ADD extra int DEFAULT 7, MODIFY id bigint", "UPDATE altered SET extra = 8 WHERE id = 1")
	s.unlogged("UPDATE shard1 SET secret = 9")
	reports := s.verify(0)
	s.WantText(strings.Join(reports["new"].Notes, "\n"), "earlier name "+s.DB+".mid", "earlier name "+s.DB+".old")
	s.WantText(strings.Join(reports["altered"].Notes, "\n"), "for 39 rows the last message lacks a column")

	s.unlogged("UPDATE new SET owner = 0 WHERE id = 9", "DELETE FROM left_ WHERE id = 2", "UPDATE altered SET extra = 0 WHERE id = 1", "INSERT INTO emptied VALUES (4, 28, 0)")
	s.Exec("ALTER TABLE right_ MODIFY owner decimal(9,2)")
	reports = s.verify(3)
	s.wantFindings(reports["new"], "different 9 [owner] 1")
	s.wantFindings(reports["left_"], "extra 2 [] 1")
	s.wantFindings(reports["altered"], "different 1 [extra] 1")
	s.wantFindings(reports["emptied"], "missing 4 [] 1")
	s.wantUnknown(reports["right_"], 40, "may have changed rows without a message")
}

func TestVerifySaysWhatTheTopicCannotProve(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "")
	s.Exec("CREATE TABLE t (id int PRIMARY KEY, n int)")
	s.fill("t", 1, 30, "#, 0")
	early := s.start().verify(3)["t"]
	if s.WantText(strings.Join(early.Notes, "\n"), "older than the topic"); early.Missing != 30 {
		t.Errorf("before a snapshot %d rows are missing", early.Missing)
	}
	snapshot := func() {
		s.WantExit(0, "snapshot", s.DB+".t")
	}
	snapshot()
	s.verify(0)

	admin := s.Kafka.Admin(t)
	ends, err := admin.ListEndOffsets(t.Context(), s.Prefix+s.DB+".t")
	if err == nil {
		var deleted kadm.DeleteRecordsResponses
		if deleted, err = admin.DeleteRecords(t.Context(), ends.Offsets()); err == nil {
			err = deleted.Error()
		}
	}
	assert.NoError(t, err)
	s.wantUnknown(s.verify(1)["t"], 30, "retention")

	s.fill("t", 31, 60, "#, 0")
	snapshot()
	s.unlogged("INSERT INTO t VALUES (99, 0)")
	s.wantFindings(s.verify(3)["t"], "missing 99 [] 1")

	s.unlogged("DELETE FROM t WHERE id = 99")
	s.Relay.Stop()
	s.Exec("UPDATE t SET n = 1 WHERE id < 3")
	s.wantUnknown(s.verify(1, "--wait=200ms")["t"], 2, "the relay has not passed")
}

func TestChangesThatWereNotSent(t *testing.T) {
	t.Parallel()
	s := onFirstVersion(t, "messages: {skip: [delete], max_bytes: 2KiB}").withTarget("")
	s.Configure("messages: {dead_letter_topic: " + s.Prefix + "dead}")
	s.start().Exec("CREATE TABLE kept (id int PRIMARY KEY)", "INSERT INTO kept VALUES (1), (2)", "DELETE FROM kept WHERE id = 1",
		"CREATE TABLE large (id int PRIMARY KEY, body text)", "INSERT INTO large VALUES (1, ''), (2, REPEAT('x', 5000)), (3, '')")
	reports := s.verify(3)
	s.wantUnknown(reports["kept"], 1, "messages.skip")
	s.wantFindings(reports["large"], "missing 2 [] 1")
	s.WantText(strings.Join(reports["large"].Notes, "\n"), "in place of 1 change too large")

	s.WantText(s.apply(1), "was too large", "apply.accept_lost_messages")
	s.wantInTarget("SELECT id FROM large", "1")
	s.Configure("apply: {accept_lost_messages: true}")
	s.apply(0)
	s.wantInTarget("SELECT id FROM large", "1", "3")
}
