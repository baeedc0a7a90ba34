package pipeline_test

import (
	"fmt"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestAStoppedReplicaGivesNoHeartbeat(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		if version.IsMariaDB() {
			f.Exec("GRANT SLAVE MONITOR ON *.* TO " + rig.User)
		}
		replica, stop := runningReplica(f, "--log-slave-updates=ON", "--read-only")
		f.Configure(fmt.Sprintf("{mysql: {address: %q}, messages: {heartbeat: 100ms}}", replica.Addr))
		relay := f.Start()
		f.Exec("INSERT INTO t VALUES (1)")
		f.AwaitHeartbeat()
		assert.Equal(t, len(f.Kafka.Read(t, f.Topic("DB.t"))), 1)
		if version == rig.MariaDB {
			replica.Session(t).Exec("CHANGE MASTER 'never started' TO MASTER_HOST = '127.0.0.1', MASTER_PORT = 1")
		} else {
			stop()
		}
		relay.AwaitLog("does not follow its primary", 1)
		replica.Session(t).Exec("SET GLOBAL read_only = OFF")
		f.AwaitHeartbeat()
	})
}
