package switching_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// newMaxwell is a Maxwell that captures a database of its own, and keeps its state in the database DB_state.
func newMaxwell(t *testing.T, mysql *rig.MySQL, settings peers.Settings) *destination {
	t.Helper()
	s := &destination{t: t, mysql: mysql, sql: mysql.Session(t), kafka: rig.SharedKafka(t), db: rig.Unique("d")}
	s.prefix, s.env = s.db+"-", []string{"BINRELAY_REDIS_URL=" + rig.SharedRedis(t).URL}
	s.conf = peers.MaxwellConf(t, mysql, s.kafka, peers.Settings{
		"client_id": s.db, "schema_database": s.db + "_state", "kafka_topic": s.prefix + "%{table}", "filter": "exclude: *.*, include: " + s.db + ".*",
	}.With(settings))
	s.sql.Exec("CREATE DATABASE " + s.db)
	s.sql.Exec("USE " + s.db)
	return s
}

func TestTheFirstStartGoesOnFromMaxwellsRow(t *testing.T) {
	t.Parallel()
	s := newMaxwell(t, anyMySQL(t), peers.Settings{"user": rig.User, "password": rig.Password})
	s.sql.Exec(createTable("t"))
	// Where Maxwell has never run, a pipeline begins at the end.
	start(t, s.conf, append(s.env, "BINRELAY_NAME="+s.db+"new", "BINRELAY_TOPICS_PREFIX=new")...).Stop()

	state := s.db + "_state"
	s.sql.Exec("CREATE DATABASE " + state)
	t.Cleanup(func() { s.sql.Exec("DROP DATABASE " + state) })
	s.sql.Exec("CREATE TABLE " + state + ".positions (server_id int unsigned, binlog_file text, binlog_position int unsigned, gtid_set text, client_id text, last_heartbeat_read bigint)")
	s.sql.Exec("CREATE TABLE " + state + ".bootstrap (database_name text, table_name text, is_complete int, client_id text)")
	s.sql.Exec(writeRound("t", 1))
	logged := events(s.sql)
	at := logged[len(logged)-1] // the round's commit, or another test's later event
	s.sql.Exec(writeRound("t", 2))
	s.sql.Exec(fmt.Sprintf("INSERT INTO %s.positions VALUES (@@server_id + 1, '%s', %s, NULL, 'other', 1)", state, at.file, at.offset))
	s.sql.Exec(fmt.Sprintf("INSERT INTO %s.bootstrap VALUES ('%s', 't', 0, '%[2]s')", state, s.db))
	for _, c := range []struct{ refusal, mend string }{
		{`but one for "other"`, "positions SET client_id = '" + s.db + "'"},
		{"in the binlog of the server_id", "positions SET server_id = @@server_id"},
		{"has not finished the bootstrap", "bootstrap SET is_complete = 1"},
	} {
		refused := launch(t, s.conf, s.env...)
		assert.Equal(t, refused.Wait(), 1)
		assert.Contains(t, refused.Log(), c.refusal)
		s.sql.Exec("UPDATE " + state + "." + c.mend)
	}
	assert.Equal(t, len(s.kafka.Topics(t, s.prefix)), 0)

	start(t, s.conf, s.env...)
	s.write("t", 3)
	rows := sightings(s.kafka.Read(t, s.prefix))
	assert.Equal(t, hasRound(rows, 2, "t") && !hasRound(rows, 1, "t"), true)
}

func TestTheRealMaxwell(t *testing.T) {
	rig.Thorough(t)
	mysql := peers.StartMySQL(t, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	for name, c := range map[string]struct {
		settings peers.Settings
		busy     bool
	}{
		"offsets": {settings: peers.Settings{"producer_partition_by": "primary_key", "output_binlog_position": "true", "exclude_columns": "price"}},
		"gtids": {busy: true, settings: peers.Settings{
			"gtid_mode": "true", "kafka_partition_hash": "murmur3", "kafka_key_format": "array",
			"producer_partition_by": "column", "producer_partition_columns": "name,absent,ID", "producer_partition_by_fallback": "table",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newMaxwell(t, mysql, c.settings)
			tables := []string{"Orders", "items"}
			for _, table := range tables {
				s.sql.Exec(createTable(table))
				s.topic(table, 5)
			}
			s.replaceMaxwell(tables, c.busy)
		})
	}
}

// replaceMaxwell stops Maxwell, with writes under way if busy, and starts binrelay on its file.
func (s *destination) replaceMaxwell(tables []string, busy bool) {
	const last = 9
	t := s.t
	write := func(round int) {
		for _, table := range tables {
			s.sql.Exec(writeRound(table, round))
		}
	}
	sent := func(round int) func() bool {
		return func() bool { return hasRound(sightings(s.kafka.Read(t, s.prefix)), round, tables...) }
	}
	maxwell := peers.RunMaxwell(t, s.conf)
	write(1)
	write(2)
	maxwell.WaitFor("two rounds", sent(2))
	var stopping sync.WaitGroup
	if !busy {
		logged := events(s.sql)
		maxwell.WaitFor("its position", func() bool {
			return len(s.sql.Query("SELECT 1 FROM "+s.db+"_state.positions WHERE binlog_position >= "+logged[len(logged)-1].offset)) == 1
		})
		maxwell.Kill()
	}
	for round := 3; round < last; round++ {
		if busy && round == 5 {
			stopping.Go(maxwell.Kill)
		}
		write(round)
	}
	stopping.Wait()
	start(t, s.conf, s.env...)
	write(last)
	rig.WaitFor(t, "the last round", sent(last))

	records := s.kafka.Read(t, s.prefix)
	rows := sightings(records)
	assert.Equal(t, len(rows), len(tables)*rowsPerTable)
	for row, seen := range rows {
		var rounds []string
		for _, version := range seen {
			// Maxwell may have sent more than it had stored.
			if version.place == seen[0].place && (!busy || !slices.Contains(rounds, version.round)) {
				rounds = append(rounds, version.round)
			}
		}
		if strings.Join(rounds, "") != "123456789" || seen[len(seen)-1] != (sighting{"9", seen[0].place}) {
			t.Fatalf("row %s: %v", row, seen)
		}
	}
	wantAlikeUpdates(t, records)
}

// varying matches what differs between two updates of a row.
var varying = regexp.MustCompile(`"(ts|xid)":\d+|:\d+"|/\d\)`)

// wantAlikeUpdates compares each row's updates, some of which are Maxwell's and some ours, with their keys.
func wantAlikeUpdates(t *testing.T, records []rig.Record) {
	first := map[string]string{}
	for _, record := range records {
		text := string(record.Key) + " " + varying.ReplaceAllString(string(record.Value), "")
		if !strings.Contains(text, `"type":"update"`) {
			continue
		}
		row := markForm.FindStringSubmatch(string(record.Value))[1]
		if first[row] == "" {
			first[row] = text
			assert.Equal(t, record.Headers["binrelay.seq"], "")
		}
		assert.Equal(t, text, first[row])
	}
}
