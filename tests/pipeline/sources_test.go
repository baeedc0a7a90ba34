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
		f.configure(fmt.Sprintf("{mysql: {address: %q}, redis: {url: %q}}", stranger.Addr, rig.StartRedis(t).URL))
		f.wantStop("different source", "mysql.address")
		f.CatchUp(relay)
		if faults := relay.Metric("binrelay_faults_total"); faults != 0 {
			t.Errorf("the leader was disturbed %v times", faults)
		}
	}
	onEachServer(t, func(t *testing.T, version rig.Version) { test(t, version) })
	t.Run("gtid", func(t *testing.T) { test(t, rig.MySQL84, gtidFlags...) })
}

// replicaOf starts a replica that has applied all of the primary's binlog, and then stops following it.
func (f *fixture) replicaOf(flags ...string) *rig.MySQL {
	f.t.Helper()
	replica, stop := f.runningReplica(flags...)
	stop()
	return replica
}

func (f *fixture) runningReplica(flags ...string) (*rig.MySQL, func()) {
	f.t.Helper()
	replica := rig.StartMySQL(f.t, f.mysql.Version, flags...)
	session := replica.Session(f.t)
	host, port, _ := net.SplitHostPort(f.mysql.Addr)
	change := fmt.Sprintf("CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s, MASTER_USER = 'root'", host, port)
	words := strings.NewReplacer()
	if f.mysql.Version != rig.MariaDB && f.mysql.Version != rig.MySQL57 {
		words = strings.NewReplacer("CHANGE MASTER", "CHANGE REPLICATION SOURCE", "MASTER", "SOURCE", "SLAVE", "REPLICA")
	}
	session.Exec(words.Replace(change))
	session.Exec(words.Replace("START SLAVE"))
	file, offset := f.binlogEnd()
	session.Query(words.Replace(fmt.Sprintf("SELECT MASTER_POS_WAIT('%s', %d)", file, offset)))
	return replica, func() { session.Exec(words.Replace("STOP SLAVE")) }
}

func TestReplicaThatDoesNotLogUpdatesIsNotRead(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version))
		replica, promote := f.runningReplica("--log-slave-updates=OFF")
		f.configure(fmt.Sprintf("mysql: {address: %q}", replica.Addr))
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
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84, gtidFlags...))
	f.exec("CREATE TABLE t (id int PRIMARY KEY)")
	f.begin()
	successor := f.replicaOf(gtidFlags...)
	f.configure(fmt.Sprintf("mysql: {address: [%q, %q]}", successor.Addr, f.mysql.Addr))
	f.Start()
	f.exec("SET GLOBAL read_only = ON")
	successor.Session(t).Exec(f.expand("INSERT INTO DB.t VALUES (1)"))
	rig.WaitFor(t, "the successor's row", func() bool { return len(f.Records()) > 0 })
	f.wantMessages("INSERT t id=1")
}

// A semi-synchronous primary sends a transaction before it counts it as executed.
func TestTransactionThatAwaitsItsAcknowledgementIsNotLacking(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84, gtidFlags...))
	f.exec("CREATE TABLE t (id int PRIMARY KEY)", "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
	leader := f.Start()
	f.exec("SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON")
	writer, inserted := f.mysql.Session(t), make(chan error)
	go func() { inserted <- writer.Try(f.expand("INSERT INTO DB.t VALUES (1)")) }()
	rig.WaitFor(t, "the row", func() bool { return len(f.Records()) > 0 })
	leader.Stop()
	f.begin()
	f.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
	if err := <-inserted; err != nil {
		t.Error(err)
	}
	f.relayAll()
	f.wantMessages("INSERT t id=1")
}

func TestDamagedBinlogStopsTheRelay(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84))
	f.exec("CREATE TABLE t (v text)")
	f.begin()
	f.exec("INSERT INTO t VALUES ('whole')", "INSERT INTO t VALUES ('damaged')", "FLUSH BINARY LOGS")
	path := filepath.Join(f.mysql.BinlogDir(), "mysql-bin.000001")
	file, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.Replace(file, []byte("damaged"), []byte("DAMAGED"), 1), 0o600)
	}
	assert.NoError(t, err)
	f.wantStop("checksum", "mysql-bin.000001:")
	f.wantMessages("INSERT t v=whole")
}

func TestPrimaryThatLacksSentTransactionsIsRefused(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version, gtidFlags...))
		f.exec("CREATE TABLE t (id int PRIMARY KEY)")
		f.begin()
		replica := f.replicaOf(gtidFlags...)
		f.exec("INSERT INTO t VALUES (1)")
		f.relayAll()
		f.mysql.Kill(t)
		f.configure(fmt.Sprintf("mysql: {address: [%q, %q], timeout: 2s}", f.mysql.Addr, replica.Addr))
		f.wantStop("lacks transactions that were already sent")
	})
}

func TestChangedServerIsNoticedWithoutGTIDs(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, rig.StartMySQL(t, rig.MySQL84))
	f.begin()
	f.configure(fmt.Sprintf("mysql: {address: %q}", f.replicaOf().Addr))
	f.wantStop("the server changed", "without GTIDs")

	f.configure(fmt.Sprintf("mysql: {address: %q}", f.mysql.Addr))
	f.exec("RESET BINARY LOGS AND GTIDS")
	f.wantStop("lacks the position", "reset")
}

func TestPipelinesInOneProcessHaveTheirOwnFates(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.exec("CREATE TABLE a (id int)", "CREATE TABLE b (id int)")
	f.configure(fmt.Sprintf(`
pipelines:
  - {name: %[1]s.a, tables: {exclude: ['.*\.b']}}
  - {name: %[1]s.b, tables: {include: ['DB\.b']}}`, f.Name))
	relay := f.Start()
	f.exec("INSERT INTO b VALUES (1)", "SET binlog_format = STATEMENT", "DELETE FROM b")
	rig.WaitFor(t, "pipeline b to stop", func() bool {
		_, health := relay.Get("/healthz")
		return strings.Contains(health, `.b","state":"stopped"`)
	})
	f.exec("SET binlog_format = ROW", "INSERT INTO a VALUES (1)", "INSERT INTO a VALUES (2)")
	f.CatchUp(relay)
	if sent := f.messages(); len(sent) != 3 {
		t.Errorf("sent %v, want one row of b and two of a", sent)
	}
	f.exec("SET binlog_format = STATEMENT", "DELETE FROM a")
	if code := relay.Wait(); code != 1 {
		t.Errorf("exit status %d after the last pipeline stopped, want 1", code)
	}
}
