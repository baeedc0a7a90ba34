package routing_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

func TestTheManualPublishesEvents(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixture.On(t, rig.SharedMySQL(t, version))
		f.Configure(fromManual(t, "yaml", 0))
		relay := f.Start()
		f.Exec(strings.Split(strings.TrimSpace(fromManual(t, "sql", 0)), "\n")...)
		f.CatchUp(relay)
		wantEvents(f, `outbox.event.order "42" e1 "{\"total\": 30}"`)
		f.WantTopics(map[string]int{"outbox.event.order": 3})
	})
}

func TestOnlyInsertsAndSnapshotsAreEvents(t *testing.T) {
	t.Parallel()
	// The table has a topic of its own before it becomes an outbox.
	f := begun(t, "topics: {partitions: 2}", createOutbox, "INSERT INTO outbox VALUES ('e0', 'Order', '1', 't', 'old')")
	f.Configure(asOutbox + "\n" + `transforms: [{tables: 'DB\.outbox', where: "type <> 'draft'"}]` + "\nmessages: {max_bytes: 1KiB, dead_letter_topic: " + f.Topic("dead") + "}")
	useFunctions(f)
	relay := f.Start()
	f.Run("snapshot DB.outbox", 0)
	f.Exec("INSERT INTO outbox VALUES ('e1', 'Order', NULL, 't', NULL), ('e2', 'a.b', '', 't', ''), ('e3', 'Order', '1', 'draft', 'no')",
		"UPDATE outbox SET payload = 'changed'", "DELETE FROM outbox", "TRUNCATE outbox", "ALTER TABLE outbox RENAME COLUMN payload TO body, RENAME COLUMN aggregateid TO k",
		"INSERT INTO outbox VALUES ('e4', 'Order', '2', 't', 'new'), ('e5', 'Order', '3', 't', REPEAT('x', 2000))")
	f.CatchUp(relay)
	notice := fmt.Sprintf("%.60q", `{"database":"`+f.DB+`","table":"outbox","key":3,"topic":"`+f.Topic("outbox.event.Order"))
	wantEvents(f, `outbox.event.Order "1" e0 "old"`, `outbox.event.Order null e1 null`, `outbox.event.a.b "" e2 ""`, `outbox.event.Order "2" e4 "new"`, `dead "3"  `+notice)
	f.WantText(relay.Log(), "updates of an outbox table are dropped", "has become an outbox")

	f.Run("explain DB.outbox", 0, "outbox.event.{row.aggregatetype}", `the key "k", the value "body"`)
	f.Run("verify DB.outbox", 1, "it is an outbox")
	f.Run("tail DB.outbox", 2, "is an outbox")
	relay.Stop()
	f.Configure("topics: {rules: []}\nfunctions: {route_url: '', ddl_url: ''}")
	f.WantStop("outbox has changed", "DB.outbox")
}

func TestTheManualSetsTheColumns(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Configure(fromManual(t, "yaml", 1) + "\nmessages: {format: maxwell}")
	f.Exec("CREATE TABLE event (uid binary(2) PRIMARY KEY, kind enum('a', 'b'), subject bigint, name text)", "CREATE TABLE t (id int PRIMARY KEY)")
	f.WantStop(`table "DB.event" sends no column "body"`, "outbox_columns")
	f.Exec("ALTER TABLE event ADD body blob")
	relay := f.Start()
	f.Exec("BEGIN", "INSERT INTO t VALUES (1)", "INSERT INTO event VALUES (x'ff00', 'b', -7, 'Made', x'00ff')", "COMMIT")
	f.CatchUp(relay)
	records := rig.InSequence(f.Records())
	assert.Equal(t, len(records), 2)
	assert.Contains(t, string(records[0].Value), `"commit":true`)
	event := records[1]
	assert.Lines(t, []string{event.Topic, string(event.Key), string(event.Value), event.Headers["id"], event.Headers["eventType"]},
		f.Topic("events_b"), "-7", "\x00\xff", "/wA=", "Made")
	if all := f.Call("verify").Stdout; strings.Contains(all, ".event") || !strings.Contains(all, f.DB+".t: equal") {
		t.Errorf("verify must leave out only the outbox:\n%s", all)
	}
	f.Run("audit", 0)
	f.Run("doctor", 0)
}

func TestEventsAreSentOnceThroughATakeover(t *testing.T) {
	t.Parallel()
	f := begun(t, strings.Replace(asOutbox, "outbox: true", "outbox: true, topic: events", 1)+"\nredis: {lease: 1s}", createOutbox)
	leader, standby := f.Start(), f.Start()
	var want []string
	for i := range 60 {
		f.Exec("BEGIN", fmt.Sprintf("INSERT INTO outbox VALUES ('e%d', 'type%[1]d', '%d', 't', 'p')", i, i%7), "DELETE FROM outbox", "COMMIT")
		want = append(want, fmt.Sprintf(`events "%d" e%d "p"`, i%7, i))
		if i == 30 {
			leader.Kill()
		}
	}
	f.CatchUp(standby)
	wantEvents(f, want...)
}

func TestEventsAreThoseOfDebeziumsRouter(t *testing.T) {
	rig.Thorough(t)
	const partitions, text = 5, "org.apache.kafka.connect.storage.StringConverter"
	f, theirs := fixture.On(t, peers.StartMySQL(t)), rig.Unique("peer")+"."
	f.Configure(fmt.Sprintf(`topics: {partitions: %d, rules: [{tables: 'DB\.outbox', outbox: true, outbox_columns: {headers: {eventType: type}}}]}`, partitions))
	types := []string{"order", "Order", "com.acme.Invoice"}
	t.Cleanup(func() { f.Kafka.DeleteTopics(t, theirs) })
	for _, name := range append(types, "last") {
		f.Kafka.CreateTopic(t, theirs+"outbox.event."+name, partitions, nil)
	}
	f.Exec(strings.Replace(createOutbox, "payload text", "payload json", 1), `INSERT INTO outbox VALUES ('before', 'order', 'x', 'Old', '[1]')`)
	f.Configure("snapshot: {initial: true}")
	relay := f.Start()
	rig.WaitFor(t, "the snapshot", func() bool { return len(f.Records()) == 1 })
	peer := peers.StartDebezium(t, f.MySQL, f.Kafka, peers.Settings{"key.converter": text, "value.converter": text}, peers.Settings{
		"topic.prefix": "source", "table.include.list": f.DB + ".outbox", "snapshot.mode": "initial",
		"transforms": "outbox", "transforms.outbox.type": "io.debezium.transforms.outbox.EventRouter",
		"transforms.outbox.route.topic.replacement":           theirs + "outbox.event.${routedByValue}",
		"transforms.outbox.table.fields.additional.placement": "type:header:eventType",
	})
	for i := range 60 {
		f.Exec("BEGIN", fmt.Sprintf(`INSERT INTO outbox VALUES ('e%d', '%s', '%s%d', 'Made', '{"n": %[1]d, "é": [true, null]}')`, i, types[i%3], strings.Repeat("kü", i%5), i))
		if i%2 == 0 {
			f.Exec(fmt.Sprintf("DELETE FROM outbox WHERE id = 'e%d'", i))
		}
		f.Exec("COMMIT")
	}
	f.Exec("UPDATE outbox SET type = 'Changed'", "INSERT INTO outbox VALUES ('null', 'order', 'x', 'Empty', NULL), ('empty', 'order', '', 'Empty', '1')")
	// An event may overtake the rest of its batch, but an event of the next batch cannot.
	for i := range 2 {
		f.Exec(fmt.Sprintf("INSERT INTO outbox VALUES ('last%d', 'last', 'x', 'Last', '1')", i))
		peer.WaitFor("the last event", func() bool { return len(f.Kafka.Read(t, theirs+"outbox.event.last")) > i })
	}
	f.CatchUp(relay)

	want := normalized(t, f.Kafka.Read(t, theirs), theirs)
	assert.Equal(t, len(want), 65)
	// The one difference, which the manual lists.
	assert.Contains(t, string(f.Kafka.Read(t, theirs+"outbox.event.com")[0].Value), `[true,null]`)
	assert.Contains(t, string(f.Kafka.Read(t, f.Topic("outbox.event.com"))[0].Value), `[true, null]`)
	assert.Lines(t, normalized(t, f.Records(), f.Prefix), want...)
}

// normalized writes events in the order of their partitions and offsets, with their JSON in one layout.
func normalized(t *testing.T, records []rig.Record, prefix string) (lines []string) {
	t.Helper()
	slices.SortStableFunc(records, func(a, b rig.Record) int { return strings.Compare(a.Topic, b.Topic) })
	for _, r := range records {
		value := []byte("no value")
		if r.Value != nil {
			var err error
			value, err = json.Marshal(json.RawMessage(r.Value))
			assert.NoError(t, err)
		}
		lines = append(lines, fmt.Sprintf("%s[%d] %q %s %s %s", strings.TrimPrefix(r.Topic, prefix), r.Partition, r.Key, r.Headers["id"], r.Headers["eventType"], value))
	}
	return lines
}
