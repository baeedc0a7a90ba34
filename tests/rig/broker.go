package rig

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"binrelay/tests/rig/install"
)

// Broker is one node of Apache Kafka. Since Kafka 3 it is also a controller, so a
// cluster works while most of its nodes do.
type Broker struct {
	server

	id             int
	addr           string
	controllerAddr string
	zooKeeper      *zooKeeper // nil since Kafka 3
}

var quickJVM = []string{"-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"}

const quietJava = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"

// prepare makes what the brokers need before their start, and returns a function that fills a broker's data folder.
func (k *Kafka) prepare(java install.Program, options *KafkaOptions) (format func(*Broker) error, err error) {
	if options.JVM == nil {
		options.JVM = quickJVM
	}
	if needsZooKeeper() {
		k.zooKeeper = &zooKeeper{}
		return func(*Broker) error { return nil }, k.zooKeeper.launch(java)
	}
	template, err := cachedBrokerTemplate(context.Background(), java)
	options.JVM = slices.Concat(options.JVM, []string{"-XX:SharedArchiveFile=" + template.classes()})
	cluster := newClusterID()
	return func(b *Broker) error { return template.copyTo(b, cluster) }, err
}

func (k *Kafka) launchBrokers(java install.Program, options KafkaOptions) error {
	format, err := k.prepare(java, &options)
	if err != nil {
		return err
	}
	var voters []string
	for id := range options.Brokers {
		b, err := newBroker(java, id)
		if err != nil {
			return err
		}
		b.zooKeeper = k.zooKeeper
		k.nodes = append(k.nodes, b)
		k.Brokers = append(k.Brokers, b.addr)
		voters = append(voters, b.voter())
	}
	var group errgroup.Group
	for _, b := range k.nodes {
		group.Go(func() error {
			if err := errors.Join(format(b), b.configure(voters, options)); err != nil {
				return err
			}
			return b.start()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, b := range k.nodes {
		if err := b.process.Await(patience, func() error { return b.sees(k.nodes...) }); err != nil {
			return err
		}
	}
	return nil
}

func newBroker(java install.Program, id int) (b *Broker, err error) {
	b = &Broker{id: id}
	b.program = java
	b.probe = func() error { return b.sees(b) }
	if b.addr, err = ReserveAddr(); err != nil {
		return nil, err
	}
	if b.controllerAddr, err = ReserveAddr(); err != nil {
		return nil, err
	}
	b.dir, err = newScratch()
	return b, err
}

func newClusterID() string { return base64.RawURLEncoding.EncodeToString([]byte(rand.Text()[:16])) }

func (b *Broker) voter() string        { return fmt.Sprintf("%d@%s", b.id, b.controllerAddr) }
func (b *Broker) dataDir() string      { return filepath.Join(b.dir, "data") }
func (b *Broker) settingsFile() string { return filepath.Join(b.dir, "server.properties") }

// configure writes the broker's settings, and sets its command line.
func (b *Broker) configure(voters []string, options KafkaOptions) error {
	settings := b.settings(voters)
	if b.zooKeeper != nil {
		b.zooKeeper.replaceControllers(settings)
	}
	maps.Copy(settings, options.Settings)
	settings["listeners"] += options.listeners
	settings["advertised.listeners"] += options.listeners
	var properties []byte
	for key, value := range settings {
		properties = fmt.Appendf(properties, "%s=%s\n", key, value)
	}
	b.args = slices.Concat(options.JVM, []string{
		"-Djava.io.tmpdir=" + b.dir, // compression libraries unpack themselves there
		quietJava, "kafka.Kafka", b.settingsFile(),
	})
	return os.WriteFile(b.settingsFile(), properties, 0o600)
}

func (b *Broker) settings(voters []string) map[string]string {
	replicas := min(len(voters), 3)
	return map[string]string{
		"node.id":                   strconv.Itoa(b.id),
		"process.roles":             "broker,controller",
		"controller.quorum.voters":  strings.Join(voters, ","),
		"controller.listener.names": "CONTROLLER",
		"listeners":                 fmt.Sprintf("PLAINTEXT://%s,CONTROLLER://%s", b.addr, b.controllerAddr),
		"advertised.listeners":      "PLAINTEXT://" + b.addr,
		"log.dirs":                  b.dataDir(),
		"auto.create.topics.enable": "false",

		"default.replication.factor":               strconv.Itoa(replicas),
		"offsets.topic.replication.factor":         strconv.Itoa(replicas),
		"transaction.state.log.replication.factor": strconv.Itoa(replicas),
		"transaction.state.log.min.isr":            strconv.Itoa(max(replicas-1, 1)),

		// For a quick start and a small heap.
		"offsets.topic.num.partitions":         "2",
		"transaction.state.log.num.partitions": "2",
		"group.initial.rebalance.delay.ms":     "0",
		"log.cleaner.dedupe.buffer.size":       "4194304",
		"log.index.size.max.bytes":             "1048576",
		"log.segment.delete.delay.ms":          "1000",
		"broker.heartbeat.interval.ms":         "500",
		"broker.session.timeout.ms":            "6000",
	}
}

// sees returns nil if this broker knows all the others to be in service.
func (b *Broker) sees(others ...*Broker) error {
	client, err := connect([]string{b.addr})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err != nil {
		return err
	}
	for _, other := range others {
		if !slices.ContainsFunc(metadata.Brokers, func(known kadm.BrokerDetail) bool { return int(known.NodeID) == other.id }) {
			return fmt.Errorf("broker %d has not joined", other.id)
		}
	}
	return nil
}
