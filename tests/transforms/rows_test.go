package transforms_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestEveryMatchingEntryApplies(t *testing.T) {
	f := newFixture(t, `{tables: 'DB\..*', where: region = 'eu', drop: [region], keep_last: {phone: 4, pin: 3, card: 4, level: 2}},
		{tables: 'DB\.t', where: "id > 1 AND pin <> 7", hash: [id, kind, photo], mask: {card: '****'}, keep_last: {phone: 2}}`)
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, region text, phone text, pin int, card text, kind enum('a','b'), photo blob, level set('x','yz')) CHARSET utf8mb4")
	f.Begin()
	f.Exec(`INSERT INTO t VALUES (1, 'eu', '', 1, '', 'a', '', ''), (2, 'EU', '', 1, '', 'a', '', ''), (3, 'eu', '', NULL, '', 'a', '', ''),
		(4, 'eu', 'é1234é', 123456, '4111', 'b', x'ff00', 'x,yz'), (5, 'eu', NULL, 12, NULL, NULL, NULL, NULL)`)
	f.RelayAll()
	f.WantMessages(
		"INSERT t card=**** id="+shown("4")+" kind="+shown("b")+" level=**yz phone=****4é photo="+shown("\xff\x00")+" pin=***456",
		"INSERT t card=null id="+shown("5")+" kind=null level=null phone=null photo=null pin=12")
	assert.Contains(t, string(f.Messages()[0].Key), hashOf("4"))
	assert.Contains(t, string(f.Messages()[0].Value), `"id":"varchar(64)"`, `"pin":"varchar(80)"`, `"card":"varchar(4)"`, `"phone":"text"`, `"sqlType":{"id":12,`)
}

func TestTheLastRowThatIsSentEndsItsTransaction(t *testing.T) {
	f := newFixture(t, `{tables: 'DB\.t', where: sent}`)
	// Each batch is full after one event.
	f.Configure("{messages: {format: maxwell, ddl: none}, functions: {batch: 64KiB}}")
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, sent bool, filler mediumtext)")
	f.Begin()
	f.Exec("BEGIN", "INSERT INTO t VALUES (1, 0, ''), (2, 1, '')", "INSERT INTO t VALUES (3, 1, REPEAT('x', 100000))",
		"INSERT INTO t VALUES (4, 0, REPEAT('x', 100000))", "INSERT INTO t VALUES (5, 0, '')", "COMMIT", "INSERT INTO t VALUES (6, 0, '')")
	f.RelayAll()
	var got []string
	for _, record := range f.Records() {
		var m struct {
			Commit bool
			Data   struct{ ID int }
		}
		assert.NoError(t, json.Unmarshal(record.Value, &m))
		got = append(got, fmt.Sprint(m.Data.ID, m.Commit))
	}
	assert.Lines(t, got, "2 false", "3 true")
}

func TestPartialRowsStopTheRelayOnlyIfTheFilterNeedsMore(t *testing.T) {
	f := newFixture(t, `{tables: 'DB\.a', where: id < 10, hash: [v]}, {tables: 'DB\.b', where: v = 1}`)
	f.Configure("mysql: {accept_partial_rows: true}")
	f.Exec("CREATE TABLE a (id int PRIMARY KEY, v int, w int)", "CREATE TABLE b LIKE a")
	f.Exec("INSERT INTO a VALUES (1, 1, 1), (20, 1, 1)", "INSERT INTO b VALUES (1, 1, 1)")
	f.Begin()
	f.Exec("SET binlog_row_image = MINIMAL", "UPDATE a SET v = 2", "UPDATE a SET id = 11 WHERE id = 1", "UPDATE b SET w = 2")
	f.WantStop(`table "DB.b"`, `the binlog lacks a column, "v", which its filter reads`, "binlog_row_image=FULL")
	f.WantMessages("UPDATE a id=1 v="+shown("2"), "DELETE a id=1")
	f.Configure(`tables: {exclude: ['DB\.b']}`)
	f.Exec("UPDATE a SET id = 2 WHERE id = 20")
	f.WantStop(`table "DB.a"`, "of a row that enters its filter")
}

// The topic must replay to SELECT ... WHERE, whatever comes between the chunks of a snapshot.
func TestATopicReplaysToTheFilteredTable(t *testing.T) {
	t.Parallel()
	for name, messages := range map[string]string{"packed": "{pack: true}", "debezium": "{format: debezium}"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `{tables: 'DB\.t', where: "store IN (1, 2) AND amount >= 0.5", hash: [id], mask: {note: x}}`)
			f.Configure("{topics: {partitions: 3}, snapshot: {rate: 400}, messages: " + messages + "}")
			f.Exec("CREATE TABLE t (id int PRIMARY KEY, store int, amount decimal(4,2), note text)",
				"INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 499) SELECT 2 * i, NULLIF(i % 4, 0), i % 7 / 4, i FROM n")
			f.Relay = f.Start()
			random, snapshot := rand.New(rand.NewPCG(3, 0)), f.Launch("snapshot", f.Expand("DB.t"))
			rig.WaitFor(t, "the snapshot", func() bool {
				f.Exec(randomWrite(random), randomWrite(random), randomWrite(random))
				return !snapshot.Running()
			})
			assert.Equal(t, snapshot.Wait(), 0)
			f.CatchUp(f.Relay)
			f.Run("verify DB.t", 0, fmt.Sprintf("equal (%s rows", f.Value("SELECT COUNT(*) FROM t WHERE store IN (1, 2) AND amount >= 0.5")))
			f.Exec("SET sql_log_bin = 0", "INSERT INTO t VALUES (-1, 1, 1, ''), (-2, 3, 1, '')", "SET sql_log_bin = 1")
			f.Run("verify DB.t", 3, "1 missing, 0 extra, 0 different", "id="+hashOf("-1"))
		})
	}
}

func randomWrite(random *rand.Rand) string {
	id := random.IntN(1000)
	return strings.NewReplacer("ID", fmt.Sprint(id), "STORE", fmt.Sprint(random.IntN(4)), "OTHER", fmt.Sprint(random.IntN(1000))).Replace([]string{
		"UPDATE t SET store = NULLIF(STORE, 0) WHERE id BETWEEN ID AND ID + 20",
		"UPDATE t SET amount = 1.5 - amount WHERE id BETWEEN ID AND ID + 20",
		"UPDATE IGNORE t SET id = OTHER, store = STORE WHERE id >= ID LIMIT 1",
		"REPLACE INTO t VALUES (ID, STORE, 1, 'new')",
		"DELETE FROM t WHERE id BETWEEN ID AND ID + 2",
	}[random.IntN(5)])
}

func TestApplyMakesItsTablesWithTheTypesThatAreSent(t *testing.T) {
	f := newFixture(t, `{tables: 'DB\.t', where: id < 9, hash: [id, email], keep_last: {phone: 1}, drop: [secret]}`)
	f.Configure(fmt.Sprintf(`apply: {address: %q, user: root, tables: [{from: 'DB\.t', to: DB_copy.t}]}`, f.MySQL.Addr))
	f.Relay = f.Start()
	f.Exec("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, email text, phone int NOT NULL, secret text, UNIQUE (phone), KEY (email(100)))",
		"INSERT INTO t VALUES (1, 'a', 15, 's'), (2, 'b', 25, 's'), (9, 'c', 35, 's')", "ALTER TABLE t CHANGE email mail varchar(200)", "UPDATE t SET mail = 'd'")
	f.CatchUp(f.Relay)
	f.Run("apply --once", 0)
	assert.Equal(t, f.Value("SELECT GROUP_CONCAT(DISTINCT mail, phone, '/') FROM DB_copy.t"), hashOf("d")+"*5/")
	assert.Equal(t, f.Value("SELECT COUNT(*) FROM DB_copy.t WHERE id IN ('"+hashOf("1")+"', '"+hashOf("2")+"')"), "2")
	f.Run("tail DB.t --last 1 --follow=false", 0, hashOf("d")[:20])

	f.Relay.Stop()
	f.Configure(`transforms: [{tables: 'DB\.t', hash: [id, email], keep_last: {phone: 1}, drop: [secret]}]`)
	f.Exec("DELETE FROM t WHERE id = 1")
	f.RelayAll()
	f.Run("apply --once", 1, "a filter or a hashed key in transforms was changed")
}
