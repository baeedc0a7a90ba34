package signals_test

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

var workload = []string{
	"BEGIN", "INSERT INTO a VALUES (1, ''), (2, '')", "INSERT INTO b VALUES (1, '')", "DELETE FROM a WHERE id = 1", "COMMIT",
	"UPDATE a SET id = 3 WHERE id = 2",
	"CREATE TABLE other.t (id int PRIMARY KEY)", "INSERT INTO other.t VALUES (1)",
	`CREATE TABLE c (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, i1 tinyint NOT NULL DEFAULT 1, u1 tinyint unsigned, i2 smallint, i3 mediumint, i4 int unsigned,
		n decimal(7,2), f float, d double, bits bit(5), c char(3), v varchar(9) CHARACTER SET latin1, t text, bi binary(2), vb varbinary(4), bl blob,
		e enum('x','y'), s set('p','q'), j json, y year, da date, ti time(3), dt datetime(6), ts timestamp NULL, p point) CHARSET utf8mb4`,
	"ALTER TABLE c DROP p, ADD z int", "ALTER TABLE c ADD INDEX (z)", "TRUNCATE c", "RENAME TABLE c TO d", "DROP TABLE d",
	"INSERT INTO a VALUES (4, ''), (5, ''), (6, ''), (7, ''), (8, '')",
}

// differing has, by the words of its row in the manual's table, each field that may differ.
var differing = map[string][]string{
	"`source.version` is its own":  {"source.version"},
	"Times may have milliseconds":  {"ts_ms", "source.ts_ms", "source.ts_us", "source.ts_ns"},
	"A column has `optional`":      {"optional", "autoIncremented", "generated", "defaultValueExpression"},
	"A heartbeat has only `ts_ms`": {"file", "pos", "gtids", "seq"},
}

// One Debezium serves both halves, since it takes long to start.
func TestBesideDebeziumAndAfterIt(t *testing.T) {
	rig.Thorough(t)
	for name, flags := range map[string][]string{"gtids": fixture.GTIDFlags, "offsets": nil} {
		t.Run(name, func(t *testing.T) {
			mysql := peers.StartMySQL(t, flags...)
			f := prepare(fixture.With(t, fixture.Options{MySQL: mysql, Database: "shop"}), "{}")
			f.Exec("CREATE DATABASE other")
			settings := fmt.Sprintf(`{tables: {include: ['shop\..*']}, messages: {format: debezium, transactions: true, heartbeat: 1s, schema_changes: true, debezium: {name: %s%s}}}`, f.Name, "%s")
			beside := rig.NewPipeline(t, mysql, f.Kafka, f.Redis)
			beside.Configure(fmt.Sprintf(settings, ", schemas: true"))
			t.Cleanup(func() { f.Kafka.DeleteTopics(t, beside.Name) })
			rest := "http://" + rig.FreeAddr(t)
			debezium := startDebezium(f, rest)
			relay := beside.Start()
			f.Exec(workload...)
			debezium.WaitFor("the last END and a heartbeat", func() bool {
				return len(rowsOf(f, f.Name)) == 11 && len(f.Kafka.Read(t, "__debezium-heartbeat."+f.Name)) > 0 &&
					slices.ContainsFunc(f.Kafka.Read(t, f.Topic("transaction")), func(r rig.Record) bool { return payload(r.Value).Get("event_count").Int() == 5 })
			})
			offsets := stopDebezium(t, debezium, rest)
			rig.WaitFor(t, "our messages", func() bool {
				return len(rowsOf(f, beside.Name)) == 11 && len(f.Kafka.Read(t, beside.Prefix+"heartbeat")) > 0
			})
			beside.CatchUp(relay)
			relay.Stop()
			compare(t, messagesOf(f, f.Name), messagesOf(f, beside.Name))
			f.Configure(fmt.Sprintf(settings, ""))
			takeOver(f, offsets)
		})
	}
}

// startDebezium gives it the fixture's prefix. Only its values have schemas, so that it hashes keys as we do.
func startDebezium(f *fixture.Pipeline, rest string) *peers.Peer {
	heartbeats := "__debezium-heartbeat." + f.Name
	f.T.Cleanup(func() { f.Kafka.DeleteTopics(f.T, heartbeats) })
	for topic, partitions := range map[string]int32{f.Topic("DB.a"): 13, f.Topic("DB.b"): 13, f.Topic("transaction"): 1, f.Name: 1, heartbeats: 1} {
		_, err := f.Kafka.Admin(f.T).CreateTopic(f.T.Context(), partitions, 1, nil, topic)
		assert.NoError(f.T, err)
	}
	return peers.StartDebezium(f.T, f.MySQL, f.Kafka, peers.Settings{"listeners": rest, "value.converter.schemas.enable": "true"}, peers.Settings{
		"topic.prefix": f.Name, "database.include.list": "shop",
		"provide.transaction.metadata": "true", "heartbeat.interval.ms": "1000", "include.schema.changes": "true",
	})
}

// stopDebezium does as the manual says, and returns Kafka Connect's answer about the offsets.
func stopDebezium(t *testing.T, debezium *peers.Peer, rest string) (offsets string) {
	call := func(method, path string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, rest+"/connectors/peer/"+path, nil)
		assert.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		assert.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		assert.NoError(t, err)
		return string(body)
	}
	call(http.MethodPut, "stop")
	debezium.WaitFor("its stop", func() bool {
		return gjson.Get(call(http.MethodGet, "status"), "[connector.state,tasks.#]").Raw == `["STOPPED",0]`
	})
	debezium.WaitFor("its offsets", func() bool { offsets = call(http.MethodGet, "offsets"); return strings.Contains(offsets, `"pos"`) })
	debezium.Stop()
	t.Logf("Debezium has stored %s", offsets)
	return offsets
}

// takeOver changes every row while nothing runs, and then starts from Debezium's offset on Debezium's topics.
func takeOver(f *fixture.Pipeline, offsets string) {
	f.Exec("UPDATE a SET v = 'later'", "INSERT INTO a VALUES (9, 'later')")
	f.Env = []string{"BINRELAY_MYSQL_START=debezium:" + offsets}
	f.CatchUp(f.Start())
	partitions, final, ours := map[string]int32{}, map[string]string{}, 0
	for _, record := range f.Kafka.Read(f.T, f.Topic("DB.a")) {
		key := string(record.Key)
		if partition, seen := partitions[key]; seen && partition != record.Partition {
			f.T.Errorf("key %s is in partitions %d and %d", key, partition, record.Partition)
		}
		partitions[key], final[key] = record.Partition, payload(record.Value).Get("after.v").Str
		if record.Seq() > 0 {
			ours++
		}
	}
	maps.DeleteFunc(final, func(_, v string) bool { return v != "later" })
	assert.Lines(f.T, slices.Sorted(maps.Keys(final)), `{"id":3}`, `{"id":4}`, `{"id":5}`, `{"id":6}`, `{"id":7}`, `{"id":8}`, `{"id":9}`)
	if ours != 7 && ours != 7+5 {
		f.T.Errorf("we sent %d rows, want the 7 new ones, and at most Debezium's last transaction again", ours)
	}
	f.Run("verify DB.a", 0)
}

func payload(value []byte) gjson.Result { return gjson.GetBytes(value, "[payload,@this].0") }

func rowsOf(f *fixture.Pipeline, prefix string) []rig.Record {
	return slices.DeleteFunc(f.Kafka.Read(f.T, prefix+".shop."), func(r rig.Record) bool { return r.Value == nil })
}

// messagesOf gives the messages under a prefix the names by which they are paired. Of a row it keeps the transaction block.
func messagesOf(f *fixture.Pipeline, prefix string) map[string]gjson.Result {
	messages, begins := map[string]gjson.Result{}, map[string]gjson.Result{}
	for _, record := range slices.Concat(f.Kafka.Read(f.T, prefix), f.Kafka.Read(f.T, "__debezium-heartbeat."+prefix)) {
		whole, value, key := gjson.ParseBytes(record.Value), payload(record.Value), payload(record.Key).Raw
		switch {
		case record.Value == nil || strings.Contains(value.Raw, rig.MarkerDatabase+".markers") || value.Get("source.db").Str == rig.MarkerDatabase:
		case strings.Contains(record.Topic, "heartbeat"):
			messages["heartbeat "+key] = whole
		case record.Topic == prefix && value.Get("[source.snapshot,databaseName]").Raw == `["false","shop"]`:
			// Debezium rewrites a DROP.
			asLogged := strings.NewReplacer("TABLE `shop`.`d`", "TABLE `d` /* generated by server */")
			messages["DDL "+key+value.Get("source.pos").Raw] = gjson.Parse(asLogged.Replace(whole.Raw))
		case value.Get("status").Str == "BEGIN":
			begins[key] = whole
		case value.Get("event_count").Int() > 0: // Debezium also tells of transactions without a captured row
			messages["BEGIN "+key], messages["END "+key] = begins[key], whole
		case value.Get("op").Exists():
			messages["row "+value.Get("[source.table,op,source.pos,source.row]").Raw] = value.Get("{transaction}")
		}
	}
	return messages
}

func compare(t *testing.T, theirs, ours map[string]gjson.Result) {
	assert.Lines(t, slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(theirs))...)
	manual, err := os.ReadFile("../../docs/signals.md")
	assert.NoError(t, err)
	allowed := map[string]bool{}
	for words, fields := range differing {
		assert.Contains(t, string(manual), "| "+words)
		for _, field := range fields {
			allowed[field] = true
		}
	}
	for name, message := range theirs {
		if !ours[name].Exists() {
			continue
		}
		a, b := map[string]string{}, map[string]string{}
		flatten(a, "", payload([]byte(message.Raw)))
		flatten(b, "", payload([]byte(ours[name].Raw)))
		for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))))) {
			field := path[strings.LastIndex(path, "]")+1:]
			if field = strings.TrimPrefix(field, "."); a[path] != b[path] && !allowed[field] {
				t.Errorf("%s: %s is %s, and in Debezium's %s", name, path, b[path], a[path])
			}
		}
		if a, b := message.Get("schema").Raw, ours[name].Get("schema").Raw; a != b && !strings.HasPrefix(name, "heartbeat") {
			t.Errorf("%s has the schema\n%s\nand in Debezium's\n%s", name, b, a)
		}
	}
	t.Logf("compared %d messages", len(theirs))
}

// flatten lists a value's leaves by path. Debezium lists the tables of an END in no fixed order, so they go by name.
func flatten(leaves map[string]string, path string, value gjson.Result) {
	switch {
	case value.IsArray():
		for i, item := range value.Array() {
			flatten(leaves, fmt.Sprintf("%s[%s]", path, cmp.Or(item.Get("data_collection").Str, strconv.Itoa(i)+item.Get("name").Str)), item)
		}
	case value.IsObject():
		for name, member := range value.Map() {
			flatten(leaves, path+"."+name, member)
		}
	default:
		leaves[path] = value.Type.String() + " " + value.String()
	}
}
