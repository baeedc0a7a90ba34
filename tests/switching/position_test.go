package switching_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

// event is a line of SHOW BINLOG EVENTS.
type event struct{ file, offset, kind, info string }

func events(sql *rig.Session) []event {
	logs := sql.Query("SHOW BINARY LOGS")
	var found []event
	for _, row := range sql.Query("SHOW BINLOG EVENTS IN '" + logs[len(logs)-1][0].String + "'") {
		found = append(found, event{row[0].String, row[1].String, row[2].String, row[5].String})
	}
	return found
}

func (e event) begins() bool  { return strings.HasPrefix(e.info, "BEGIN") }
func (e event) commits() bool { return e.kind == "Xid" }
func (e event) alters() bool  { return strings.Contains(e.info, "ALTER TABLE") }

func TestTheFirstStartGoesOnFromMetaDat(t *testing.T) {
	t.Parallel()
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			s := newDestination(t, rig.StartMySQL(t, version), peers.Settings{"canal.mq.topic": "all"})
			s.sql.Exec(createTable("t"))
			s.sql.Exec(createTable("other"))
			s.sql.Exec("FLUSH BINARY LOGS")
			s.sql.Exec(writeRound("t", 1))
			s.sql.Exec("ALTER TABLE other ADD extra INT")
			s.sql.Exec(writeRound("t", 2))
			logged := events(s.sql)
			for _, c := range []struct {
				name string
				is   func(event) bool
				want string
			}{
				{"begin", event.begins, "INSERT ALTER UPDATE"},
				{"commit", event.commits, "ALTER UPDATE"},
				{"ddl", event.alters, "UPDATE"},
			} {
				at := logged[slices.IndexFunc(logged, c.is)]
				//nolint:misspell // Canal's spelling
				meta := fmt.Sprintf(`{"clientDatas":[{"clientIdentity":{"clientId":1001},"cursor":{"postion":{"journalName":%q,"position":%s}}}]}`, at.file, at.offset)
				assert.NoError(t, os.WriteFile(filepath.Join(s.conf, "example", "meta.dat"), []byte(meta), 0o600))
				prefix := s.prefix + c.name
				env := slices.Concat(s.env, []string{"BINRELAY_NAME=" + prefix, "BINRELAY_TOPICS_PREFIX=" + prefix})
				relay := start(t, s.conf, env...)
				rig.WaitFor(t, "the last round", func() bool { return hasRound(sightings(s.kafka.Read(t, prefix)), 2, "t") })
				relay.Stop()
				var kinds []string
				for _, record := range s.kafka.Read(t, prefix) {
					_, kind, _ := strings.Cut(string(record.Value), `"type":"`)
					kinds = append(kinds, strings.TrimSuffix(kind, `"}`))
				}
				assert.Equal(t, c.name+": "+strings.Join(kinds, " "), c.name+": "+c.want)
			}
		})
	}
}

func TestAPositionOutOfReachHoldsUpOnlyTheFirstStart(t *testing.T) {
	t.Parallel()
	s := newDestination(t, anyMySQL(t), peers.Settings{"canal.mq.topic": "all", "canal.instance.global.spring.xml": "classpath:spring/default-instance.xml"})
	s.sql.Exec(createTable("t"))
	for want, env := range map[string]string{"ZooKeeper": "", "a place in the binlog of 127.0.0.1:1,": "BINRELAY_MYSQL_START=after:mysql-bin.000001:4@127.0.0.1:1"} {
		refused := launch(t, s.conf, append(strings.Fields(env), s.env...)...)
		assert.Equal(t, refused.Wait(), 1)
		_, last, _ := strings.Cut(refused.Log(), "stopped: mysql.start")
		assert.Contains(t, last, want)
	}
	assert.Equal(t, len(s.kafka.Topics(t, s.prefix)), 0)
	start(t, s.conf, append(s.env, "BINRELAY_MYSQL_START=latest")...).Stop()
	start(t, s.conf, s.env...)
	assert.Equal(t, s.write("t", 1), "all/0")
}
