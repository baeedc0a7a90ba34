package dispatch_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMessagesPassUntouched(t *testing.T) {
	c := newCentral(t, 1)
	const key = `{"database":"shop","table":"users","pk.id":1}`
	const value = `{ "database":"shop", "table":"users", "type":"insert", "data":{"id":1,"d":1.50,"big":18446744073709551615,"s":"\u00e9\/"} }`
	written := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	c.produce(&kgo.Record{Key: []byte(key), Value: []byte(value), Timestamp: written, Headers: []kgo.RecordHeader{
		{Key: "trace", Value: []byte("abc")}, {Key: "binrelay.seq", Value: []byte("999")}, {Key: "binrelay.pipeline", Value: []byte("upstream")},
	}}, &kgo.Record{Key: []byte(key)})
	c.send(order(1))

	records := c.expect(c.Start("dispatch"), arrived(1), "shop.users[2] "+value, "shop.users[2] ")
	canal, row, tombstone := records[0], records[1], records[2]
	if string(row.Key) != key || !row.Time.Equal(written) || !maps.Equal(row.Headers, map[string]string{"trace": "abc", "binrelay.seq": "1", "binrelay.pipeline": c.Name}) {
		t.Errorf("the row has key %s, time %s and headers %v", row.Key, row.Time, row.Headers)
	}
	if string(tombstone.Key) != key || tombstone.Value != nil || canal.Key != nil {
		t.Errorf("a null did not stay null: %+v, %+v", tombstone, canal)
	}
}

func TestStatementsAndFilters(t *testing.T) {
	c := newCentral(t, 1)
	c.Configure(`{tables: {exclude: ['shop\.secrets']}, topics: {partitions: 2}, messages: {ddl: all-partitions}}`)
	statement := func(kind, table string) string {
		return fmt.Sprintf(`{"data":null,"database":"shop","isDdl":true,"sql":"...","table":%q,"type":%q}`, table, kind)
	}
	const maxwell = `{"type":"table-create","database":"shop","table":"b","sql":"..."}`
	c.send(statement("QUERY", ""), `{"type":"database-create","database":"shop"}`, statement("CREATE", "secrets"),
		statement("ERASE", "never_seen"), statement("CREATE", "a"), statement("ERASE", "a"))
	c.produce(&kgo.Record{})
	c.send(maxwell)

	dispatcher := c.Start("dispatch")
	c.expect(dispatcher,
		"shop.a[0] "+statement("CREATE", "a"), "shop.a[0] "+statement("ERASE", "a"),
		"shop.a[1] "+statement("CREATE", "a"), "shop.a[1] "+statement("ERASE", "a"),
		"shop.b[0] "+maxwell, "shop.b[1] "+maxwell)
	if topics := c.Topics(); len(topics) != 2 {
		t.Errorf("topics = %v, want those of a and b", topics)
	}
	_, metrics := dispatcher.Get("/metrics")
	assert.Contains(t, metrics, `reason="no_table"} 3`, `reason="uncaptured"} 1`)
}

func TestThePinOutlastsTheRule(t *testing.T) {
	c := newCentral(t, 1)
	c.Configure(`topics: {rules: [{tables: 'shop\..*', topic: all, key: [tenant]}]}`)
	first, second := `{"id":"3","tenant":"1"}`, `{"id":"1","tenant":"3"}`
	c.send(insert(first, second))
	dispatcher := c.Start("dispatch")
	c.expect(dispatcher, "all[0] "+insert(second), "all[2] "+insert(first))
	dispatcher.Stop()

	c.Configure(`topics: {partitions: 7, rules: []}`)
	c.send(insert(first))
	c.expect(c.Start("dispatch"), "all[0] "+insert(second), "all[2] "+insert(first), "all[2] "+insert(first))
}

func TestAnUnreadableMessageStopsItOrIsADeadLetter(t *testing.T) {
	c := newCentral(t, 1)
	c.send(order(1), "not JSON", order(2))
	c.refuses(1, c.topic+", partition 0, offset 1", "messages.dead_letter_topic")
	if got := c.show(c.Records()); got != arrived(1) {
		t.Fatalf("before the stop came\n%s", got)
	}

	c.Configure("messages: {dead_letter_topic: " + c.Prefix + "dead}")
	letter := c.expect(c.Start("dispatch"), "dead[0] not JSON", arrived(1), arrived(2))[0]
	want := map[string]string{
		"binrelay.seq": "2", "binrelay.pipeline": c.Name, "binrelay.error": "it is not JSON",
		"binrelay.source.topic": c.topic, "binrelay.source.partition": "0", "binrelay.source.offset": "1",
	}
	if !maps.Equal(letter.Headers, want) {
		t.Errorf("headers = %v, want %v", letter.Headers, want)
	}
}

func TestARowWithoutItsKeyIsNotGuessedAt(t *testing.T) {
	c := newCentral(t, 1)
	c.Configure(`topics: {rules: [{tables: 'shop\..*', key: [n]}]}`)
	c.send(order(1))
	dispatcher := c.Start("dispatch")
	c.expect(dispatcher, arrived(1))
	dispatcher.Stop()

	partial := insert(`{"id":"1"}`)
	c.send(partial, order(2))
	c.refuses(1, "partition 0, offset 1", `lacks the column "n"`)
	c.Configure("messages: {dead_letter_topic: " + c.Prefix + "dead}")
	c.expect(c.Start("dispatch"), "dead[0] "+partial, arrived(1), arrived(2))
}

func TestOversizedMessages(t *testing.T) {
	c := newCentral(t, 1)
	c.Configure("messages: {max_bytes: 1KiB}")
	c.Kafka.CreateTopic(c.T, c.Prefix+"dead", 1, map[string]*string{"max.message.bytes": new("4096")})
	row := func(bytes int) string {
		return `{"id":"1","pad":"` + rig.Unique("") + strings.Repeat("x", bytes) + `"}`
	}
	first, second, large := row(600), row(600), insert(row(2000))
	c.send(insert(first, second), large, insert(row(8000)))
	c.refuses(1, "partition 0, offset 1", "messages.max_bytes")

	c.Configure("messages: {dead_letter_topic: " + c.Prefix + "dead}")
	records := c.await(c.Start("dispatch"), 4)
	for i, want := range []string{large, "", insert(first), insert(second)} {
		if got := string(records[i].Value); got != want {
			t.Errorf("message %d = %.100s, want %.100s", i, got, want)
		}
	}
	if headers := records[1].Headers; headers["binrelay.omitted"] != "true" || headers["binrelay.source.offset"] != "2" {
		t.Errorf("the letter that its topic cannot hold has the headers %v", headers)
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	c := newCentral(t, 1)
	c.Configure(`topics: {rules: [{tables: '.*', drop_columns: [card]}]}`)
	c.refuses(2, "drop_columns")

	c.send(order(1))
	c.Configure(`topics: {rules: [{tables: '.*', key: [tenant]}]}`)
	c.refuses(1, `no column "tenant"`)

	c.Configure(`topics: {prefix: "", rules: [{tables: 'loop\..*', topic: '{table}'}, {tables: '.*', topic: ` + c.Prefix + `all}]}`)
	c.send(fmt.Sprintf(`{"type":"table-create","database":"loop","table":%q}`, c.topic))
	c.refuses(1, "which is dispatch.topic")
}
