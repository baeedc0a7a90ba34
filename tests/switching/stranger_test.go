package switching_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/peers"
	"binrelay/tests/rig"
)

func TestMetaDatOfAnotherServerIsRefused(t *testing.T) {
	t.Parallel()
	for _, version := range rig.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			const second = 1_800_000_000
			mariaDB := version.IsMariaDB()
			s := newDestination(t, rig.StartMySQL(t, version, "--server-id=5"), peers.Settings{"canal.mq.topic": "all", "canal.instance.gtidon": "true"})
			s.sql.Exec(createTable("t"))
			s.sql.Exec(fmt.Sprint("SET timestamp = ", second))
			s.sql.Exec(writeRound("t", 1))
			var gtid string
			if mariaDB {
				gtid = s.sql.Query("SELECT @@gtid_binlog_pos")[0][0].String
			}
			s.sql.Exec(fmt.Sprint("SET timestamp = ", second+10))
			s.sql.Exec(writeRound("t", 2))
			logged := events(s.sql)
			commit := logged[slices.IndexFunc(logged, event.commits)]
			atCommit, _ := strconv.Atoi(commit.offset)
			atBegin, _ := strconv.Atoi(logged[slices.IndexFunc(logged, event.begins)].offset)
			for _, c := range []struct {
				name                   string
				gtid                   string
				offset, server, second int
				fits                   bool
			}{
				{"its own begin", "", atBegin, 5, second, true},
				{"its own commit", "", atCommit, 5, second, true},
				{"its own GTID", gtid, atCommit, 5, second, true},
				{"another offset", "", atCommit - 3, 5, second, false},
				{"another server_id", "", atCommit, 6, second, false},
				{"another time", "", atCommit, 5, second + 10, false},
				{"a GTID of another time", gtid, atCommit, 5, second + 10, false},
			} {
				//nolint:misspell // Canal's spelling
				meta := fmt.Sprintf(`{"clientDatas":[{"clientIdentity":{"clientId":1001},"cursor":{"postion":`+
					`{"gtid":%q,"journalName":%q,"position":%d,"serverId":%d,"timestamp":%d000}}}]}`, c.gtid, commit.file, c.offset, c.server, c.second)
				assert.NoError(t, os.WriteFile(filepath.Join(s.conf, "example", "meta.dat"), []byte(meta), 0o600))
				// The printed configuration must keep what the check needs.
				assert.Contains(t, s.call("config").Stdout, fmt.Sprintf("logged by %d at 2027-01-15T08:00:", c.server))
				env := append(slices.Clone(s.env), "BINRELAY_NAME="+rig.Unique("p"))
				if c.fits {
					start(t, s.conf, env...).Stop()
					continue
				}
				refused := launch(t, s.conf, env...)
				assert.Equal(t, fmt.Sprint(c.name, " exits with ", refused.Wait()), c.name+" exits with 1")
				assert.Contains(t, refused.Log(), "meta.dat is from another server")
			}
		})
	}
}
