package pipeline_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/source"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

// history is a server, and the relay's way of finding a position on it.
type history struct {
	*rig.Session
	t     *testing.T
	mysql *rig.MySQL
}

func historyOf(t *testing.T, mysql *rig.MySQL) history { return history{mysql.Session(t), t, mysql} }

func (h history) find(from binlog.Point) (*source.Server, error) {
	return source.Find(h.t.Context(), config.MySQL{
		Address: []config.Address{config.Address(h.mysql.Addr)}, User: rig.User, Password: rig.Password, Timeout: config.Duration(60e9),
	}, from)
}

// end is the position of a relay that has read everything, as it is stored.
func (h history) end() (point binlog.Point) {
	h.t.Helper()
	server, err := h.find(binlog.Point{})
	if err == nil {
		point, err = server.Boundary(h.t.Context(), config.Start{Earliest: true})
	}
	assert.NoError(h.t, err)
	point, _ = h.readOn(server, point)
	encoded, _ := json.Marshal(point)
	var stored binlog.Point
	assert.NoError(h.t, json.Unmarshal(encoded, &stored))
	return stored
}

func (h history) readOn(server *source.Server, from binlog.Point) (to binlog.Point, rowEvents int) {
	h.t.Helper()
	end, err := server.End(h.t.Context())
	if to = from; err == nil {
		err = server.Scan(h.t.Context(), from, end.Place, func(step *binlog.Step) error {
			if to = step.After; step.Kind == binlog.Rows {
				rowEvents++
			}
			return nil
		})
	}
	assert.NoError(h.t, err)
	return to, rowEvents
}

func (h history) resume(from binlog.Point) (*source.Server, binlog.Point, error) {
	server, err := h.find(from)
	if err == nil {
		from, err = server.Resume(h.t.Context(), from)
	}
	return server, from, err
}

func (h history) wantGoesOn(from binlog.Point, rowEvents int) {
	h.t.Helper()
	server, from, err := h.resume(from)
	assert.NoError(h.t, err)
	if _, got := h.readOn(server, from); got != rowEvents {
		h.t.Errorf("%d row events follow %s, want %d", got, from, rowEvents)
	}
}

func (h history) wantRefused(from binlog.Point, words string) {
	h.t.Helper()
	if _, _, err := h.resume(from); !fault.IsPermanent(err) || !strings.Contains(err.Error(), words) {
		h.t.Errorf("got %v, want a stop that says %q", err, words)
	}
}

func (h history) run(statements ...string) {
	h.t.Helper()
	for _, statement := range statements {
		h.Exec(statement)
	}
}

func (h history) insert(ids ...int) {
	h.t.Helper()
	for _, id := range ids {
		h.Exec(fmt.Sprintf("INSERT INTO d.t VALUES (%d)", id))
	}
}

// begin empties the binlog and the table. All later statements bear one time, as the quickest stranger's would.
func (h history) begin() {
	h.t.Helper()
	h.run("DROP DATABASE IF EXISTS d", "CREATE DATABASE d", "CREATE TABLE d.t (id int PRIMARY KEY)", "SET timestamp = 1800000000")
	if h.Try("RESET MASTER") != nil {
		h.Exec("RESET BINARY LOGS AND GTIDS")
	}
}

// purge begins a new file, and removes all others.
func (h history) purge() {
	h.t.Helper()
	h.Exec("FLUSH LOCAL BINARY LOGS")
	rig.WaitFor(h.t, "the purge", func() bool {
		files := h.Query("SHOW BINARY LOGS")
		h.Exec("PURGE BINARY LOGS TO '" + files[len(files)-1][0].String + "'")
		return len(files) == 1
	})
}

// asReleased is the point as the first release stored it.
func asReleased(point binlog.Point) binlog.Point {
	point.Node, point.Last = "", binlog.Sample{}
	return point
}

func TestPositionHoldsOnlyInItsOwnHistory(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		h := historyOf(t, rig.StartMySQL(t, version, fixture.GTIDFlags...))
		h.begin()
		h.insert(1, 2)
		point := h.end()
		moved := point
		moved.Node = "another machine"

		t.Log("the server itself, also on another machine, and also once the file is purged")
		h.wantGoesOn(moved, 0)
		h.purge()
		h.insert(3)
		h.wantGoesOn(point, 1)
		h.wantGoesOn(asReleased(point), 1)
		if version.IsMariaDB() {
			h.wantRefused(moved, "different source") // a stranger with as many transactions looks the same
		}

		t.Log("a reset binlog whose file has the same name, age and offsets")
		h.begin()
		h.insert(1, 7, 8)
		twin := point
		twin.Born = h.end().Born
		h.wantRefused(twin, "not the one that was sent")

		t.Log("a restored backup or a stranger, whose file has a later name")
		h.begin()
		h.insert(1)
		h.purge()
		h.insert(7, 8)
		h.wantRefused(point, "not the one that was sent")
		h.wantRefused(asReleased(point), "different source")

		t.Log("a replica of such a server")
		other := point
		other.Server += "0"
		h.wantRefused(other, "not the one that was sent")

		t.Log("a backup that was rolled forward past the position")
		h.begin()
		h.insert(1)
		h.purge()
		h.insert(2, 3)
		h.wantGoesOn(point, 1)
		h.wantGoesOn(other, 1)
	})
}

func TestReplicaLogsTheSameWitness(t *testing.T) {
	t.Parallel()
	fixture.OnEachServer(t, func(t *testing.T, version rig.Version) {
		f := fixtureOn(t, rig.StartMySQL(t, version, fixture.GTIDFlags...))
		primary := historyOf(t, f.MySQL)
		var points []binlog.Point
		f.Exec("SET timestamp = 1700000000")
		for _, statements := range [][]string{
			{"CREATE TABLE t (id int PRIMARY KEY, v varchar(400), n int)"},
			{"INSERT INTO t VALUES (1, 'a', NULL), (2, REPEAT('b', 400), 2)"},
			{"BEGIN", "UPDATE t SET n = 3", "SET timestamp = 1700000005", "DELETE FROM t WHERE id = 1", "COMMIT"},
			{"SET binlog_row_image = MINIMAL", "UPDATE t SET n = 4", "SET binlog_row_image = FULL"},
			{"CREATE TABLE copy LIKE t"},
			{"SET binlog_format = STATEMENT", "INSERT INTO copy SELECT * FROM t", "SET binlog_format = ROW"},
			{"XA START 'x'", "DELETE FROM t", "XA END 'x'", "XA PREPARE 'x'", "SET timestamp = 1700000009", "XA COMMIT 'x'"},
			{"CREATE VIEW v AS SELECT * FROM t"},
			{"CREATE USER someone IDENTIFIED BY 'some password'"},
			{"DROP TABLE copy"},
		} {
			f.Exec(statements...)
			points = append(points, primary.end())
		}
		replica := historyOf(t, replicaOf(f, append(fixture.GTIDFlags, "--binlog-row-event-max-size=256")...))
		for i, point := range points {
			_, resumed, err := replica.resume(point)
			if err != nil || resumed.Last.File == "" {
				t.Errorf("the replica does not confirm transaction %d: %v", i, err)
			}
		}
	})
}

func TestGaleraNodeChangesOnlyWhereGTIDsAgree(t *testing.T) {
	t.Parallel()
	advised := func(domain int) []string {
		return []string{"--server-id=7", "--wsrep-gtid-mode=ON", "--wsrep-gtid-domain-id=100", fmt.Sprintf("--gtid-domain-id=%d", domain)}
	}
	// The first node writes rows that stay on it, so that it has more transactions than the second.
	lagBehind := func(t *testing.T, nodes []*rig.MySQL) *fixture.Pipeline {
		f := fixtureOn(t, nodes[0])
		f.Configure(fmt.Sprintf("mysql: {address: [%q, %q]}", nodes[0].Addr, nodes[1].Addr))
		f.Exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE rig.own (id int) ENGINE=MyISAM", "INSERT INTO rig.own VALUES (1)")
		historyOf(t, nodes[1]).run("SET wsrep_sync_wait = 15", "INSERT INTO rig.own VALUES (9)")
		relay := f.Start()
		f.Exec("INSERT INTO rig.own VALUES (2)", "INSERT INTO t VALUES (1)")
		f.CatchUp(relay)
		relay.Stop()
		return f
	}
	t.Run("advised", func(t *testing.T) {
		t.Parallel()
		nodes := rig.StartGalera(t, advised(1), advised(2))
		f := lagBehind(t, nodes)
		first, second := historyOf(t, nodes[0]), historyOf(t, nodes[1])
		for _, statement := range []string{"CREATE TABLE rig.last (id int)", "INSERT INTO rig.own VALUES (3)"} {
			first.Exec(statement)
			second.wantGoesOn(first.end(), 0)
		}
		if report := f.Call("doctor").Stdout; !strings.Contains(report, "can change nodes") || strings.Contains(report, "share server_id") {
			t.Error(report)
		}
		f.Exec("INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (3)")
		nodes[0].Stop(t)
		f.Start()
		second.Exec(f.Expand("INSERT INTO DB.t VALUES (4)"))
		rig.WaitFor(t, "the last row", func() bool { return strings.Contains(fmt.Sprint(f.Messages()), "id=4") })
		f.WantMessages("INSERT t id=1", "INSERT t id=2", "INSERT t id=3", "INSERT t id=4")
	})
	t.Run("own numbers", func(t *testing.T) {
		t.Parallel()
		nodes := rig.StartGalera(t, []string{"--server-id=7"}, []string{"--server-id=7"})
		f := lagBehind(t, nodes)
		f.WantText(f.Call("doctor").Stdout, "mysql.galera", "wsrep_gtid_mode=ON")
		f.Exec("INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (3)")
		f.Configure(fmt.Sprintf("mysql: {address: %q}", nodes[1].Addr))
		f.WantStop("wsrep_gtid_mode")
		f.WantMessages("INSERT t id=1")
	})
	t.Run("unlogged", func(t *testing.T) {
		t.Parallel()
		historyOf(t, rig.StartGalera(t, []string{"--log-slave-updates=OFF"})[0]).wantRefused(binlog.Point{}, "--log-slave-updates")
	})
}
