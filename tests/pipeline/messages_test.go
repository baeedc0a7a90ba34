package pipeline_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestKcatShowsCanalMessages(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`topics: {partitions: 1}`)
	f.Exec("CREATE TABLE order_info (id bigint PRIMARY KEY, user_id int, amount decimal(10,2))")
	relay := f.Start()
	f.Exec("SET timestamp = 1700000000",
		"INSERT INTO DB.order_info (id, user_id, amount) VALUES (1, 1001, 99.00)",
		"UPDATE order_info SET amount = 5",
		"DELETE FROM order_info",
		"ALTER TABLE order_info ADD note text")
	f.CatchUp(relay)

	out := f.Kafka.Kcat(t, "-C", "-e", "-q", "-X", "isolation.level=read_committed", "-t", f.Topic("DB.order_info"), "-f", `%h %k %s\n`)
	out = regexp.MustCompile(`"id":[1-9]\d*,"isDdl"`).ReplaceAllString(out, `"id":N,"isDdl"`)
	out = regexp.MustCompile(`"ts":\d{13},`).ReplaceAllString(out, `"ts":N,`)
	out = regexp.MustCompile(`(seq=|"ddl":)\d+`).ReplaceAllString(out, `${1}N`)
	row := func(amount, old, kind string) string {
		return f.Expand(fmt.Sprintf(`binrelay.seq=N,binrelay.pipeline=`+f.Name+` {"database":"DB","table":"order_info","key":{"id":"1"}} `+
			`{"data":[{"id":"1","user_id":"1001","amount":"%s"}],"database":"DB","es":1700000000000,"gtid":"","id":N,"isDdl":false,`+
			`"mysqlType":{"id":"bigint","user_id":"int","amount":"decimal(10,2)"},"old":%s,"pkNames":["id"],"sql":"",`+
			`"sqlType":{"id":-5,"user_id":4,"amount":3},"table":"order_info","ts":N,"type":"%s"}`, amount, old, kind))
	}
	assert.Lines(t, strings.Split(strings.TrimSpace(out), "\n"),
		row("99.00", "null", "INSERT"),
		row("5.00", `[{"amount":"99.00"}]`, "UPDATE"),
		row("5.00", "null", "DELETE"),
		f.Expand(`binrelay.seq=N,binrelay.pipeline=`+f.Name+` {"database":"DB","table":"order_info","ddl":N} `+
			`{"data":null,"database":"DB","es":1700000000000,"gtid":"","id":N,"isDdl":true,"mysqlType":null,"old":null,"pkNames":null,`+
			`"sql":"ALTER TABLE order_info ADD note text","sqlType":null,"table":"order_info","ts":N,"type":"ALTER"}`))
}

func TestTypedValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`messages: {values: typed}`)
	relay := f.Start()
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, amount decimal(10,2), y year, e enum('new','已付','🚚'), s set('a','b','c'), v varchar(9))",
		"INSERT INTO t VALUES (1, 99, 0, '🚚', 'c,a', '7')")
	f.CatchUp(relay)
	f.WantText(string(f.Messages()[1].Value), `[{"id":1,"amount":99.00,"y":0,"e":"🚚","s":"a,c","v":"7"}]`)
}

func TestPackedRowsShareAMessageInEachPartition(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`{messages: {pack: true, ddl: none}, topics: {partitions: 1}}`)
	relay := f.Start()
	f.Exec("CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)",
		"UPDATE t SET v = 1, id = IF(id = 3, 4, id)")
	f.CatchUp(relay)
	f.WantMessages("INSERT t id=1 v=0 id=2 v=0 id=3 v=0", "UPDATE t id=1 v=1 id=2 v=1", "DELETE t id=3 v=0", "INSERT t id=4 v=1")
}

func TestDDLTargets(t *testing.T) {
	t.Parallel()
	for target, want := range map[string][]string{"first-partition": {"0"}, "all-partitions": {"0", "1", "2"}, "none": nil} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.Configure("messages: {ddl: " + target + "}")
			relay := f.Start()
			f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
			f.CatchUp(relay)
			f.WantTopics(map[string]int{"DB.t": 3})
			var got []string
			for _, m := range f.Messages() {
				got = append(got, strconv.Itoa(int(m.Partition)))
			}
			assert.Lines(t, got, want...)
		})
	}
}

func TestEachStatementReachesItsTablesTopics(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.SharedMySQL(t, version))
		f.Configure(`topics: {rules: [{tables: 'DB\.s\d', topic: shards}]}`)
		f.Begin()
		f.Exec("CREATE TABLE a (id int PRIMARY KEY, v int)", "CREATE TABLE s1 LIKE a", "CREATE TABLE s2 LIKE a",
			"CREATE INDEX i ON a (v)", "DROP INDEX i ON a", "TRUNCATE a", "RENAME TABLE a TO b",
			"CREATE VIEW v AS SELECT 1", "RENAME TABLE v TO w",
			"CREATE USER DB IDENTIFIED BY 'hunter2'", "GRANT SELECT ON DB.b TO DB", "DROP USER DB",
			"CREATE TABLE _b_gho LIKE b", "INSERT INTO _b_gho VALUES (1, 1)", "INSERT INTO _b_gho VALUES (2, 2)",
			"RENAME TABLE b TO _b_del, _b_gho TO b", "DROP TABLE IF EXISTS _b_del, never_there, b", "DROP DATABASE DB")
		log := f.RelayAll()
		var got []string
		for _, m := range f.Messages() {
			got = append(got, strings.TrimPrefix(strings.TrimPrefix(m.Topic, f.Prefix), f.DB+".")+": "+m.String())
		}
		assert.Lines(t, got, "a: CREATE a", "shards: CREATE s1", "shards: CREATE s2", "a: CINDEX a", "a: DINDEX a", "a: TRUNCATE a",
			"b: RENAME b", "a: RENAME b", "b: RENAME b", "b: ERASE b", "shards: QUERY")
		f.WantTopics(map[string]int{"DB.a": 3, "DB.b": 3, "shards": 3})
		if n := strings.Count(log, "_b_gho"); n != 1 {
			t.Errorf("the working table is logged %d times, want once:\n%s", n, log)
		}
		leaks := func(r rig.Record) bool { return strings.Contains(string(r.Value), "IDENTIFIED") }
		if strings.Contains(log, "IDENTIFIED") || slices.ContainsFunc(f.Kafka.Read(t, "_binrelay."+f.Name), leaks) {
			t.Error("an account statement is in the log or the catalog")
		}
	})
}

func TestWorkingTablesCanBeCaptured(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`tables: {capture_working: true}`)
	f.Begin()
	f.Exec("CREATE TABLE _t_new (id int PRIMARY KEY)", "INSERT INTO _t_new VALUES (1)")
	f.RelayAll()
	f.WantMessages("CREATE _t_new", "INSERT _t_new id=1")
}

func TestTimeZoneSettingOverridesTheServers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Configure(`{mysql: {time_zone: Europe/Berlin}, messages: {ddl: none}}`)
	f.Begin()
	f.Exec("CREATE TABLE t (ts timestamp NULL, wall datetime)",
		"INSERT INTO t VALUES ('2024-01-01 12:00', '2024-01-01 12:00'), ('2024-07-01 12:00', '2024-07-01 12:00')")
	f.RelayAll()
	f.WantMessages("INSERT t ts=2024-01-01 13:00:00 wall=2024-01-01 12:00:00", "INSERT t ts=2024-07-01 14:00:00 wall=2024-07-01 12:00:00")
}

func TestDevPrintsTopicsAndMessages(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	address := rig.FreeAddr(t)
	dev := rig.Command{
		Args: []string{"dev", "--mysql", f.MySQL.Addr, "--user", rig.User},
		Env:  []string{"BINRELAY_MYSQL_PASSWORD=" + rig.Password, "BINRELAY_HTTP_LISTEN=" + address, f.Expand(`BINRELAY_TABLES_INCLUDE=DB\..*`)},
	}.Launch(t, address)
	assert.NoError(t, dev.AwaitReady())
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (41)")
	rig.WaitFor(t, "the row to be printed", func() bool { return strings.Contains(dev.Log(), `{"data":[{"id":"41"}]`) })
	dev.Stop()
	f.WantText(dev.Log(), "topic DB.t: 6 partitions", `DB.t[0] {"data":null`)
}
