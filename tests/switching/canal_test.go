package switching_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// routing is a destination's canal.mq keys as they stand in the file, with DB for its database.
type routing struct {
	keys string
	// misread says that Canal does not do what the author meant.
	misread bool
	// topics must exist on RocketMQ, whose brokers create none here.
	topics string
}

var routings = []routing{
	{keys: "topic=DB.all\npartition=2"},
	{keys: "dynamicTopic=.*\\\\..*\npartitionsNum=3\npartitionHash=.*\\\\..*:$pk$"},
	{keys: "dynamicTopic=DB_a:DB,DB.b:DB\\\\.t_\\\\d+;DB.orders\npartitionsNum=5\npartitionHash=DB.orders:name^price,DB\\\\.t_.*"},
	{keys: "dynamicTopic=DB.*\npartitionsNum=2\ndynamicTopicPartitionNum=other:3,d.*:7\npartitionHash=.*\\\\..*:gone^name"},
	{keys: "topic=DB_rest\ndynamicTopic=DB\\\\.t_1\npartition=1\npartitionsNum=4\ndynamicTopicPartitionNum=DB_t_1:6\npartitionHash=DB\\\\.t_\\\\d+:id"},
	{keys: "dynamicTopic=.*\\\\..*\npartitionsNum=3\npartitionHash=.*\\\\..*:pk", misread: true},
	{keys: "dynamicTopic=.*\\\\..*\npartitionHash=.*\\\\..*:$pk$", misread: true},
	{keys: "dynamicTopic=.*\\..*\npartitionsNum=3\npartitionHash=DB.t_1:ID, DB.orders:id", misread: true},
	{keys: "topic=DB_rest\ndynamicTopic=DB_t:DB\\\\.t_\\\\d{1,2}, DB.orders\npartitionsNum=3\npartitionHash=.*:id", misread: true},
}

// estate is a conf folder with a destination, and a database of the same name, for each routing.
type estate struct {
	sql    *rig.Session
	conf   string
	tables []string
	// databases are in the order of the routings.
	databases []string
	// misread holds the databases of the routings that Canal misreads.
	misread map[string]bool
}

func newEstate(t *testing.T, mysql *rig.MySQL, routings []routing, server peers.Settings) *estate {
	t.Helper()
	e := &estate{sql: mysql.Session(t), conf: t.TempDir(), misread: map[string]bool{}}
	for _, r := range routings {
		db := rig.Unique("d")
		e.databases, e.misread[db] = append(e.databases, db), r.misread
		e.sql.Exec("CREATE DATABASE " + db)
		for _, table := range []string{"Orders", "items", "t_1", "t_22"} {
			e.tables = append(e.tables, db+"."+table)
			e.sql.Exec(createTable(db + "." + table))
		}
		keys := "canal.instance.filter.regex=DB\\\\..*\ncanal.mq." + strings.ReplaceAll(r.keys, "\n", "\ncanal.mq.")
		assert.NoError(t, os.CopyFS(filepath.Join(e.conf, db), fstest.MapFS{"instance.properties": {Data: []byte(strings.ReplaceAll(keys, "DB", db))}}))
	}
	end := e.sql.Query("SHOW MASTER STATUS")[0]
	peers.Settings{
		"canal.destinations":            strings.Join(e.databases, ","),
		"canal.instance.master.address": mysql.Addr, "canal.instance.dbUsername": peers.User, "canal.instance.dbPassword": peers.Password,
		"canal.instance.master.journal.name": end[0].String, "canal.instance.master.position": end[1].String, "canal.instance.master.gtid": end[4].String,
		"canal.instance.filter.transaction.entry": "false", "canal.instance.parser.parallel": "false",
	}.With(server).Write(t, filepath.Join(e.conf, "canal.properties"))
	return e
}

// write changes every row in one transaction.
func (e *estate) write(round int) error {
	errs := []error{e.sql.Try("BEGIN")}
	for _, table := range e.tables {
		errs = append(errs, e.sql.Try(writeRound(table, round)))
	}
	return errors.Join(append(errs, e.sql.Try("COMMIT"))...)
}

// acknowledged reports whether every meta.dat has reached the last commit.
func (e *estate) acknowledged() bool {
	logged := events(e.sql)
	for db := range e.misread {
		meta, _ := os.ReadFile(filepath.Join(e.conf, db, "meta.dat"))
		if !strings.Contains(string(meta), `"position":`+logged[len(logged)-1].offset+",") {
			return false
		}
	}
	return true
}

func TestTheRealCanal(t *testing.T) {
	rig.Thorough(t)
	mysql := peers.StartMySQL(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	// Canal leaves topics to the broker. On the other cluster binrelay starts from nothing.
	canals := rig.StartKafka(t, rig.KafkaOptions{Settings: map[string]string{"auto.create.topics.enable": "true", "num.partitions": "8"}})
	for name, c := range map[string]struct {
		server peers.Settings
		busy   bool
	}{
		"flat":     {},
		"gtids":    {server: peers.Settings{"canal.instance.gtidon": "true", "canal.mq.database.hash": "false"}},
		"protobuf": {server: peers.Settings{"canal.mq.flatMessage": "false"}, busy: true},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, mysql, routings, peers.CanalProducer(canals).With(c.server))
			assert.NoError(t, errors.Join(e.write(1), e.write(2)))
			afresh := e.relayAfresh(t)
			canal := peers.StartCanal(t, e.conf)
			e.compare(t, afresh, e.await(t, canals, 2))
			e.replace(t, canal, canals, c.busy)
		})
	}
}

func (e *estate) await(t *testing.T, queue rig.Queue, round int) (rows map[string][]sighting) {
	t.Helper()
	rig.WaitFor(t, fmt.Sprint("round ", round), func() bool {
		rows = sightings(queue.Read(t, "d"))
		return hasRound(rows, round, e.tables...)
	})
	return rows
}

func (e *estate) relayAfresh(t *testing.T) map[string][]sighting {
	kafka := rig.SharedKafka(t)
	relay := start(t, e.conf, "BINRELAY_REDIS_URL="+rig.StartRedis(t).URL, "BINRELAY_KAFKA_BROKERS="+kafka.Brokers[0], "BINRELAY_TOPICS_STYLE=canal")
	defer relay.Stop()
	return e.await(t, kafka, 2)
}

// compare wants the same topic and partition for every row, except under the routings that Canal misreads.
func (e *estate) compare(t *testing.T, ours, canals map[string][]sighting) {
	differs := map[string]bool{}
	for _, table := range e.tables {
		db, _, _ := strings.Cut(table, ".")
		for id := range rowsPerTable {
			row := fmt.Sprintf("%s/%d", table, id)
			if len(canals[row]) == 0 {
				t.Fatalf("Canal has not sent %s", row)
			}
			got, want := ours[row][0].place, canals[row][0].place
			if differs[db] = differs[db] || got != want; got != want && !e.misread[db] {
				t.Errorf("%s goes to %s, and under Canal to %s", row, got, want)
			}
		}
	}
	if !maps.Equal(differs, e.misread) {
		t.Errorf("placed unlike Canal: %v, want %v", differs, e.misread)
	}
}

// replace stops Canal, with writes under way if busy, and starts binrelay in its place.
func (e *estate) replace(t *testing.T, canal *peers.Peer, queue rig.Queue, busy bool) {
	const last = 9
	var stopping sync.WaitGroup
	mayRepeat := busy
	if !busy {
		canal.Stop()
		if mayRepeat = !e.acknowledged() || strings.Contains(canal.Log(), "waitForResult"); mayRepeat {
			t.Log("Canal has failed in a send, or stopped before it had saved its last acknowledgement")
		}
	}
	for round := 3; round < last; round++ {
		if busy && round == 5 {
			stopping.Go(canal.Stop)
		}
		if err := e.write(round); err != nil {
			t.Error(err)
		}
	}
	stopping.Wait()
	start(t, e.conf, "BINRELAY_REDIS_URL="+rig.StartRedis(t).URL)
	assert.NoError(t, e.write(last))
	rows := e.await(t, queue, last)
	for _, table := range e.tables {
		for id := range rowsPerTable {
			seen := rows[fmt.Sprintf("%s/%d", table, id)]
			var rounds string
			for _, version := range seen {
				// Canal may have sent more than it acknowledged, and protobuf shows the row before each update too.
				if version.place == seen[0].place && (!mayRepeat || !strings.Contains(rounds, version.round)) {
					rounds += version.round
				}
			}
			if rounds != "123456789" || seen[len(seen)-1] != (sighting{"9", seen[0].place}) {
				t.Fatalf("row %d of %s: %v", id, table, seen)
			}
		}
	}
}
