package snapshots_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/format/message"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// churnWithoutKeys changes the tables log and coded until it is stopped.
func churnWithoutKeys(s *fixture.Pipeline, values int) (stop func()) {
	session := s.MySQL.Session(s.T)
	session.Exec("USE " + s.DB)
	statements := []string{
		"INSERT INTO log VALUES (%d, 0, NULL)", "DELETE FROM log WHERE id = %d LIMIT 1", "UPDATE log SET v = 1 - v WHERE id = %d LIMIT 1",
		"INSERT IGNORE INTO coded VALUES (%d, 0, NULL)", "DELETE FROM coded WHERE id = %d", "UPDATE coded SET v = v + 1 WHERE id = %d",
	}
	var stopped atomic.Bool
	var writing sync.WaitGroup
	writing.Go(func() {
		for random := rand.New(rand.NewPCG(1, 2)); !stopped.Load(); time.Sleep(3 * time.Millisecond) {
			if err := session.Try(fmt.Sprintf(statements[random.IntN(len(statements))], random.IntN(values))); err != nil {
				s.T.Error(err)
				return
			}
		}
	})
	stop = func() { stopped.Store(true); writing.Wait() }
	s.T.Cleanup(stop)
	return stop
}

// wantCounted applies a table's messages as a consumer without a key would, and compares the columns id and v with MySQL.
func wantCounted(s *fixture.Pipeline, table string) {
	s.T.Helper()
	copies := map[string]int{}
	add := func(r row, n int) { copies[r["id"]+" "+r["v"]] = max(0, copies[r["id"]+" "+r["v"]]+n) }
	for _, m := range messagesOf(s, table) {
		for _, r := range m.Rows {
			after := row{}.with(r.Data)
			if m.Kind != change.Insert {
				add(after.with(r.Old), -1)
			}
			if m.Kind != change.Delete {
				add(after, 1)
			}
		}
	}
	for _, values := range s.SQL.Query("SELECT id, v FROM " + table) {
		copies[values[0].String+" "+values[1].String]--
	}
	for values, surplus := range copies {
		if surplus != 0 {
			s.T.Fatalf("a consumer of %s has %+d copies of the row %s", table, surplus, values)
		}
	}
}

func copyBeside(s *fixture.Pipeline, tables ...string) {
	s.Exec("CREATE DATABASE copy_" + s.DB)
	for _, table := range tables {
		s.Exec(fmt.Sprintf("CREATE TABLE copy_%s LIKE %s", qualified(s, table), table))
	}
	s.Configure(fmt.Sprintf(`apply: {address: %q, state_database: copy_DB, tables: [{from: 'DB\..*', to: 'copy_{database}.{table}'}]}`, s.MySQL.Addr))
}

func wantCopied(s *fixture.Pipeline, table string) {
	s.T.Helper()
	const query = "SELECT id, v FROM %s ORDER BY 1, 2"
	assert.Equal(s.T, s.SQL.Query(fmt.Sprintf(query, "copy_"+qualified(s, table))), s.SQL.Query(fmt.Sprintf(query, table)))
}

func TestTablesWithoutAPrimaryKeyUnderWritesAndATakeover(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, mysql *rig.MySQL) {
		t.Parallel()
		const values = 500
		s := fixtureOn(t, mysql)
		if !mysql.Version.IsMariaDB() && s.Value("SELECT @@gtid_mode") == "OFF" {
			rig.Thorough(t) // each pass waits for snapshot.window
		}
		s.Exec("CREATE TABLE log (id int, v int, note text, KEY (id))", "INSERT INTO log SELECT n % 500, 0, NULL FROM "+numbers(3*values),
			"CREATE TABLE coded (id int NOT NULL, v int, other int, UNIQUE (other), UNIQUE (id))", "INSERT INTO coded SELECT n, 0, NULL FROM "+numbers(values))
		copyBeside(s, "log", "coded")
		s.Configure(`{snapshot: {chunk_rows: 100}, topics: {rules: [{tables: 'DB\.log', key: [v]}]}}`)
		first := s.Start()
		s.Relay = s.Start()
		s.Exec("INSERT INTO log VALUES (499, 0, NULL), (-1, 0, 'new')", "INSERT INTO coded VALUES (-1, 0, NULL)")
		stop := churnWithoutKeys(s, values)
		s.Run("snapshot DB.log DB.coded --rate 100 --detach", 0)
		awaitRows(s, "log", 50)
		first.Kill()
		if status := statusOf(s, "log"); status.State != catalog.SnapshotRunning {
			t.Fatalf("the leader was to be killed midway, but: %s", status)
		}
		s.Run(`snapshot DB\.(log|coded) --rate 0`, 0, qualified(s, "log")+": done", qualified(s, "coded")+": done")
		stop()
		wantCounted(s, "log")
		wantEachOnce(s, replay(s, "coded", "v"), 1)
		s.Run("snapshot DB.log", 0, " 0 sent")
		s.Run("apply --once", 0)
		wantCopied(s, "log")
		wantCopied(s, "coded")
		s.Run("verify DB.log DB.coded", 0)
	})
}

func TestATopicThatCannotBeCountedNeedsReplace(t *testing.T) {
	s := onOneServer(t)
	s.Exec("CREATE TABLE log (id int, v int, mail varchar(20) NOT NULL UNIQUE, name text, e enum('a', 'b'))",
		"INSERT INTO log SELECT n % 10, 0, n, n % 20, 'b' FROM "+numbers(30))
	s.Configure(`{messages: {format: maxwell}, hashing: {key: a-key-of-more-than-thirty-two-bytes},
transforms: [{tables: 'DB\.log', mask: {mail: '*'}, hash: [name], where: id < 100}]}`)
	s.Relay = s.Start()
	s.Exec("INSERT INTO log VALUES (1, 0, 'new', '1', 'b')")
	// Row 1 meets this, and once it is masked it equals the live row, which does not.
	refused := callSnapshot(s, 1, qualified(s, "log"), "--where", "MAIL = '1'")
	s.WantText(refused.Stdout+refused.Stderr, `a transform hides column "mail"`)
	// Maxwell's format writes the invalid ENUM as NULL.
	refused = callSnapshot(s, 1, qualified(s, "log"), "--where", "e IS NULL")
	s.WantText(refused.Stdout+refused.Stderr, `the format writes some values of column "e" alike`)
	s.WantText(callSnapshot(s, 0, qualified(s, "log"), "--where", "name = '1'").Stdout, "31 rows, 2 sent")
	s.WantText(callSnapshot(s, 0, qualified(s, "log"), "--where", "id = 1").Stdout, "31 rows, 1 sent")
	s.Run("snapshot DB.log", 0, "31 rows, 27 sent")
	wantCounted(s, "log")

	// Maxwell's format tells of no DDL, so only the rows show that they have changed.
	s.Exec("ALTER TABLE log ADD n int")
	s.Run("snapshot DB.log", 1, "does not fit its present columns", "--replace")
	s.Exec("ALTER TABLE log DROP n", "ALTER TABLE log DROP e", "ALTER TABLE log ADD e enum('a', 'b') DEFAULT 'a'")
	s.Run("snapshot DB.log", 1, "rows that the table lacks", "--replace")
	s.Run("snapshot DB.log --replace", 0, "31 rows, 31 sent")
	wantCounted(s, "log")

	topic, admin := s.Prefix+qualified(s, "log"), rig.SharedKafka(t).Admin(t)
	ends, err := admin.ListEndOffsets(t.Context(), topic)
	assert.NoError(t, err)
	deleted, err := admin.DeleteRecords(t.Context(), ends.Offsets())
	assert.NoError(t, err)
	deleted.Each(func(r kadm.DeleteRecordsResponse) { assert.NoError(t, r.Err) })
	s.Run("snapshot DB.log", 1, "retention", "--replace")
	s.Run("snapshot DB.log --replace", 0, "31 rows, 31 sent")
	s.Run("verify DB.log", 0)
}

func TestConditionsPatternsAndTheEnd(t *testing.T) {
	s := onOneServer(t)
	fill(s, "part_1", 300)
	fill(s, "part_2", 10)
	s.Exec("CREATE TABLE coded (id int NOT NULL UNIQUE)", "INSERT INTO coded VALUES (1)")
	s.Configure("{messages: {snapshots: true}, hashing: {key: a-key-of-more-than-thirty-two-bytes}}")
	s.Relay = s.Start()
	s.CatchUp(s.Relay)
	parts := s.DB + `\.part_\d`
	for where, cause := range map[string]string{
		"": "expected a column", "id = 1; DROP TABLE part_1": "is not allowed", "SLEEP(9)": "functions", "absent = 1": "no column", "note > 1": "text in quotes",
	} {
		s.WantText(callSnapshot(s, 2, parts, "--where", where).Stderr, "--where", cause)
	}
	s.Run(`snapshot DB\.none.*`, 2, "captured table")
	s.Run(`snapshot DB\.(`, 2, "no pattern")
	s.Run("snapshot --list", 0, "no snapshots")

	const chosen = `id >= 295 OR note IN ('row 3', '''; --')`
	callSnapshot(s, 0, parts, "--where", chosen, "--rate", "4", "--detach")
	awaitRows(s, "part_1", 1)
	s.Run("snapshot DB.coded DB.part_1", 1, "another --where")
	assert.Equal(t, statusOf(s, "coded").State, "")
	s.Relay.Stop()
	s.Relay = s.Start()
	s.WantText(callSnapshot(s, 0, parts, "--where", chosen, "--rate", "0").Stdout, "300 rows, 6 sent", "10 rows, 1 sent")
	assert.Equal(t, len(messagesOf(s, "part_1")), 6)
	s.Run("verify DB.part_2", 3, "nor a finished snapshot")

	s.Run("snapshot DB.coded", 0)
	s.CatchUp(s.Relay)
	var ends []string
	bySeq := func(a, b *message.Message) int { return cmp.Compare(a.Seq, b.Seq) }
	for _, record := range rig.SharedKafka(t).Read(t, s.Prefix+"snapshot") {
		end := gjson.ParseBytes(record.Value)
		ends = append(ends, fmt.Sprint(end.Get("table"), end.Get("status"), end.Get("partial")))
		assert.Equal(t, slices.MaxFunc(messagesOf(s, end.Get("table").Str), bySeq).Seq <= end.Get("seq").Uint(), true)
	}
	slices.Sort(ends)
	assert.Equal(t, ends, []string{"coded done false", "part_1 done true", "part_2 done true"})

	copyBeside(s, "part_1", "part_2")
	s.Exec("CREATE TABLE copy_" + qualified(s, "coded") + " (id int)")
	s.Run("apply --once", 1, "unique key (id)", "doubled")
}
