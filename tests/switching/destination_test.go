// Package switching_test replaces Canal and Maxwell with binrelay, on their own settings.
package switching_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) {
	if rig.IsThorough() {
		rig.MainIsolated(m, peers.Installer("canal", "canal-rocketmq", "maxwell"))
	}
	rig.Main(m)
}

// mark is the value of a row's column v. It names the row and the round that wrote it, in any format.
var markForm = regexp.MustCompile(`\(([\w.]+/\d+)/(\d+)\)`)

// sighting is a version of a row in the queue.
type sighting struct {
	round string
	place string
}

// sightings lists each row's versions, in the order of topics, partitions and offsets.
func sightings(records []rig.Record) map[string][]sighting {
	rows := map[string][]sighting{}
	for _, record := range records {
		data, _, _ := strings.Cut(string(record.Value), `"old":`)
		for _, mark := range markForm.FindAllStringSubmatch(data, -1) {
			rows[mark[1]] = append(rows[mark[1]], sighting{mark[2], fmt.Sprintf("%s/%d", record.Topic, record.Partition)})
		}
	}
	return rows
}

const rowsPerTable = 12

func createTable(table string) string {
	return "CREATE TABLE " + table + " (id INT PRIMARY KEY, name VARCHAR(20), price DECIMAL(6,2), v VARCHAR(200))"
}

// writeRound inserts or updates every row of a table.
func writeRound(table string, round int) string {
	var rows []string
	for id := range rowsPerTable {
		rows = append(rows, fmt.Sprintf("(%[2]d, '名%[2]d', %[2]d.5 * 2, '(%[1]s/%[2]d/%[3]d)')", table, id, round))
	}
	return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ",") + " ON DUPLICATE KEY UPDATE v = VALUES(v)"
}

// destination is a Canal destination with a database of its own, whose topics have a prefix.
type destination struct {
	t                *testing.T
	mysql            *rig.MySQL
	sql              *rig.Session
	kafka            *rig.Kafka
	db, prefix, conf string
	env              []string
}

// newDestination replaces DB in the settings by the database's name.
func newDestination(t *testing.T, mysql *rig.MySQL, settings peers.Settings) *destination {
	t.Helper()
	s := &destination{t: t, mysql: mysql, sql: mysql.Session(t), kafka: rig.SharedKafka(t), db: rig.Unique("d")}
	s.prefix = s.db + "-"
	s.env = []string{"BINRELAY_NAME=" + s.db, "BINRELAY_TOPICS_PREFIX=" + s.prefix, "BINRELAY_REDIS_URL=" + rig.SharedRedis(t).URL}
	settings = peers.Settings{
		"canal.instance.dbUsername": rig.User, "canal.instance.dbPassword": rig.Password, "canal.instance.filter.regex": `DB\..*`,
	}.With(settings)
	for key, value := range settings {
		settings[key] = strings.ReplaceAll(value, "DB", s.db)
	}
	s.conf = peers.CanalConf(t, mysql, s.kafka, nil, settings)
	s.sql.Exec("CREATE DATABASE " + s.db)
	s.sql.Exec("USE " + s.db)
	return s
}

func (s *destination) call(args ...string) rig.Result {
	return rig.Command{Args: append(args, "-c", s.conf), Env: s.env}.Call(s.t)
}

func launch(t *testing.T, conf string, env ...string) *rig.Process {
	t.Helper()
	addr := rig.FreeAddr(t)
	return rig.Command{Args: []string{"run", "-c", conf}, Env: slices.Concat(env, []string{"BINRELAY_HTTP_LISTEN=" + addr})}.Launch(t, addr)
}

func start(t *testing.T, conf string, env ...string) *rig.Process {
	t.Helper()
	relay := launch(t, conf, env...)
	assert.NoError(t, relay.AwaitReady())
	return relay
}

// hasRound reports whether every row of the tables has been seen in a round.
func hasRound(rows map[string][]sighting, round int, tables ...string) bool {
	for _, table := range tables {
		for id := range rowsPerTable {
			if !slices.ContainsFunc(rows[fmt.Sprintf("%s/%d", table, id)], func(s sighting) bool { return s.round == fmt.Sprint(round) }) {
				return false
			}
		}
	}
	return true
}

// write returns where the round's rows arrive, as topic/partition with DB for the database.
func (s *destination) write(table string, round int) string {
	s.t.Helper()
	s.sql.Exec(writeRound(table, round))
	var rows map[string][]sighting
	rig.WaitFor(s.t, "the rows of "+table, func() bool {
		rows = sightings(s.kafka.Read(s.t, s.prefix))
		return hasRound(rows, round, table)
	})
	places := map[string]bool{}
	for row, seen := range rows {
		for _, version := range seen {
			if strings.HasPrefix(row, table+"/") && version.round == fmt.Sprint(round) {
				places[strings.ReplaceAll(strings.TrimPrefix(version.place, s.prefix), s.db, "DB")] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(places)), " ")
}

// topic makes a topic, with messages that carry these headers.
func (s *destination) topic(name string, partitions int32, messages ...[]kgo.RecordHeader) {
	s.t.Helper()
	name = s.prefix + strings.ReplaceAll(name, "DB", s.db)
	s.kafka.CreateTopic(s.t, name, partitions, nil)
	for _, headers := range messages {
		record := &kgo.Record{Topic: name, Value: []byte("{}"), Headers: headers}
		assert.NoError(s.t, s.kafka.Client(s.t).ProduceSync(s.t.Context(), record).FirstErr())
	}
}
