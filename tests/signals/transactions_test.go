// Package signals_test covers the messages that are about the changes: transactions, heartbeats and schema changes.
package signals_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

func newFixture(t *testing.T, settings string) *fixture.Pipeline {
	t.Helper()
	t.Parallel()
	return prepare(fixture.New(t), settings)
}

func prepare(f *fixture.Pipeline, settings string) *fixture.Pipeline {
	f.T.Helper()
	f.Configure(settings)
	f.T.Cleanup(func() { f.Kafka.DeleteTopics(f.T, f.Name) }) // the topic of schema changes lacks the prefix's dot
	f.Exec("CREATE TABLE a (id int PRIMARY KEY, v longtext)", "CREATE TABLE b (id int PRIMARY KEY, v longtext)")
	return f
}

// fill inserts rows of 10 kB, each by a statement of its own.
func fill(f *fixture.Pipeline, table string, first, count int) {
	for id := first; id < first+count; id++ {
		f.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%d, REPEAT('x', 10000))", table, id))
	}
}

func inFunctions(f *fixture.Pipeline) {
	f.Configure(fmt.Sprintf("functions: {route_url: http://%[1]s/route, ddl_url: http://%[1]s/ddl}", f.Start("serve").Addr))
}

func TestTransactionsCountWhatIsSent(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := prepare(fixture.On(t, rig.SharedMySQL(t, version)), `
messages: {format: debezium, transactions: true, heartbeat: 100ms}
functions: {batch: 64KiB}
transforms: [{tables: 'DB\.b', where: id < 100}]`)
		inFunctions(f)
		relay := f.Start()
		f.Exec("BEGIN", "INSERT INTO a VALUES (1, ''), (2, '')", "INSERT INTO b VALUES (1, ''), (100, '')", "DELETE FROM a WHERE id = 1", "COMMIT",
			"UPDATE a SET id = 3 WHERE id = 2", // a delete, a tombstone and a create
			"INSERT INTO b VALUES (101, '')",   // filtered out
			"BEGIN", "INSERT INTO a VALUES (4, '')", "ROLLBACK",
			"XA START 'DB'", "INSERT INTO a VALUES (5, '')", "XA END 'DB'", "XA PREPARE 'DB'", "XA COMMIT 'DB'",
			"CREATE TABLE c (PRIMARY KEY (id)) SELECT id FROM a", "BEGIN")
		fill(f, "b", 10, 15)
		fill(f, "a", 10, 15)
		fill(f, "b", 200, 10)
		f.Exec("COMMIT")
		f.Run("snapshot DB.c", 0)
		f.AwaitHeartbeat()
		relay.Stop()
		assert.Lines(t, f.Transactions(), "a=3 b=1", "a=2", "a=1", "c=2", "b=15 a=15")
		var snapshot []string
		for _, record := range f.Records() {
			if value := gjson.ParseBytes(record.Value); value.Get("op").Str == "r" {
				snapshot = append(snapshot, value.Get("transaction").Raw+record.Headers["binrelay.transaction"])
			}
		}
		assert.Lines(t, snapshot, "null", "null")
	})
}

// A row that is too large stops the first leader at a known point within the transaction.
func TestANewLeaderGoesOnCounting(t *testing.T) {
	t.Parallel()
	for _, delivery := range []string{"exactly-once", "at-least-once"} {
		t.Run(delivery, func(t *testing.T) {
			f := newFixture(t, "{messages: {format: debezium, transactions: true, heartbeat: 100ms, max_bytes: 1MiB}, functions: {batch: 64KiB}}")
			f.Configure("{kafka: {delivery: " + delivery + "}, topics: {settings: {max.message.bytes: '4000000'}}}")
			f.Begin()
			f.Exec("BEGIN")
			fill(f, "a", 1, 20)
			f.Exec("INSERT INTO b VALUES (0, REPEAT('x', 1100000))")
			fill(f, "a", 21, 5)
			f.Exec("COMMIT")
			f.WantStop("messages.max_bytes")
			assert.Lines(t, f.Transactions(), "unfinished")
			f.Configure("messages: {max_bytes: 2MiB}")
			f.Start()
			f.AwaitHeartbeat()
			assert.Lines(t, f.Transactions(), "a=25 b=1")
		})
	}
}

// A repeat is read in other batches, and among other heartbeats.
func TestNumbersDependOnTheBinlogAlone(t *testing.T) {
	f := newFixture(t, "messages: {transactions: true, schema_changes: true, heartbeat: 100ms}")
	start := f.BinlogEnd()
	f.Configure(fmt.Sprintf("{functions: {batch: 64KiB}, mysql: {start: '%s'}}", start))
	again := rig.NewPipeline(t, f.MySQL, f.Kafka, f.Redis)
	again.Configure(fmt.Sprintf(`{tables: {include: ['%s\..*']}, messages: {transactions: true, schema_changes: true}, mysql: {start: '%s'}}`, f.DB, start))
	t.Cleanup(func() { f.Kafka.DeleteTopics(t, again.Name) })
	f.Start()
	for round := range 2 {
		f.Exec("BEGIN")
		fill(f, "a", 100*round, 15)
		f.Exec("COMMIT", fmt.Sprintf("ALTER TABLE b ADD c%d int", round))
		f.AwaitHeartbeat()
	}
	again.CatchUp(again.Start())
	assert.Lines(t, f.Transactions(), "a=15", "a=15")
	assert.Lines(t, numbered(f, again.Name), numbered(f, f.Name)...)
}

// numbered lists a pipeline's messages about the fixture's database, with their numbers.
func numbered(f *fixture.Pipeline, pipeline string) (lines []string) {
	for _, record := range rig.InSequence(f.Kafka.Read(f.T, pipeline)) {
		if strings.Contains(string(record.Value), f.DB) {
			lines = append(lines, fmt.Sprintln(record.Seq(), strings.TrimPrefix(record.Topic, pipeline), string(record.Key)))
		}
	}
	return lines
}

func TestRoutedRowsAndEventsCountUnderTheirTables(t *testing.T) {
	f := newFixture(t, `
messages: {transactions: true}
functions: {batch: 64KiB}
topics: {rules: [{tables: 'DB\.a', topic: 'a_{row.v}'}, {tables: 'DB\.outbox', outbox: true}]}`)
	f.Exec("CREATE TABLE outbox (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload longtext)")
	f.Start()
	f.Exec("INSERT INTO a VALUES (1, 'east'), (2, 'west')", "UPDATE a SET v = 'west' WHERE id = 1", "BEGIN")
	for id := range 20 {
		f.Exec(fmt.Sprintf("INSERT INTO outbox VALUES (%d, 'order', 'k', REPEAT('1', 10000))", id))
	}
	f.Exec("DELETE FROM outbox", "COMMIT") // the last batches have nothing to send but the END
	rig.WaitFor(t, "the END", func() bool {
		return slices.ContainsFunc(f.Kafka.Read(t, f.Topic("transaction")), func(r rig.Record) bool { return strings.Contains(string(r.Value), f.DB+".outbox") })
	})
	assert.Lines(t, f.Transactions(), "a=2", "a=2", "outbox=20")
}

func TestPackedRowsNameTheirTransaction(t *testing.T) {
	f := newFixture(t, "{messages: {transactions: true, pack: true}, topics: {partitions: 1}}")
	relay := f.Start()
	f.Exec("INSERT INTO a VALUES (1, ''), (2, '')", "INSERT INTO a VALUES (3, '')")
	f.CatchUp(relay)
	var rows, ends []string
	for _, record := range f.Records() {
		switch value := gjson.ParseBytes(record.Value); {
		case record.Topic == f.Topic("DB.a"):
			rows = append(rows, record.Headers["binrelay.transaction"]+" "+value.Get("data.#").Raw)
		case strings.Contains(value.Raw, f.DB):
			ends = append(ends, value.Get("id").Str+" "+value.Get("event_count").Raw)
		}
	}
	if len(rows) != 2 || !slices.Equal(rows, ends) {
		t.Errorf("the messages have %q, and the ENDs %q", rows, ends)
	}
}

func TestSchemaChangesDescribeOnlyWhatIsSent(t *testing.T) {
	f := newFixture(t, `{messages: {schema_changes: true, ddl: none}, topics: {rules: [{tables: 'DB\.c', drop_columns: [secret]}]}}`)
	inFunctions(f)
	relay := f.Start()
	f.Exec("CREATE TABLE c (id int PRIMARY KEY, secret int)", "ALTER TABLE c ADD n decimal(5,2) unsigned", "TRUNCATE c",
		"RENAME TABLE a TO z", "DROP TABLE z, c", "DROP DATABASE DB")
	f.CatchUp(relay)
	var got []string
	for _, record := range f.Kafka.Read(t, f.Name) {
		if record.Topic == f.Name && string(record.Key) == f.Expand(`{"databaseName":"DB"}`) {
			got = append(got, gjson.GetBytes(record.Value, "[source.table,tableChanges.0.type,tableChanges.0.table.columns.#.typeName]").Raw)
		}
	}
	assert.Lines(t, got, `["c","CREATE",["INT"]]`, `["c","ALTER",["INT","DECIMAL UNSIGNED"]]`,
		`["z","ALTER",["INT","LONGTEXT"]]`, `["c","DROP"]`, `["z","DROP"]`, `[null]`)
}
