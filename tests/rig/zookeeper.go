package rig

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"binrelay/tests/rig/install"
)

// zooKeeper is what the brokers of Kafka 2 have in place of controllers.
type zooKeeper struct {
	server

	addr string
}

// needsZooKeeper reports whether BINRELAY_TEST_KAFKA asks for Kafka 2.
func needsZooKeeper() bool { return strings.HasPrefix(kafkaVersion(), "2") }

// launch starts the ZooKeeper that is among Kafka's jars.
func (z *zooKeeper) launch(java install.Program) (err error) {
	if z.addr, err = ReserveAddr(); err != nil {
		return err
	}
	if z.dir, err = newScratch(); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(z.addr)
	file := filepath.Join(z.dir, "zookeeper.properties")
	settings := fmt.Appendf(nil, "dataDir=%s\nclientPortAddress=%s\nclientPort=%s\n"+
		"admin.enableServer=false\ntickTime=1000\nforceSync=no\npreAllocSize=1024\n", z.dir, host, port)
	if err := os.WriteFile(file, settings, 0o600); err != nil {
		return err
	}
	z.program = java
	z.args = slices.Concat(quickJVM, []string{quietJava, "-Dzookeeper.jmx.log4j.disable=true", "org.apache.zookeeper.server.ZooKeeperServerMain", file})
	z.probe = listening(z.addr)
	return z.start()
}

// replaceControllers turns a broker's settings into those of a broker that uses ZooKeeper.
func (z *zooKeeper) replaceControllers(settings map[string]string) {
	settings["broker.id"] = settings["node.id"]
	settings["listeners"] = settings["advertised.listeners"]
	settings["zookeeper.connect"] = z.addr
	settings["zookeeper.session.timeout.ms"] = settings["broker.session.timeout.ms"]
	settings["zookeeper.connection.timeout.ms"] = fmt.Sprint(patience.Milliseconds())
	// With ZooKeeper, only the brokers that are up count for a new topic's replicas. So leave one to spare.
	if settings["default.replication.factor"] == "3" {
		settings["default.replication.factor"] = "2"
	}
	for _, name := range []string{"node.id", "process.roles", "controller.quorum.voters", "controller.listener.names"} {
		delete(settings, name)
	}
}
