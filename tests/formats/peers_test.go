package formats

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// A prime, and large enough that two hashes rarely agree by chance.
const partitions = 13

// rivalry is one way to set up a real program and binrelay alike.
type rivalry struct {
	name, messages string
	// start runs the program, with a prefix for its topics.
	start func(t *testing.T, mysql *rig.MySQL, prefix string) *peers.Peer
}

func canal(flat bool) func(*testing.T, *rig.MySQL, string) *peers.Peer {
	return func(t *testing.T, mysql *rig.MySQL, prefix string) *peers.Peer {
		var topics []string
		for _, table := range tablesOf(t) {
			topics = append(topics, prefix+table+":shop."+table)
		}
		return peers.StartCanal(t, peers.CanalConf(t, mysql, rig.SharedKafka(t), peers.Settings{"canal.mq.flatMessage": fmt.Sprint(flat)}, peers.Settings{
			"canal.instance.gtidon": "true", "canal.instance.master.gtid": mysql.Session(t).Query("SELECT @@gtid_executed")[0][0].String,
			"canal.instance.filter.regex": `shop\..*`, "canal.mq.topic": prefix + "other", "canal.mq.dynamicTopic": strings.Join(topics, ","),
			"canal.mq.partitionsNum": fmt.Sprint(partitions), "canal.mq.partitionHash": `.*\..*:$pk$`,
		}))
	}
}

func maxwell(settings peers.Settings) func(*testing.T, *rig.MySQL, string) *peers.Peer {
	return func(t *testing.T, mysql *rig.MySQL, prefix string) *peers.Peer {
		return peers.StartMaxwell(t, mysql, rig.SharedKafka(t),
			settings.With(peers.Settings{"kafka_topic": prefix + "%{table}", "ddl_kafka_topic": prefix + "later", "filter": "exclude: *.*, include: shop.*"}))
	}
}

func debezium(settings peers.Settings) func(*testing.T, *rig.MySQL, string) *peers.Peer {
	return func(t *testing.T, mysql *rig.MySQL, prefix string) *peers.Peer {
		return peers.StartDebezium(t, mysql, rig.SharedKafka(t), nil, settings.With(peers.Settings{
			"topic.prefix": "source", "database.include.list": "shop", "transforms": "name", "transforms.name.type": "org.apache.kafka.connect.transforms.RegexRouter",
			"transforms.name.regex": `source\.shop\.(.*)`, "transforms.name.replacement": prefix + "$1",
		}))
	}
}

var rivalries = []rivalry{
	{"canal", "{pack: true}", canal(true)},
	{"canal-protobuf", "{format: canal-protobuf, pack: true}", canal(false)},
	{"maxwell", "{format: maxwell, maxwell: {ddl: true}}", maxwell(peers.Settings{"output_ddl": "true"})},
	{
		"maxwell-options",
		"{format: maxwell, maxwell: {partition_by: primary_key, hash: murmur3, key: array, include: [position, server_id, thread_id, primary_key, primary_key_columns]}}",
		maxwell(peers.Settings{
			"producer_partition_by": "primary_key", "kafka_partition_hash": "murmur3", "kafka_key_format": "array",
			"output_binlog_position": "true", "output_server_id": "true", "output_thread_id": "true",
			"output_primary_keys": "true", "output_primary_key_columns": "true",
		}),
	},
	{"debezium", "{format: debezium, debezium: {name: source}}", debezium(nil)},
	{
		"debezium-options", "{format: debezium, debezium: {name: source, decimals: string, times: connect, omit_tombstones: true}}",
		debezium(peers.Settings{"decimal.handling.mode": "string", "time.precision.mode": "connect", "tombstones.on.delete": "false"}),
	},
}

func tablesOf(t *testing.T) (tables []string) {
	for _, match := range regexp.MustCompile(`CREATE TABLE (\w+)`).FindAllStringSubmatch(readFile(t, "testdata/workload.sql"), -1) {
		tables = append(tables, match[1])
	}
	return tables
}

func TestMessagesDifferOnlyAsListed(t *testing.T) {
	rig.Thorough(t)
	mysql, kafka := peers.StartMySQL(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON"), rig.SharedKafka(t)
	before, after, _ := strings.Cut(readFile(t, "testdata/workload.sql"), "-- Both programs start here.\n")
	for _, r := range rivalries {
		t.Run(r.name, func(t *testing.T) {
			f, prefix := newFixture(t, mysql, "shop", r.messages), rig.Unique("peer")+"_"
			f.Configure(fmt.Sprintf("topics: {partitions: %d}", partitions))
			runScript(f, strings.Split(before, ";\n")...)
			t.Cleanup(func() { kafka.DeleteTopics(t, prefix) })
			for _, table := range append(tablesOf(t), "other") {
				_, err := kafka.Admin(t).CreateTopic(t.Context(), partitions, 1, nil, prefix+table)
				assert.NoError(t, err)
			}
			relay, peer := f.Start(), r.start(t, mysql, prefix)
			runScript(f, strings.Split(after, ";\n")...)
			// A row may overtake the rest of its batch, but a row of the next batch cannot.
			for id := range 2 {
				runScript(f, fmt.Sprintf("INSERT INTO last VALUES (%d)", id))
				peer.WaitFor("the last row", func() bool { return len(kafka.Read(t, prefix+"last")) > id })
			}
			peer.Stop()
			f.CatchUp(relay)

			theirs, ours := factsOf(t, kafka.Read(t, prefix), prefix), factsOf(t, f.Records(), f.Prefix+"shop.")
			if len(theirs) < 25 {
				t.Fatalf("the program sent only %d changes", len(theirs))
			}
			wantListed(t, r.name, differences(theirs, ours))
		})
	}
}

// wantListed holds the differences to testdata/differences.txt, where each stands under words of the manual's table.
func wantListed(t *testing.T, name string, found []string) {
	t.Helper()
	var listed []string
	for line := range strings.Lines(readFile(t, "testdata/differences.txt")) {
		line = strings.TrimSpace(line)
		if words, isHeading := strings.CutPrefix(line, "# "); isHeading && !strings.Contains(manual(t), "| "+words) {
			t.Errorf("no cell of the manual begins with %q", words)
		}
		if names, difference, _ := strings.Cut(line, ": "); slices.Contains(strings.Split(names, ","), name) {
			listed = append(listed, difference)
		}
	}
	for _, difference := range found {
		if !slices.Contains(listed, difference) {
			t.Errorf("not listed:\n%s: %s", name, difference)
		}
	}
	for _, difference := range listed {
		if !slices.Contains(found, difference) {
			t.Errorf("listed, but not found: %s", difference)
		}
	}
}
