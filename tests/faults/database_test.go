package faults

import (
	"fmt"
	"net"
	"testing"

	"binrelay/tests/faults/load"
	"binrelay/tests/rig"
)

// topology is how the relays find the primary.
type topology int

const (
	// alone has no replica and, on MySQL, no GTIDs.
	alone topology = iota
	// aloneWithGTIDs has no replica either.
	aloneWithGTIDs
	// listed gives the relays the addresses of the primary and its replica.
	listed
	// floating gives them one address, which leads to whichever is the primary.
	floating
)

type source struct {
	version  rig.Version
	topology topology
}

// database is a primary and perhaps a replica, which can change places.
type database struct {
	source
	t                *testing.T
	primary, replica *rig.MySQL
	// list keeps its order through promotions.
	list []string
}

// rebuildAtAlter keeps MariaDB from collecting dropped columns until a row is too large for the next ALTER.
const rebuildAtAlter = "--innodb-instant-alter-column-allowed=add_last"

func startDatabase(t *testing.T, from source) *database {
	// A server that starts is nobody's primary until it is told so.
	flags := []string{"--read-only", "--log-slave-updates", "--skip-slave-start", "--max-binlog-size=8M", rebuildAtAlter}
	if from.topology != alone {
		flags = append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency", "--replica-parallel-workers=1", "--relay-log=relay")
	}
	d := &database{source: from, t: t, primary: rig.StartMySQL(t, from.version, flags...)}
	d.openPrimary()
	if from.topology == listed || from.topology == floating {
		d.replica = rig.StartMySQL(t, from.version, flags...)
		d.list = []string{d.primary.Addr, d.replica.Addr}
		d.attachReplica()
	}
	return d
}

// addresses returns where each entry of mysql.address leads now.
func (d *database) addresses() []string {
	if d.topology == listed {
		return d.list
	}
	return []string{d.primary.Addr}
}

func (d *database) run(server *rig.MySQL, statements ...string) {
	session := server.Session(d.t)
	defer session.Close()
	for _, statement := range statements {
		session.Exec(statement)
	}
}

func (d *database) openPrimary() { d.run(d.primary, "SET GLOBAL read_only = OFF") }

func (d *database) attachReplica() {
	host, port, _ := net.SplitHostPort(d.primary.Addr)
	if d.version.IsMariaDB() {
		d.run(d.replica, "SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos", fmt.Sprintf(`CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s,
			MASTER_USER = 'root', MASTER_CONNECT_RETRY = 1, MASTER_USE_GTID = slave_pos`, host, port), "START REPLICA")
		return
	}
	d.run(d.replica, fmt.Sprintf(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s,
		SOURCE_USER = 'root', SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 1000, SOURCE_AUTO_POSITION = 1`, host, port), "START REPLICA")
}

// awaitBeat waits until a replica or a target has a beat, and so all that came before it.
func awaitBeat(t *testing.T, server *rig.MySQL, beat int) {
	session := server.Session(t)
	defer session.Close()
	rig.WaitFor(t, "a second server to catch up", func() bool {
		rows, _ := session.Run(fmt.Sprintf("SELECT 1 FROM %s.%s WHERE id = %d", load.Database, load.Beats, beat)) // it may lack the table yet
		return len(rows) > 0
	})
}

// promote kills the primary and puts the replica in its place.
func (d *database) promote() {
	d.primary.Kill(d.t)
	d.primary, d.replica = d.replica, d.primary
	d.run(d.primary, "STOP REPLICA", "RESET REPLICA ALL")
	d.openPrimary()
}
