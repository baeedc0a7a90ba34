package pipeline_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestDifferentSourceIsRefusedBeforeItFences(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, version rig.Version, flags ...string) {
		f := fixtureOn(t, rig.SharedMySQL(t, version, flags...))
		relay := f.Start()
		stranger := rig.StartMySQL(t, version, flags...)
		stranger.Session(t).Exec("CREATE DATABASE other")
		// With a Redis of its own it would get a lease.
		f.Configure(fmt.Sprintf("{mysql: {address: %q}, redis: {url: %q}}", stranger.Addr, rig.StartRedis(t).URL))
		f.WantStop("different source", "mysql.address")
		f.CatchUp(relay)
		if faults := relay.Metric("binrelay_faults_total"); faults != 0 {
			t.Errorf("the leader was disturbed %v times", faults)
		}
	}
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) { test(t, version) })
	t.Run("gtid", func(t *testing.T) { test(t, rig.MySQL84, fixture.GTIDFlags...) })
}

// replicaOf starts a replica that has applied all of the primary's binlog, and then stops following it.
func replicaOf(f *fixture.Pipeline, flags ...string) *rig.MySQL {
	f.T.Helper()
	replica, stop := runningReplica(f, flags...)
	stop()
	return replica
}

func runningReplica(f *fixture.Pipeline, flags ...string) (*rig.MySQL, func()) {
	f.T.Helper()
	replica := rig.StartMySQL(f.T, f.MySQL.Version, flags...)
	session := replica.Session(f.T)
	host, port, _ := net.SplitHostPort(f.MySQL.Addr)
	change := fmt.Sprintf("CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s, MASTER_USER = 'root'", host, port)
	words := strings.NewReplacer()
	if !f.MySQL.Version.IsMariaDB() && f.MySQL.Version != rig.MySQL57 {
		words = strings.NewReplacer("CHANGE MASTER", "CHANGE REPLICATION SOURCE", "MASTER", "SOURCE", "SLAVE", "REPLICA")
	}
	session.Exec(words.Replace(change))
	session.Exec(words.Replace("START SLAVE"))
	file, offset := binlogEnd(f)
	session.Query(words.Replace(fmt.Sprintf("SELECT MASTER_POS_WAIT('%s', %d)", file, offset)))
	return replica, func() { session.Exec(words.Replace("STOP SLAVE")) }
}

func TestReplicaThatDoesNotLogUpdatesIsNotRead(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version))
		replica, promote := runningReplica(f, "--log-slave-updates=OFF")
		f.Configure(fmt.Sprintf("mysql: {address: %q}", replica.Addr))
		relay := f.Launch()
		rig.WaitFor(t, "the refusal", func() bool { return strings.Contains(relay.Log(), "--log-slave-updates") })
		promote()
		if err := relay.AwaitReady(); err != nil {
			t.Error(err)
		}
	})
}

func TestRelayLeavesAPrimaryThatIsDemoted(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84, fixture.GTIDFlags...))
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.Begin()
	successor := replicaOf(f, fixture.GTIDFlags...)
	f.Configure(fmt.Sprintf("mysql: {address: [%q, %q]}", successor.Addr, f.MySQL.Addr))
	f.Start()
	f.Exec("SET GLOBAL read_only = ON")
	successor.Session(t).Exec(f.Expand("INSERT INTO DB.t VALUES (1)"))
	rig.WaitFor(t, "the successor's row", func() bool { return len(f.Records()) > 0 })
	f.WantMessages("INSERT t id=1")
}

// A semi-synchronous primary sends a transaction before it counts it as executed.
func TestTransactionThatAwaitsItsAcknowledgementIsNotLacking(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84, fixture.GTIDFlags...))
	f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
	leader := f.Start()
	f.Exec("SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON")
	writer, inserted := f.MySQL.Session(t), make(chan error)
	go func() { inserted <- writer.Try(f.Expand("INSERT INTO DB.t VALUES (1)")) }()
	rig.WaitFor(t, "the row", func() bool { return len(f.Records()) > 0 })
	leader.Stop()
	f.Begin()
	f.Exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
	if err := <-inserted; err != nil {
		t.Error(err)
	}
	f.RelayAll()
	f.WantMessages("INSERT t id=1")
}

func TestDamagedBinlogStopsTheRelay(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84))
	f.Exec("CREATE TABLE t (v text)")
	f.Begin()
	f.Exec("INSERT INTO t VALUES ('whole')", "INSERT INTO t VALUES ('damaged')", "FLUSH BINARY LOGS")
	path := filepath.Join(f.MySQL.BinlogDir(), "mysql-bin.000001")
	file, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.Replace(file, []byte("damaged"), []byte("DAMAGED"), 1), 0o600)
	}
	assert.NoError(t, err)
	f.WantStop("checksum", "mysql-bin.000001:")
	f.WantMessages("INSERT t v=whole")
}

func TestPrimaryThatLacksSentTransactionsIsRefused(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version, fixture.GTIDFlags...))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)")
		f.Begin()
		replica := replicaOf(f, fixture.GTIDFlags...)
		f.Exec("INSERT INTO t VALUES (1)")
		f.RelayAll()
		f.MySQL.Kill(t)
		f.Configure(fmt.Sprintf("mysql: {address: [%q, %q], timeout: 2s}", f.MySQL.Addr, replica.Addr))
		f.WantStop("lacks transactions that were already sent")
	})
}

func TestChangedServerIsNoticedWithoutGTIDs(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84))
	f.Begin()
	f.Configure(fmt.Sprintf("mysql: {address: %q}", replicaOf(f).Addr))
	f.WantStop("the server changed", "without GTIDs")

	f.Configure(fmt.Sprintf("mysql: {address: %q}", f.MySQL.Addr))
	f.Exec("RESET BINARY LOGS AND GTIDS")
	f.WantStop("lacks the position", "reset")
}

func TestPipelinesInOneProcessHaveTheirOwnFates(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Exec("CREATE TABLE a (id int)", "CREATE TABLE b (id int)")
	f.Configure(fmt.Sprintf(`
pipelines:
  - {name: %[1]s.a, tables: {exclude: ['.*\.b']}}
  - {name: %[1]s.b, tables: {include: ['DB\.b']}}`, f.Name))
	relay := f.Start()
	f.Exec("INSERT INTO b VALUES (1)", "SET binlog_format = STATEMENT", "DELETE FROM b")
	rig.WaitFor(t, "pipeline b to stop", func() bool {
		_, health := relay.Get("/healthz")
		return strings.Contains(health, `.b","state":"stopped"`)
	})
	f.Exec("SET binlog_format = ROW", "INSERT INTO a VALUES (1)", "INSERT INTO a VALUES (2)")
	f.CatchUp(relay)
	if sent := f.Messages(); len(sent) != 3 {
		t.Errorf("sent %v, want one row of b and two of a", sent)
	}
	f.Exec("SET binlog_format = STATEMENT", "DELETE FROM a")
	if code := relay.Wait(); code != 1 {
		t.Errorf("exit status %d after the last pipeline stopped, want 1", code)
	}
}
