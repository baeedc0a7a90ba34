package audit_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/checkpoint"
	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// life is a pipeline in Maxwell's format, on a schema with a trigger, a cascade, and two tables without a primary key.
type life struct {
	*audited
	// copy is a session in the database that apply keeps.
	copy *rig.Session
}

var lifeTables = []string{
	"customer (id int PRIMARY KEY, email varchar(64), visits int)",
	"rental (id int PRIMARY KEY, customer int, note text, FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE)",
	"coupon (code varchar(16) NOT NULL UNIQUE, uses int)",
	"visit (customer int)",
}

func TestAPipelinesWholeLife(t *testing.T) {
	t.Parallel()
	l := newLife(t)
	l.takeOverFromMaxwell()
	stopWriting := l.keepWriting()
	for _, part := range []func(){l.loadEveryTable, l.mendThroughAKilledLeader, l.eraseACustomer, l.pauseThroughATakeover, l.stayUpAndSkip, l.retireADroppedTable} {
		if part(); t.Failed() {
			return
		}
	}

	applier := l.Launch("apply")
	l.Run("verify --target", 0)
	stopWriting()
	applier.Stop()
	l.CatchUp(l.Relay)
	l.Run("verify", 0, "DB.customer: equal", "DB.rental: equal", "DB.coupon: equal", "DB.visit: equal")
	l.Run("apply --once", 0)
	for _, table := range []string{"customer", "rental", "coupon", "visit"} {
		query := "SELECT * FROM " + table + " ORDER BY 1"
		assert.Equal(t, l.copy.Query(query), l.SQL.Query(query))
	}
	l.Run("audit --history", 0, " pause ", " resume ", " skip ", " delete ", "DB.rental: ")

	l.Run("destroy --topics --yes", 1, "stop every process")
	l.Relay.Stop()
	rig.WaitFor(t, "the killed relays to be forgotten", func() bool { return l.Call("destroy").Code == 2 })
	l.destroyTopics("--yes --stopped binrelay."+l.Name+".apply", 0, "Done")
	assert.Equal(t, len(l.stateOf(l.Name))+len(l.Kafka.Topics(t, l.canal())), 0)
}

func newLife(t *testing.T) *life {
	l := &life{audited: newAuditedOn(t, rig.StartMySQL(t, rig.MySQL84, fixture.GTIDFlags...))}
	target := rig.SharedMySQL(t, rig.MySQL84)
	l.copy = target.Session(t)
	l.copy.Exec("CREATE DATABASE copy_" + l.DB)
	l.copy.Exec("USE copy_" + l.DB)
	for _, table := range lifeTables {
		l.Exec("CREATE TABLE " + table)
		l.copy.Exec("CREATE TABLE " + table)
	}
	l.Exec("CREATE TRIGGER count_visit AFTER UPDATE ON customer FOR EACH ROW INSERT INTO visit VALUES (NEW.id)")
	l.fill("customer", 1, 50, "#, 'c#@example.com', 0")
	l.fill("rental", 1, 200, "#, 1 + # % 50, 'old'")
	l.fill("coupon", 1, 20, "'c#', 0")
	l.fill("visit", 1, 60, "1 + # % 30")
	l.Configure(fmt.Sprintf(`
http: {stay_up: true}
tables: {exclude: []}
topics: {prefix: %q}
messages: {format: maxwell, maxwell: {partition_by: primary_key}, tombstones: true, snapshots: true, heartbeat: 1s}
functions: {batch: 64KiB}
audit: {grace: 0s}
apply: {address: %q, tables: [{from: 'DB\.(customer|rental|coupon|visit)', to: 'copy_{database}.{table}'}]}`, l.canal(), target.Addr))
	l.Prefix = l.canal()
	return l
}

// fill inserts the rows from..to, with each one's number in place of #.
func (l *life) fill(table string, from, to int, values string) {
	var rows []string
	for i := from; i <= to; i++ {
		rows = append(rows, "("+strings.ReplaceAll(values, "#", fmt.Sprint(i))+")")
	}
	l.Exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ","))
}

func (l *life) recordsOf(table string) []rig.Record {
	return rig.InSequence(l.Kafka.Read(l.T, l.Topic("DB."+table)))
}

// keepWriting changes every table. It leaves alone the customers above 30, whom the test deletes.
func (l *life) keepWriting() (stop func()) {
	session, random, done := l.MySQL.Session(l.T), rand.New(rand.NewPCG(2, 1)), make(chan struct{})
	session.Exec("USE " + l.DB)
	statements := []string{
		"UPDATE customer SET visits = visits + 1 WHERE id = #", "DELETE FROM visit WHERE customer = # LIMIT 1",
		"REPLACE INTO rental VALUES (1000 + #, #, UUID())", "UPDATE coupon SET uses = uses + 1 WHERE code = 'c#'",
	}
	var writing sync.WaitGroup
	writing.Go(func() {
		for {
			statement := strings.ReplaceAll(statements[random.IntN(len(statements))], "#", fmt.Sprint(1+random.IntN(30)))
			if err := session.Try(statement); err != nil {
				l.T.Error(err)
			}
			select {
			case <-done:
				return
			case <-time.After(25 * time.Millisecond):
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); writing.Wait() })
	l.T.Cleanup(stop)
	return stop
}

// killLeader also ends its lease, which is long so that a busy machine does not.
func (l *life) killLeader() {
	l.Relay.Kill()
	assert.NoError(l.T, l.redis.Del(l.T.Context(), "binrelay:{"+l.Name+"}:lease").Err())
	l.Relay = l.Start()
}

// takeOverFromMaxwell starts on Maxwell's file and stored position. tests/switching does so after the real Maxwell.
func (l *life) takeOverFromMaxwell() {
	l.Exec("CREATE DATABASE DB_maxwell", "CREATE TABLE DB_maxwell.positions "+
		"(server_id int unsigned, binlog_file text, binlog_position int unsigned, gtid_set text, client_id text, last_heartbeat_read bigint)")
	l.T.Cleanup(func() { l.Exec("DROP DATABASE DB_maxwell") })
	file, offset, _ := strings.Cut(l.BinlogEnd(), ":")
	l.Exec(fmt.Sprintf("INSERT INTO DB_maxwell.positions VALUES (@@server_id, '%s', %s, NULL, '%s', 1)", file, offset, l.Name),
		"INSERT INTO customer VALUES (51, 'after-maxwell', 0)")
	conf := peers.MaxwellConf(l.T, l.MySQL, l.Kafka, peers.Settings{
		"user": rig.User, "password": rig.Password, "client_id": l.Name, "schema_database": l.DB + "_maxwell", "producer_partition_by": "primary_key",
		"kafka_topic": l.canal() + "%{database}.%{table}", "filter": "exclude: *.*, include: " + l.DB + ".*",
	})
	addr := rig.FreeAddr(l.T)
	env := []string{"BINRELAY_HTTP_LISTEN=" + addr, "BINRELAY_REDIS_URL=" + l.Redis.URL, "BINRELAY_TOPICS_PARTITIONS=2"}
	first := rig.Command{Args: []string{"run", "-c", conf}, Env: env}.Launch(l.T, addr)
	assert.NoError(l.T, first.AwaitReady())
	rig.WaitFor(l.T, "the change after Maxwell's position", func() bool { return len(l.recordsOf("customer")) > 0 })
	first.Stop()
	records := l.recordsOf("customer")
	assert.Equal(l.T, len(records), 1)
	assert.Contains(l.T, string(records[0].Value), "after-maxwell")
	l.Relay = l.Start()
}

func (l *life) loadEveryTable() {
	l.Run(`snapshot DB\..*`, 0, "DB.visit: done", "DB.coupon: done")
	l.Run(`verify DB\..*`, 0)
	l.CatchUp(l.Relay)
	var ends string
	for _, record := range l.Kafka.Read(l.T, l.Topic("snapshot")) {
		ends += string(record.Value)
	}
	l.WantText(ends, `"table":"visit","status":"done"`, `"table":"rental","status":"done"`)
}

func (l *life) mendThroughAKilledLeader() {
	const unlogged = 4000
	l.Exec("DELETE FROM customer WHERE id = 40", "SET sql_log_bin = 0",
		"UPDATE customer SET visits = 7 WHERE id = 41", "DELETE FROM coupon WHERE code = 'c1'")
	l.fill("rental", 10_001, 10_000+unlogged, "#, 45, 'restored'")
	l.Exec("SET sql_log_bin = 1")
	l.Run(`verify --limit 4 DB\..*`, 3, "DB.rental: 4000 missing, 4 extra", "DB.visit: 1 missing", "DB.coupon: 0 missing, 1 extra")

	repairing := l.Launch("verify", "--repair", l.DB+`\..*`)
	rig.WaitFor(l.T, "the first rows of the repair", func() bool {
		entries, err := checkpoint.NewStore(l.redis, l.Name).Section(l.T.Context(), string(catalog.Repairs))
		assert.NoError(l.T, err)
		repair, err := catalog.Repairs.One(entries, change.TableName{Database: l.DB, Table: "rental"})
		assert.NoError(l.T, err)
		return repair != nil && repair.Sent.Inserted > 0
	})
	l.killLeader()
	if repairing.Wait() != 0 {
		l.T.Fatal(repairing.Log())
	}
	restored := slices.DeleteFunc(l.recordsOf("rental"), func(r rig.Record) bool { return !strings.Contains(string(r.Value), "restored") })
	assert.Equal(l.T, len(restored), unlogged)
}

// eraseACustomer checks what compaction would leave of the customer, and of the rentals that the cascade took.
func (l *life) eraseACustomer() {
	l.CatchUp(l.Relay)
	for table, gone := range map[string]string{"customer": "c40@example.com", "rental": `"customer":40,`} {
		last := map[string]string{}
		for _, record := range l.recordsOf(table) {
			last[fmt.Sprint(record.Partition, string(record.Key))] = string(record.Value)
		}
		for key, value := range last {
			if strings.Contains(value, gone) {
				l.T.Errorf("compaction would keep %s under %s", value, key)
			}
		}
	}
}

func (l *life) pauseThroughATakeover() {
	l.Run("pause", 0, "is paused")
	sent := len(l.Records()) // heartbeats too
	l.killLeader()
	l.Run("status", 0, l.Name+": paused")
	l.Run("snapshot DB.coupon", 1, "binrelay resume")
	l.Run("verify --repair DB.coupon", 1, "binrelay resume")

	l.Configure(`topics: {rules: [{tables: 'DB\.coupon', partitions: 3}]}`)
	l.until(config.Undersized, l.Topic("DB.coupon"), repaired, "--apply=undersized")
	assert.Equal(l.T, len(l.Records()), sent)
	l.Run("resume", 0)
	l.CatchUp(l.Relay)
}

func (l *life) stayUpAndSkip() {
	l.Exec("SET binlog_format = STATEMENT", "UPDATE rental SET note = 'skipped' WHERE id = 1", "SET binlog_format = ROW")
	l.Relay.AwaitLog("starts again after", 1)
	assert.Equal(l.T, l.Relay.Metric(`binrelay_state{pipeline="`+l.Name+`",state="stopped"}`), 1)
	l.Run("checkpoint skip --yes", 0, "DB.rental: 1 transaction")
	assert.NoError(l.T, l.Relay.AwaitReady())
	l.Run("verify --repair DB.rental", 0, "1 updated")
}

// The audits are processes of their own, as a CronJob's are.
func (l *life) retireADroppedTable() {
	topic := l.Topic("DB.orders")
	l.Exec("DROP TABLE orders")
	l.CatchUp(l.Relay)
	l.Run("audit --apply --topic "+regexp.QuoteMeta(topic), 3, "dropped")
	rig.WaitFor(l.T, "the finding to reach the metrics", func() bool {
		_, page := l.Relay.Get("/metrics")
		return strings.Contains(page, `binrelay_audit_findings{kind="dropped",pipeline="`+l.Name+`"} 1`)
	})
	l.until(config.Dropped, topic, repaired, "--apply=dropped", "--topic", regexp.QuoteMeta(topic))
	assert.Equal(l.T, l.partitions(topic), 0)
}
