package source

import "strconv"

// Galera is what a server's settings say about its part in a Galera cluster.
type Galera struct {
	// Node is false for a server outside any cluster.
	Node bool
	// OwnNumbers says that the node may give a transaction another GTID than the other nodes do.
	OwnNumbers bool

	// With cluster-wide GTIDs on MariaDB, the writes that stay on the node have this domain and server.
	separatesLocal           bool
	localDomain, localServer uint32
}

// GaleraRemedy says how MariaDB's nodes come to agree on GTIDs.
const GaleraRemedy = "on every node set wsrep_gtid_mode=ON, log_slave_updates=ON, one server_id and one wsrep_gtid_domain_id, " +
	"and give each a gtid_domain_id of its own"

// GaleraOf reads the answer to SHOW GLOBAL VARIABLES.
func GaleraOf(variables map[string]string) Galera {
	if variables["wsrep_on"] != "ON" || variables["wsrep_provider"] == "none" {
		return Galera{}
	}
	if !DialectOf(variables).MariaDB {
		return Galera{Node: true} // its GTIDs bear the cluster's uuid
	}
	if variables["wsrep_gtid_mode"] != "ON" || variables["wsrep_gtid_domain_id"] == variables["gtid_domain_id"] {
		return Galera{Node: true, OwnNumbers: true}
	}
	domain, _ := strconv.ParseUint(variables["gtid_domain_id"], 10, 32) // the server's own numbers
	server, _ := strconv.ParseUint(variables["server_id"], 10, 32)
	return Galera{Node: true, separatesLocal: true, localDomain: uint32(domain), localServer: uint32(server)}
}

// awaitCluster makes the session's queries wait until the node has all that the
// cluster has committed. Otherwise a node that lags by a moment would be refused.
func (s *Server) awaitCluster(c session) (err error) {
	if s.galera.Node {
		_, err = c.Query("SET wsrep_sync_wait = 1")
	}
	return err
}
