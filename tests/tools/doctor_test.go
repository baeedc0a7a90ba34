package tools_test

import (
	"database/sql"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"

	"binrelay/infra/doctor"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

type diagnosis struct {
	f       *fixture.Pipeline
	results []doctor.Result
}

// diagnose checks that the exit status agrees with the results, and that each problem has a remedy.
func diagnose(f *fixture.Pipeline, args ...string) diagnosis {
	f.T.Helper()
	result := f.Call(append([]string{"doctor", "--json"}, args...)...)
	d, status := diagnosis{f, decode[[]doctor.Result](f.T, result.Stdout+result.Stderr)}, 0
	for _, r := range d.results {
		if r.Verdict == doctor.Problem {
			status = 3
		}
		if r.Verdict != doctor.OK {
			f.T.Logf("%s %s %s: %s => %s", r.Verdict, r.Check, r.Server, r.Detail, r.Remedy)
		}
		if (r.Verdict == doctor.Problem || r.Verdict == doctor.Warning) == (r.Remedy == "") {
			f.T.Errorf("the remedy does not suit %+v", r)
		}
	}
	if result.Code != status || strings.Contains(result.Stdout, rig.Password) || strings.Contains(result.Stdout, "hunter2") {
		f.T.Errorf("exit status %d, want %d and no password: %s", result.Code, status, result.Stdout)
	}
	return d
}

// want looks for a result with all the words, but without those that begin with "!".
func (d diagnosis) want(check string, verdict doctor.Verdict, words ...string) diagnosis {
	d.f.T.Helper()
	if !slices.ContainsFunc(d.results, func(r doctor.Result) bool {
		return r.Check == check && r.Verdict == verdict && !slices.ContainsFunc(words, func(word string) bool {
			word, unwanted := strings.CutPrefix(word, "!")
			return strings.Contains(r.Server+" "+r.Detail+" "+r.Remedy, d.f.Expand(word)) == unwanted
		})
	}) {
		d.f.T.Errorf("no %s %s with %q in %+v", check, verdict, words, d.results)
	}
	return d
}

func (d diagnosis) wantOK(checks ...string) diagnosis {
	d.f.T.Helper()
	for _, check := range checks {
		d.want(check, doctor.OK)
	}
	return d
}

func TestDoctorPassesAHealthyPipelineAndLeavesNoTrace(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.SharedMySQL(t, version))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE RESTRICT)")
		before := storedState(f)
		diagnose(f).wantOK("mysql.connection", "mysql.binlog", "mysql.retention", "mysql.grants", "mysql.server-id", "mysql.time-zone",
			"tables.patterns", "tables.readable", "tables.keys", "tables.cascades",
			"kafka.connection", "kafka.transactions", "kafka.rights", "redis.connection", "redis.takeover", "redis.eviction").
			want("kafka.topics", "ok", "create 2").want("mysql.position", "ok", "never run").
			want("kafka.replication", "warning", "one broker").want("redis.persistence", "warning", "appendonly")
		wantUnchanged(f, before)
		client := redis.NewClient(&redis.Options{Addr: rig.SharedRedis(t).Addr})
		defer client.Close()
		if keys, err := client.Keys(t.Context(), "*"+f.Name+"*").Result(); err != nil || len(keys) > 0 {
			t.Errorf("Redis has the keys %q (%v)", keys, err)
		}

		relay := f.Start()
		f.CatchUp(relay)
		if !version.IsMariaDB() { // which lists no uuid
			wantReplicasWithUUIDs(f)
		}
		f.Run("doctor", 0, "0 problems, 2 warnings", "create 0", "holds all that follows", "Remedy: ")
		f.CatchUp(relay)
		if faults := relay.Metric("binrelay_faults_total"); faults != 0 {
			t.Errorf("the relay counts %v faults", faults)
		}
	})
}

// wantReplicasWithUUIDs checks the list that doctor and failover tools read, while a relay runs.
func wantReplicasWithUUIDs(f *fixture.Pipeline) {
	f.T.Helper()
	replicas, err := f.SQL.Run("SHOW SLAVE HOSTS")
	if err != nil {
		replicas = f.SQL.Query("SHOW REPLICAS")
	}
	if !slices.ContainsFunc(replicas, func(row []sql.NullString) bool { return uuid.Validate(row[len(row)-1].String) == nil }) {
		f.T.Errorf("the relay is not listed with a uuid: %v", replicas)
	}
}

func TestDoctorNamesAllOfAServersProblemsAtOnce(t *testing.T) {
	onEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.StartMySQL(t, version, "--binlog-row-image=MINIMAL", "--binlog-expire-logs-seconds=3600",
			"--binlog-ignore-db=unlogged", "--default-time-zone=+08:00"))
		f.Exec("SET GLOBAL binlog_format = MIXED", "CREATE TABLE parent (id int PRIMARY KEY)", "CREATE TABLE heap (v int UNIQUE)", "CREATE TABLE ruled (v int)",
			"CREATE TABLE coded (code int NOT NULL UNIQUE)",
			"CREATE TABLE child (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE)",
			"CREATE TABLE orphan (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE NO ACTION ON UPDATE SET NULL)",
			"CREATE DATABASE unlogged", "CREATE TABLE unlogged.t (id int PRIMARY KEY)", "CREATE TABLE unlogged.hidden (id int PRIMARY KEY, v int)",
			"CREATE USER DB IDENTIFIED BY 'hunter2'", "GRANT REPLICATION CLIENT ON *.* TO DB", "GRANT SELECT ON DB.* TO DB",
			"GRANT SELECT ON unlogged.t TO DB", "GRANT SELECT (id) ON unlogged.hidden TO DB")
		f.Configure(`{mysql: {user: DB, password: hunter2}, tables: {include: ['DB\..*', 'unlogged\..*', 'DB\.parnet'], exclude: ['tmp']},
			topics: {rules: [{tables: 'DB\.ruled', key: [v]}, {tables: 'DB\.rule.', partitions: 2}, {tables: 'DB\.child', key: [tenant]}]}}`)
		d := diagnose(f).
			want("mysql.binlog", "problem", "binlog_format=MIXED").want("mysql.binlog", "problem", "binlog_row_image=FULL").
			want("mysql.grants", "problem", "GRANT REPLICATION SLAVE ON *.* TO `DB`@`%`").want("mysql.time-zone", "ok", "UTC+08:00").
			want("tables.patterns", "problem", "parnet", "nearest table is DB.parent").want("tables.patterns", "warning", "tables.exclude 'tmp'").
			want("tables.patterns", "warning", "topics.rules[2] applies to no table").
			want("tables.readable", "problem", "binlog_ignore_db", "unlogged").want("tables.readable", "problem", "unlogged.hidden", "grant SELECT").
			want("tables.keys", "problem", "DB.heap", "!DB.ruled", "!DB.coded").want("tables.keys", "warning", "DB.coded (code)", "!DB.heap").
			want("kafka.topics", "problem", `no column "tenant"`)
		if version != rig.MySQL57 { // which counts in days
			d.want("mysql.retention", "problem", "1h0m0s", "604800")
		}
		if version != rig.MySQL96 { // which logs them
			d.want("tables.cascades", "problem", "DB.child (ON DELETE CASCADE)", "DB.orphan (ON UPDATE SET NULL)", "!DB.parent")
		}
		f.Exec("REVOKE ALL PRIVILEGES, GRANT OPTION FROM DB")
		f.Configure(`mysql: {time_zone: CST}`)
		diagnose(f).want("mysql.grants", "problem", "lacks SELECT, REPLICATION SLAVE, REPLICATION CLIENT").want("mysql.time-zone", "problem", "mysql.time_zone")
		f.Configure(`mysql: {password: hunter2x}`)
		diagnose(f).want("mysql.connection", "problem", "mysql.password").wantOK("kafka.connection", "redis.connection")
	})
}

func TestDoctorFindsClashingIDsAndNoBinlog(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.SQL.Query("SELECT @@server_id")[0][0].String
	twin := rig.StartMySQL(t, rig.MySQL84, "--skip-log-bin")
	twin.Session(t).Exec("SET GLOBAL server_id = " + id)
	f.Configure(fmt.Sprintf("mysql: {address: ['%s', '%s']}", f.MySQL.Addr, twin.Addr))
	diagnose(f).want("mysql.server-id", "problem", twin.Addr, "server_id "+id).want("mysql.binlog", "problem", twin.Addr, "--log-bin").
		want("mysql.binlog", "problem", f.MySQL.Addr, "gtid_mode=ON").want("mysql.binlog", "warning", twin.Addr, "--log-slave-updates")

	twin.Session(t).Exec("SET GLOBAL server_id = 7")
	replica := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{ServerID: 7, Host: f.MySQL.Addr, User: rig.User, Password: rig.Password})
	defer replica.Close()
	if _, err := replica.StartSync(mysql.Position{Name: "mysql-bin.000001", Pos: 4}); err != nil {
		t.Fatal(err)
	}
	diagnose(f).want("mysql.server-id", "problem", "a replica of "+f.MySQL.Addr, "server_id 7")
}

func TestDeadServersHideNoOther(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer silent.Close()
	const all = "{mysql: {address: '%s'}, kafka: {brokers: ['%[1]s']}, redis: {url: 'redis://:hunter2@%[1]s'}, functions: {route_url: 'http://%[1]s', ddl_url: 'http://%[1]s', token: hunter2hunter2hunter2}}"
	for _, address := range []string{rig.FreeAddr(t), silent.Addr().String()} {
		f := fixture.New(t)
		f.Configure(fmt.Sprintf(all, address))
		diagnose(f, "--timeout=1s").want("mysql.connection", "problem", "mysql.address").want("kafka.connection", "problem", "kafka.brokers").
			want("redis.connection", "problem", "redis.url").want("functions.route", "problem", "functions.route_url").
			want("functions.ddl", "problem", "functions.ddl_url")
	}
	f, dead := fixture.New(t), rig.FreeAddr(t)
	f.Configure(fmt.Sprintf("{mysql: {address: ['%s', '%s']}, kafka: {brokers: ['%[1]s']}}", dead, f.MySQL.Addr))
	diagnose(f).want("mysql.connection", "problem", dead).want("mysql.connection", "ok", f.MySQL.Addr).wantOK("tables.keys", "redis.eviction")
}

func TestDoctorJudgesRedis(t *testing.T) {
	t.Parallel()
	f, server := fixture.New(t), rig.StartRedis(t, "--appendonly", "yes", "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru")
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer client.Close()
	do := func(args ...any) {
		t.Helper()
		assert.NoError(t, client.Do(t.Context(), args...).Err())
	}
	f.Configure(fmt.Sprintf("redis: {url: '%s'}", server.URL))
	diagnose(f).want("redis.eviction", "problem", "volatile-lru", "noeviction").wantOK("redis.persistence")

	do("ACL", "SETUSER", "relay", "on", ">hunter2", "~binrelay:*", "+@read", "+@write", "+@scripting", "+@connection")
	f.Configure(fmt.Sprintf("redis: {url: 'redis://relay:hunter2@%s'}", server.Addr))
	diagnose(f).wantOK("redis.connection").want("redis.eviction", "skipped").want("redis.takeover", "warning", "+subscribe")
	do("ACL", "SETUSER", "relay", "&binrelay:*", "+subscribe", "+pubsub|numsub")
	diagnose(f).wantOK("redis.takeover")
	do("ACL", "SETUSER", "relay", "-@write")
	diagnose(f).want("redis.connection", "problem", "refuses to write")
}
